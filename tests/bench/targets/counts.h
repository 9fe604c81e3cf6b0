/* Counts some of a server's calls, by having it load preload/count_calls.c. */
#ifndef COUNTS_H
#define COUNTS_H

#include "preload/count_calls.h"
#include "run/server.h"

/* Makes the shared counts as a file in `folder`, and sets `environment` to the words that a
 * server's launch needs to use them. */
struct call_counts *counts_share(const char *folder, char environment[COMMAND_SIZE]);
void counts_release(struct call_counts *counts);

#endif
