/* The two sides of a failure, as a few indented lines each. */
#ifndef MARKER_STORY_H
#define MARKER_STORY_H

#include "harness/observer.h"
#include "marker/diagnose.h"

/* The observer's `client_acted`. */
void story_note(int fd, enum client_act act, const void *bytes, size_t length);

/* What the test's clients did last. */
const char *story_of_clients(const struct recording *recording);

/* The calls that led to the diagnosis, or else the last ones about the client that acted last. */
const char *story_of_server(const struct diagnosis *diagnosis);

/* The index of the last of those calls, or SIZE_MAX. */
size_t story_climax(const struct diagnosis *diagnosis);

#endif
