/* The memory that a recorded program shares with the test. Neither side takes a lock, because a
 * call may come from a signal handler, and the program may be killed at any instruction. */
#ifndef RECORDER_JOURNAL_H
#define RECORDER_JOURNAL_H

#include "recorder/call.h"

#include <limits.h>
#include <stdatomic.h>
#include <stddef.h>

/* The environment variable that gives the program the journal's path. */
#define JOURNAL_VARIABLE "NINESTEP_JOURNAL"

enum {
    JOURNAL_HALF = 16384,
    JOURNAL_OPEN_CALLS = 2048
};

/* A stamp is 0 while its call is being written. A reader copies the call, and keeps the copy only
 * if the stamp was the same before and after. */
struct journal_entry {
    _Atomic uint64_t stamp;
    struct call call;
};

struct journal {
    atomic_bool loaded;
    char program[PATH_MAX];
    _Atomic uint32_t connections;

    /* The faults that the test has asked for. See recorder.h. */
    _Atomic uint32_t interrupts, write_limit, wake_up_delay_ms, sync_delay_ms, descriptor_limit;
    atomic_bool ignoring_sigpipe, holding_reads, holding_writes;
    _Atomic int64_t read_allowance;
    _Atomic uint32_t hidden_pauses;
    _Atomic uint32_t held; /* the threads that are being held now */

    /* Calls that have begun and not returned. A thread claims a place for the length of a call. */
    atomic_bool claimed[JOURNAL_OPEN_CALLS];
    struct journal_entry open[JOURNAL_OPEN_CALLS];

    /* Calls that have returned. Call number N, from 0, has the stamp N + 1. */
    _Atomic uint64_t count;
    struct journal_entry returned[2 * JOURNAL_HALF];
};

/* The first half is filled once, and the second half is a ring. */
static inline struct journal_entry *journal_place(struct journal *journal, uint64_t number)
{
    return &journal
                ->returned[number < JOURNAL_HALF ? number : JOURNAL_HALF + number % JOURNAL_HALF];
}

#endif
