/* A stand-in for work that takes long, such as asking a database or hashing a password. */
#ifndef WORK_H
#define WORK_H

#include "options.h"

#include <string.h>
#include <time.h>

/* A request is slow if it holds the word "slow", and the server was given --slow-ms. */
static inline bool is_slow(const void *bytes, size_t length)
{
    return options.slow_ms > 0 && memmem(bytes, length, "slow", 4) != NULL;
}

/* Blocks the calling thread for --slow-ms milliseconds. */
static inline void do_slow_work(void)
{
    struct timespec time = {options.slow_ms / 1000, options.slow_ms % 1000 * 1000000L};
    nanosleep(&time, NULL);
}

#endif
