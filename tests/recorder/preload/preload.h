/* recorder.so, the part of the recorder that runs inside the recorded program. The dynamic linker
 * loads it first, so the program's calls to read, poll and the rest find our functions. Each of
 * those notes the call, and passes it on to the function that the program would have reached.
 *
 * Any thread may run this code, and so may a signal handler. It leaves errno as the real call set
 * it. For its own needs it uses syscall(), so that it never records itself. */
#ifndef RECORDER_PRELOAD_H
#define RECORDER_PRELOAD_H

#include "recorder/journal.h"

#include <signal.h>
#include <sys/epoll.h>
#include <time.h>

/* Exports wrap_NAME as NAME. Defining NAME itself would clash with the C library's headers, which
 * rename or inline some functions under _FORTIFY_SOURCE and _FILE_OFFSET_BITS. */
#define REPLACE(name)                                                                              \
    extern __typeof__(wrap_##name) exported_##name __asm__(#name)                                  \
        __attribute__((alias("wrap_" #name), visibility("default")))

/* The function that wrap_NAME stands in front of: a sanitizer's, or else the C library's. */
#define REAL(name)                                                                                 \
    (__extension__({                                                                               \
        static _Atomic(any_function) found;                                                        \
        (__typeof__(&wrap_##name))find_real(#name, &found);                                        \
    }))

/* Where the program called the wrapper that this is written in. */
#define CALLER ((uintptr_t)__builtin_return_address(0))

typedef void (*any_function)(void);
any_function find_real(const char *name, _Atomic(any_function) *found);

/* ---- record.c */

/* Never NULL. Until the test's journal is mapped, it is a private one that nobody reads. */
extern struct journal *journal;

struct record {
    struct call call;
    int place;    /* among the journal's open calls, or -1 */
    bool ignored; /* a call on stdin, stdout or stderr */
};

/* A wrapper prepares a record, adds its arguments, and begins it. After the real call it gives the
 * result, adds what else it has learnt, and ends it. record_end restores the real call's errno. */
void record_prepare(struct record *record, const char *name, enum call_action action, int fd,
                    uintptr_t caller);
void record_begin(struct record *record);
void record_result(struct record *record, int64_t result);
int64_t record_end(struct record *record);

/* record_result and then record_end. */
int64_t record_finish(struct record *record, int64_t result);

/* Notes the program's path again, in case a script started it. */
void record_program(void);

/* The calling thread is a new process, or is about to end. */
void record_forked(void);
void record_thread_ending(void);

/* Rounded up. NULL is for ever, which is -1. */
int32_t record_milliseconds(const struct timespec *time);

/* ---- descriptors.c */

void descriptor_opened(int fd, enum descriptor_kind kind);
void descriptor_listens(int fd);
void descriptor_accepted(int fd, struct call *call);
void descriptor_closed(int fd);

/* Fills in what is known of the call's descriptor, and what the kernel now holds in its queues. */
void descriptor_describe(struct call *call);
void descriptor_measure(struct call *call);

/* Adds the bytes of a read or a write to its connection's totals. */
void descriptor_count(struct call *call);

/* epoll_ctl runs between these two, and reports a success with descriptor_watched. */
void descriptor_lock_watches(void);
void descriptor_unlock_watches(void);
void descriptor_watched(int fd, int epoll, const struct epoll_event *event);

/* Finds the descriptor that an event is about. */
struct call_watch descriptor_of_event(int epoll, const struct epoll_event *event);

/* A connection that we pretend is full stays so for one write, or until the program next waits. */
void descriptor_fill(int fd);
bool descriptor_take_full(int fd);
void descriptor_make_room(void);

/* Gives an edge-triggered watcher the event that room in the socket would bring. */
void descriptor_raise_edge(int fd);

/* ---- faults.c. Those that return true have set errno and marked the call as injected. */

/* Whether the test wants an EINTR, and a signal could give this thread one. `mask` replaces the
 * thread's own signal mask unless it is NULL. */
bool fault_may_interrupt(const struct call *call, const sigset_t *mask);
bool fault_interrupt(struct call *call);

/* Takes what fork returned, in the parent and in the child, which has no children of its own. */
void fault_note_fork(pid_t result);

/* For a read or an accept: both of those, if the call would sleep. */
bool fault_interrupt_input(struct call *call);

bool fault_no_descriptors(struct call *call);
bool fault_socket_full(struct call *call);

/* How many of the offered bytes to write. */
size_t fault_shorten(struct call *call);

/* Holds up a read or a write of a connection for as long as the test wants. */
void fault_hold(const struct call *call);

void fault_ignore_sigpipe(void);
void fault_delay(uint32_t milliseconds);

#endif
