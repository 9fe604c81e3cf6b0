/* Names the bug that a server's recorded calls prove. notes/diagnoses.md explains each name. */
#ifndef MARKER_DIAGNOSE_H
#define MARKER_DIAGNOSE_H

#include "recorder/recorder.h"

struct diagnosis {
    const char *name; /* "edge-not-drained", or NULL if nothing is proved */
    const char *text; /* whole sentences on one line, without the name */
    const struct recording *recording;
    size_t index; /* the call that shows the fault, or SIZE_MAX */
};

/* Gives the server a moment to finish what it is doing, and then judges all that it has done. Call
 * it while the clients are still connected. */
struct diagnosis diagnose(struct recorder *server);

#endif
