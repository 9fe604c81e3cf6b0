/* The recording in Chrome's trace-event format, which Perfetto opens. */
#ifndef REPLAY_TRACE_H
#define REPLAY_TRACE_H

#include "replay/replay.h"

#include <stdio.h>

/* One complete ("X") event for each call, under the name that the program called. */
void trace_write(FILE *out, const struct replay *replay);

#endif
