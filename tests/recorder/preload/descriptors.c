/* What the recorder knows of each open descriptor. A forked child inherits a copy of the table,
 * just as it inherits the descriptors. */
#include "recorder/preload/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MOST_DESCRIPTORS = 65536, /* higher ones are recorded as DESCRIPTOR_OTHER */
    HINTS = 65521             /* a prime, so that aligned pointers spread out */
};

struct descriptor {
    enum descriptor_kind kind;
    uint32_t connection;
    uint16_t peer_port;
    _Atomic uint64_t total_read, total_written;
    _Atomic uint64_t full_during; /* the value of `waits` when it filled, or 0 */
    bool watched;
    int epoll;
    struct epoll_event event;
};

static struct descriptor table[MOST_DESCRIPTORS];
static _Atomic uint64_t waits = 1;

/* The lock guards these, and each descriptor's watch. A hint is the descriptor that was last
 * watched with data of that hash. */
static atomic_flag watches_locked = ATOMIC_FLAG_INIT;
static int hints[HINTS];
static int highest_watched;

static struct descriptor *find(int fd)
{
    return fd >= 0 && fd < MOST_DESCRIPTORS ? &table[fd] : NULL;
}

void descriptor_opened(int fd, enum descriptor_kind kind)
{
    struct descriptor *descriptor = find(fd);
    if (descriptor)
        *descriptor = (struct descriptor){.kind = kind};
}

/* Epoll may already watch the socket. */
void descriptor_listens(int fd)
{
    struct descriptor *descriptor = find(fd);
    if (descriptor)
        descriptor->kind = DESCRIPTOR_LISTENER;
}

void descriptor_closed(int fd)
{
    descriptor_opened(fd, DESCRIPTOR_OTHER);
}

void descriptor_accepted(int fd, struct call *call)
{
    /* SO_PEERNAME, unlike getpeername, still answers after a reset. It wants the exact size. */
    struct sockaddr_in6 peer = {0};
    socklen_t size = sizeof(struct sockaddr_in);
    if (getsockopt(fd, SOL_SOCKET, SO_PEERNAME, &peer, &size) < 0 || peer.sin6_family == AF_UNIX)
        peer.sin6_port = 0;
    call->connection = ++journal->connections;
    call->peer_port = ntohs(peer.sin6_port); /* IPv4 keeps its port in the same place */
    struct descriptor *descriptor = find(fd);
    if (descriptor)
        *descriptor = (struct descriptor){.kind = DESCRIPTOR_CONNECTION,
                                          .connection = call->connection,
                                          .peer_port = call->peer_port};
}

void descriptor_describe(struct call *call)
{
    const struct descriptor *descriptor = find(call->fd);
    if (!descriptor)
        return;
    call->kind = descriptor->kind;
    call->connection = descriptor->connection;
    call->peer_port = descriptor->peer_port;
    call->total_read = descriptor->total_read;
    call->total_written = descriptor->total_written;
    call->epoll = descriptor->watched ? descriptor->epoll : -1;
    call->interest = descriptor->watched ? descriptor->event.events : 0;

    /* The C library opens and closes files behind our back, so they are never in the table. */
    struct stat status;
    if (call->kind == DESCRIPTOR_OTHER && fstat(call->fd, &status) == 0 &&
        (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))) {
        call->kind = DESCRIPTOR_FILE;
        call->inode = status.st_ino;
        call->file_size = (uint64_t)status.st_size;
    }
    int flags = fcntl(call->fd, F_GETFL);
    call->blocking = flags >= 0 && !(flags & O_NONBLOCK);
    call->writes_through = flags >= 0 && (flags & O_DSYNC);
}

