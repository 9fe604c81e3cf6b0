/* Stands in front of the calls that make and close descriptors. */
#include "recorder/preload/preload.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>

static int wrap_listen(int fd, int backlog)
{
    struct record record;
    record_program();
    descriptor_listens(fd);
    record_prepare(&record, "listen", CALL_LISTEN, fd, CALLER);
    record.call.argument = backlog;
    record_begin(&record);
    return (int)record_finish(&record, REAL(listen)(fd, backlog));
}
REPLACE(listen);

/* Returns false if a fault takes the place of the real call. */
static bool begin_accept(struct record *record, const char *name, int fd, int flags,
                         uintptr_t caller)
{
    record_prepare(record, name, CALL_ACCEPT, fd, caller);
    record->call.argument = flags;
    record_begin(record);
    return !fault_no_descriptors(&record->call) && !fault_interrupt_input(&record->call);
}

static int end_accept(struct record *record, int fd)
{
    record_result(record, fd);
    if (fd >= 0)
        descriptor_accepted(fd, &record->call);
    descriptor_measure(&record->call);
    return (int)record_end(record);
}

static int wrap_accept(int fd, struct sockaddr *peer, socklen_t *length)
{
    struct record record;
    bool real = begin_accept(&record, "accept", fd, 0, CALLER);
    return end_accept(&record, real ? REAL(accept)(fd, peer, length) : -1);
}
REPLACE(accept);

static int wrap_accept4(int fd, struct sockaddr *peer, socklen_t *length, int flags)
{
    struct record record;
    bool real = begin_accept(&record, "accept4", fd, flags, CALLER);
    return end_accept(&record, real ? REAL(accept4)(fd, peer, length, flags) : -1);
}
REPLACE(accept4);

static int wrap_shutdown(int fd, int how)
{
    struct record record;
    record_prepare(&record, "shutdown", CALL_SHUTDOWN, fd, CALLER);
    record.call.argument = how;
    descriptor_measure(&record.call);
    record_begin(&record);
    return (int)record_finish(&record, REAL(shutdown)(fd, how));
}
REPLACE(shutdown);

/* The descriptor is forgotten first, because another thread may be given its number at once. */
static void begin_close(struct record *record, const char *name, int fd, uintptr_t caller)
{
    record_prepare(record, name, CALL_CLOSE, fd, caller);
    descriptor_measure(&record->call);
    descriptor_closed(fd);
    record_begin(record);
}

static int wrap_close(int fd)
{
    struct record record;
    begin_close(&record, "close", fd, CALLER);
    return (int)record_finish(&record, REAL(close)(fd));
}
REPLACE(close);

/* A program that wraps a socket with fdopen closes it this way. */
static int wrap_fclose(FILE *file)
{
    struct record record;
    begin_close(&record, "fclose", fileno(file), CALLER);
    return (int)record_finish(&record, REAL(fclose)(file));
}
REPLACE(fclose);

/* These calls never sleep, so they are recorded after the fact. `twin` is -1 if there is none. */
static int created(const char *name, enum descriptor_kind kind, int result, int fd, int twin,
                   uintptr_t caller)
{
    struct record record;
    descriptor_opened(fd, kind);
    descriptor_opened(twin, kind);
    record_prepare(&record, name, CALL_CREATE, fd, caller);
    record.call.argument = twin;
    record_begin(&record);
    return (int)record_finish(&record, result);
}

static int created_one(const char *name, enum descriptor_kind kind, int fd, uintptr_t caller)
{
    return created(name, kind, fd, fd, -1, caller);
}

static int created_pair(const char *name, int result, const int fds[2], uintptr_t caller)
{
    return created(name, DESCRIPTOR_WAKE_UP, result, result < 0 ? -1 : fds[0],
                   result < 0 ? -1 : fds[1], caller);
}

static int wrap_epoll_create(int size)
{
    return created_one("epoll_create", DESCRIPTOR_EPOLL, REAL(epoll_create)(size), CALLER);
}
REPLACE(epoll_create);

static int wrap_epoll_create1(int flags)
{
    return created_one("epoll_create1", DESCRIPTOR_EPOLL, REAL(epoll_create1)(flags), CALLER);
}
REPLACE(epoll_create1);

static int wrap_eventfd(unsigned value, int flags)
{
    return created_one("eventfd", DESCRIPTOR_WAKE_UP, REAL(eventfd)(value, flags), CALLER);
}
REPLACE(eventfd);

static int wrap_timerfd_create(int clock, int flags)
{
    int fd = REAL(timerfd_create)(clock, flags);
    return created_one("timerfd_create", DESCRIPTOR_TIMER, fd, CALLER);
}
REPLACE(timerfd_create);

/* Given a descriptor, signalfd only changes its mask. */
static int wrap_signalfd(int fd, const sigset_t *mask, int flags)
{
    int result = REAL(signalfd)(fd, mask, flags);
    return fd >= 0 ? result : created_one("signalfd", DESCRIPTOR_SIGNAL, result, CALLER);
}
REPLACE(signalfd);

static int wrap_pipe(int fds[2])
{
    return created_pair("pipe", REAL(pipe)(fds), fds, CALLER);
}
REPLACE(pipe);

static int wrap_pipe2(int fds[2], int flags)
{
    return created_pair("pipe2", REAL(pipe2)(fds, flags), fds, CALLER);
}
REPLACE(pipe2);

static int wrap_socketpair(int domain, int type, int protocol, int fds[2])
{
    return created_pair("socketpair", REAL(socketpair)(domain, type, protocol, fds), fds, CALLER);
}
REPLACE(socketpair);
