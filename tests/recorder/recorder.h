/* Watches a server from outside, with no change to its source and no privilege. The server starts
 * with build/plain/recorder.so in LD_PRELOAD, which notes each call that matters in memory of fixed
 * size that both sides map. The test can read that memory at any time, even after a kill -9.
 *
 *     struct recorder *recorder = recorder_start(path, WORDS("--port", "0"), NULL);
 *     recorder->process->port = process_await_port(recorder->process, 0);
 *     ...
 *     const struct recording *recording = recorder_read(recorder);
 *
 * Calls on stdin, stdout and stderr are left out, and what stdio does inside the C library is not
 * seen. Plain C on the harness: it needs no Criterion. Only the test's own thread calls these. */
#ifndef RECORDER_RECORDER_H
#define RECORDER_RECORDER_H

#include "harness/process.h"
#include "recorder/call.h"

struct recorder {
    struct process *process;
    struct journal *journal;
};

/* The calls so far, with each cause before its effect: a call that waits or takes input stands
 * where it returned, and any other where it began. Calls that have not returned come last. */
struct recording {
    const char *program; /* the executable, for addr2line; "" if the recorder was never loaded */
    struct call *calls;
    size_t count;

    /* A long run keeps its first and last 16,384 calls. `lost` others came before calls[gap]. */
    uint64_t lost;
    size_t gap;
};

/* Like process_start. It adds no flags, and does not wait for the program to listen. Unless
 * `limits` names a folder, the program runs in a new, empty one. A student's server may open a file
 * such as "broker.log", which two runs must not share. A script runs where we do, since it may
 * start its server by a relative path. */
struct recorder *recorder_start(const char *path, const char *const *arguments,
                                const struct process_limits *limits);

/* False for a program that ignores LD_PRELOAD, such as a statically linked one. Ask only once the
 * program has shown that it runs. */
bool recorder_is_loaded(const struct recorder *recorder);

/* A copy in scratch memory. Free it if you read in a loop. */
struct recording *recorder_read(const struct recorder *recorder);
void recording_free(struct recording *recording);

/* The time by which a recording orders this call. */
int64_t call_moment_ns(const struct call *call);

/* One line in the manner of strace: `recv(fd 6, 16384) = 5 "hello"`. */
const char *call_describe(const struct call *call);

/* "EPOLLIN|EPOLLET", and "EAGAIN". */
const char *call_events_name(uint32_t events);
const char *call_error_name(int error);

/* The `peer_port` by which calls name the connection of this client socket. */
uint16_t recorder_client_port(int fd);

/* ---- Faults. Each is one that Linux could give at that moment, so a sound server survives it. */

/* The next `count` calls that would sleep fail with EINTR. That is epoll_wait in any program;
 * select and poll if the thread can run the handler of a signal that does not ask it to stop, such
 * as SIGUSR1, or SIGCHLD once it has forked; and a blocking accept or read if such a handler lacks
 * SA_RESTART. A call that is already asleep stays so: send the server something. */
void recorder_interrupt(struct recorder *recorder, uint32_t count);

/* From now on a write to a non-blocking connection takes at most `bytes`, and the write after a
 * short one gets EAGAIN, as if the socket had filled. Room then appears, with an edge for EPOLLET.
 * 0 ends it. */
void recorder_shorten_writes(struct recorder *recorder, uint32_t bytes);

/* From now on a thread is held up this long before it reads a wake-up descriptor, or before it
 * syncs a file, as a busy machine or a slow disk might hold it. That makes a race certain. */
void recorder_delay_wake_ups(struct recorder *recorder, uint32_t milliseconds);
void recorder_delay_syncs(struct recorder *recorder, uint32_t milliseconds);

/* Holds a thread at the start of each read, or each write, of a connection, so that the test can
 * act at that very moment. While reads are held, recorder_allow_reads lets through calls that ask
 * for `bytes` in all, and at least one. recorder_is_holding says that a thread is waiting
 * for it. */
void recorder_hold_reads(struct recorder *recorder, bool hold);
void recorder_hold_writes(struct recorder *recorder, bool hold);
void recorder_allow_reads(struct recorder *recorder, uint32_t bytes);
bool recorder_is_holding(const struct recorder *recorder);

/* The opposite of a fault: SIGPIPE no longer kills the server. Whether a reset comes just before a
 * write is luck, so a test of something else uses this to get the same verdict every time. */
void recorder_ignore_sigpipe(struct recorder *recorder);

/* process_pause, less the EINTR that epoll_wait would give afterwards. */
void recorder_pause(struct recorder *recorder);

/* Makes accept fail with EMFILE until the server closes a descriptor, as if its limit were the
 * number that it has open now. A blocking accept that is already asleep has reserved its own. */
void recorder_exhaust_descriptors(struct recorder *recorder);
void recorder_restore_descriptors(struct recorder *recorder);

#endif