void descriptor_measure(struct call *call)
{
    int bytes;
    struct tcp_info info;
    socklen_t size = sizeof info;
    if (call->kind == DESCRIPTOR_CONNECTION) {
        call->receive_queue = ioctl(call->fd, FIONREAD, &bytes) == 0 ? (uint32_t)bytes : 0;
        call->send_queue = ioctl(call->fd, TIOCOUTQ, &bytes) == 0 ? (uint32_t)bytes : 0;
        if (getsockopt(call->fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0) {
            call->peer_finished = info.tcpi_state == TCP_CLOSE_WAIT;
            call->broken = info.tcpi_state == TCP_CLOSE;
        }
    } else if (call->kind == DESCRIPTOR_LISTENER &&
               getsockopt(call->fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0) {
        call->receive_queue = info.tcpi_unacked; /* for a listener, the accept queue's length */
    }
}

void descriptor_count(struct call *call)
{
    struct descriptor *descriptor = find(call->fd);
    if (call->kind != DESCRIPTOR_CONNECTION || call->result <= 0 || call->peeking ||
        descriptor->connection != call->connection)
        return;
    if (call->action == CALL_READ)
        descriptor->total_read += (uint64_t)call->result;
    else
        descriptor->total_written += (uint64_t)call->result;
    call->total_read = descriptor->total_read;
    call->total_written = descriptor->total_written;
}

void descriptor_lock_watches(void)
{
    while (atomic_flag_test_and_set(&watches_locked))
        sched_yield();
}

void descriptor_unlock_watches(void)
{
    atomic_flag_clear(&watches_locked);
}

void descriptor_watched(int fd, int epoll, const struct epoll_event *event)
{
    struct descriptor *descriptor = find(fd);
    if (!descriptor)
        return;
    if (event) {
        descriptor->epoll = epoll;
        descriptor->event = *event;
        descriptor->watched = true;
        hints[event->data.u64 % HINTS] = fd;
        highest_watched = fd > highest_watched ? fd : highest_watched;
    } else if (descriptor->epoll == epoll) {
        descriptor->watched = false;
    }
}

static bool has_data(int fd, const struct epoll_event *event)
{
    return table[fd].watched && table[fd].event.data.u64 == event->data.u64;
}

/* The table keeps one epoll for each descriptor, so a listener that several watch is found by its
 * data alone. */
static int find_watched(int epoll, const struct epoll_event *event)
{
    int hint = hints[event->data.u64 % HINTS];
    if (has_data(hint, event) && table[hint].epoll == epoll)
        return hint;
    int shared_listener = -1;
    for (int fd = 0; fd <= highest_watched; fd++) {
        if (has_data(fd, event) && table[fd].epoll == epoll)
            return fd;
        if (has_data(fd, event) && table[fd].kind == DESCRIPTOR_LISTENER)
            shared_listener = fd;
    }
    return shared_listener;
}

struct call_watch descriptor_of_event(int epoll, const struct epoll_event *event)
{
    descriptor_lock_watches();
    int fd = find_watched(epoll, event);
    struct call_watch watch = {fd, fd < 0 ? 0 : table[fd].event.events, event->events};
    descriptor_unlock_watches();
    return watch;
}

void descriptor_fill(int fd)
{
    table[fd].full_during = waits;
}

bool descriptor_take_full(int fd)
{
    return atomic_exchange(&table[fd].full_during, 0) == waits;
}

void descriptor_make_room(void)
{
    waits++;
}

/* EPOLL_CTL_MOD makes epoll look at the socket again. A one-shot watch is left alone, since the
 * program's own re-arming will do the same. */
void descriptor_raise_edge(int fd)
{
    int error = errno;
    descriptor_lock_watches();
    struct descriptor *descriptor = &table[fd];
    if (descriptor->watched &&
        (descriptor->event.events & (EPOLLET | EPOLLOUT | EPOLLONESHOT)) == (EPOLLET | EPOLLOUT))
        syscall(SYS_epoll_ctl, descriptor->epoll, EPOLL_CTL_MOD, fd, &descriptor->event);
    descriptor_unlock_watches();
    errno = error;
}
