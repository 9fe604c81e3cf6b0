/* The recording as the JSON that the page reads. */
#ifndef REPLAY_DATA_H
#define REPLAY_DATA_H

#include "replay/replay.h"

#include <stdio.h>

void data_write(FILE *out, const struct replay *replay);

/* The time from which both files count a run's microseconds: just before its first call. */
int64_t data_origin_ns(const struct replay_run *run);

/* Writes a JSON string with one character for each byte, so that any bytes survive. It escapes
 * `<`, so that no payload can end the page's script element. */
void data_write_bytes(FILE *out, const void *bytes, size_t length);

#endif
