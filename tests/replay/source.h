/* Finds the line of source that made each call, with addr2line, which comes with the compiler. */
#ifndef REPLAY_SOURCE_H
#define REPLAY_SOURCE_H

#include "recorder/recorder.h"

struct source_line {
    uint64_t caller;
    const char *file; /* without its folders */
    int number;
    const char *text; /* "" if the file cannot be read */
    const struct source_line *next;
};

/* A list in scratch memory, with one entry for each caller that the debug information places. */
const struct source_line *source_find_lines(const struct recording *recording);

#endif
