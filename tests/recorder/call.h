/* One call that a recorded program made to the C library. The recorder writes these inside the
 * program and the reader copies them out, so a call holds no pointers. */
#ifndef RECORDER_CALL_H
#define RECORDER_CALL_H

#include <stdbool.h>
#include <stdint.h>

enum {
    CALL_NAME_BYTES = 24,
    CALL_THREAD_NAME_BYTES = 16,
    CALL_DATA_BYTES = 64,
    CALL_UNSENT_BYTES = 16,
    CALL_WATCHES = 24
};

/* What a call does, whichever function the program chose for it. */
enum call_action {
    CALL_LISTEN,
    CALL_ACCEPT,       /* `fd` is the listener; `connection` and `peer_port` are the newcomer's */
    CALL_READ,         /* read, recv, recvfrom, recvmsg, readv, eventfd_read */
    CALL_WRITE,        /* write, send, sendto, sendmsg, writev, pwrite, pwritev, eventfd_write */
    CALL_SHUTDOWN,     /* `argument` is SHUT_RD, SHUT_WR or SHUT_RDWR */
    CALL_CLOSE,        /* the queues are those just before the close */
    CALL_SYNC,         /* fsync, fdatasync, syncfs, msync */
    CALL_CREATE,       /* epoll_create, eventfd, pipe...: `fd` is new, and `argument` its twin */
    CALL_SELECT,       /* `watches` is the set asked about, and `size` its highest fd plus one */
    CALL_POLL,         /* `watches` is the array, and `size` its length */
    CALL_EPOLL_WAIT,   /* `watches` is what it returned, and `size` the most that it could */
    CALL_EPOLL_CTL,    /* `fd` is the one watched, in `watches[0]`; `argument` is EPOLL_CTL_... */
    CALL_THREAD_START, /* a new thread's first record; `argument` is the thread that made it */
    CALL_THREAD_END,
    CALL_SPAWN,  /* pthread_create or fork */
    CALL_AWAIT,  /* pthread_cond_wait, pthread_cond_timedwait or sem_wait, on `object`;
                  * also pthread_join and sigwait, whose `object` is 0 */
    CALL_NOTIFY, /* pthread_cond_signal, pthread_cond_broadcast or sem_post, on `object` */
    CALL_SLEEP   /* sleep, usleep, nanosleep, clock_nanosleep */
};

enum descriptor_kind {
    DESCRIPTOR_OTHER,
    DESCRIPTOR_LISTENER,
    DESCRIPTOR_CONNECTION,
    DESCRIPTOR_EPOLL,
    DESCRIPTOR_WAKE_UP, /* an eventfd, a pipe or a socket pair */
    DESCRIPTOR_TIMER,
    DESCRIPTOR_SIGNAL,
    DESCRIPTOR_FILE
};

/* One descriptor of a wait. Both masks use epoll's bits, which are also poll's; select's sets
 * become EPOLLIN, EPOLLOUT and EPOLLPRI. With epoll, `fd` is found from the event's data, so it is
 * right for a program that keeps a pointer there. It is -1 if that descriptor has been closed. */
struct call_watch {
    int32_t fd;
    uint32_t asked, ready;
};

struct call {
    char name[CALL_NAME_BYTES]; /* the function that the program called: "recv", "ppoll" */
    enum call_action action;
    int32_t process, thread; /* the kernel's ids */
    char thread_name[CALL_THREAD_NAME_BYTES];
    uint64_t caller; /* an address for `addr2line -e PROGRAM`, or 0 if a library made the call */

    /* CLOCK_MONOTONIC. `returned_ns` is 0 while the thread is still in the call, or died in it. */
    int64_t entered_ns, returned_ns;

    /* A thread that goes round the same few calls, and moves no bytes, is folded: this call was
     * made `repeats` more times, and last returned at `last_ns`. */
    uint64_t repeats;
    int64_t last_ns;

    int32_t fd; /* or -1 */
    enum descriptor_kind kind;
    int32_t argument;  /* see enum call_action; otherwise the call's flags */
    int32_t epoll;     /* the epoll descriptor that is waited on, changed, or watches `fd`; or -1 */
    uint32_t interest; /* the events for which that epoll watches `fd`, with EPOLLET if it is set */
    int32_t timeout_ms; /* of a wait or a sleep; -1 is for ever */
    uint64_t size;      /* the bytes asked for or offered */
    uint64_t object;    /* the address of a condition variable or a semaphore */
    int64_t result;
    int32_t error;       /* errno, or 0 if the call succeeded */
    bool injected;       /* the recorder chose this result: see recorder.h */
    bool blocking;       /* neither O_NONBLOCK nor MSG_DONTWAIT was set, so the call could sleep */
    bool peeking;        /* a read with MSG_PEEK, which leaves the bytes where they are */
    bool writes_through; /* the file has O_SYNC or O_DSYNC, so a write to it is also a sync */

    /* These describe a file just before the call. Two descriptors of one file have one inode. */
    uint64_t inode, file_size;

    /* These describe a connection just after the call. Connections are numbered from 1 as they are
     * accepted, and unlike descriptors their numbers are never reused. `peer_port` is the client's
     * own port. After an accept, `receive_queue` counts the connections that still wait. */
    uint32_t connection;
    uint16_t peer_port;
    uint32_t receive_queue, send_queue;
    uint64_t total_read, total_written;
    bool peer_finished; /* the client's FIN has come, so no more input will */
    bool broken;        /* the connection is over in both directions, as after a reset */

    /* The first bytes that were read or offered, and the first that a write did not take. */
    uint8_t data_length, unsent_length;
    uint8_t data[CALL_DATA_BYTES], unsent[CALL_UNSENT_BYTES];

    /* The wait had `watch_total` descriptors. Where they do not all fit, the ready ones stay. */
    uint32_t watch_count, watch_total;
    struct call_watch watches[CALL_WATCHES];
};

/* Whether it is select, poll or epoll_wait, in any of their forms. */
static inline bool call_is_wait(const struct call *call)
{
    return call->action == CALL_SELECT || call->action == CALL_POLL ||
           call->action == CALL_EPOLL_WAIT;
}

#endif
