/* Stage 04's model with epoll_pwait and data.ptr; stage 05's with `edge`; stage 06's with `edge
 * budget`, which re-arms a busy socket; and stage 08's with `loops`. Output is a list of blocks
 * that go out with sendmsg and MSG_NOSIGNAL, and a spare descriptor answers EMFILE. With `patient`
 * it reads 2,048 bytes at a time and writes only when told to, and with `ticks` it has a timer. */
#include "specimen.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

enum {
    BLOCK = 8192,
    MOST_BLOCKS = 64,
    BUDGET = 100,
    LOOPS = 3,
    QUEUE = 1024
};

struct block {
    struct block *next;
    size_t sent, length;
    char bytes[BLOCK];
};

struct client {
    int fd, epoll;
    uint32_t interest;
    bool ended;
    size_t blocks;
    struct block *first, *last;
};

struct loop {
    int epoll, pipe[2];
    pthread_mutex_t lock;
    int waiting[QUEUE];
    size_t waiting_count;
};

static int listener, spare, timer;

static void watch(int epoll, int operation, int fd, uint32_t events, void *context)
{
    struct epoll_event event = {.events = events | (has("edge") ? EPOLLET : 0),
                                .data.ptr = context};
    or_die(epoll_ctl(epoll, operation, fd, &event), "epoll_ctl");
}

static void drop_block(struct client *client)
{
    struct block *block = client->first;
    client->first = block->next;
    client->blocks--;
    free(block);
}

static bool flush(struct client *client)
{
    while (client->first) {
        struct block *block = client->first;
        struct iovec piece = {block->bytes + block->sent, block->length - block->sent};
        const ssize_t sent =
            sendmsg(client->fd, &(struct msghdr){.msg_iov = &piece, .msg_iovlen = 1},
                    has("sigpipe") ? 0 : MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN && has("busy-wait"))
            continue;
        if (sent < 0)
            return errno == EAGAIN && !has("eagain-closes");
        block->sent += (size_t)sent;
        if (block->sent == block->length || has("short-write"))
            drop_block(client);
    }
    return true;
}

static bool wants_input(const struct client *client)
{
    return !client->ended &&
           (client->blocks < MOST_BLOCKS || has("unbounded-buffer") || has("discards"));
}

/* Returns the count, 0 for the end, or -1 with errno set. */
static ssize_t take(struct client *client)
{
    struct block *block = allocate(sizeof *block);
    const size_t most = has("patient") ? BLOCK / 4 : BLOCK;
    const ssize_t count = recvfrom(client->fd, block->bytes, most, 0, NULL, NULL);
    client->ended = count == 0 && !has("eof-ignored");
    if (count <= 0 || (has("discards") && client->blocks == MOST_BLOCKS)) {
        free(block);
        return count;
    }
    block->length = (size_t)count;
    *(client->first ? &client->last->next : &client->first) = block;
    client->last = block;
    client->blocks++;
    return count;
}

/* Returns false when the client is finished with. */
static bool serve(struct client *client, uint32_t events)
{
    const bool drains = has("edge") && !has("edge-not-drained");
    bool again = false;
    if ((!has("patient") || (events & EPOLLOUT)) && !flush(client))
        return false;
    for (int reads = 1; wants_input(client); reads++) {
        const ssize_t count = take(client);
        if ((count < 0 && errno != EAGAIN) || (count == 0 && has("half-close")) ||
            (!has("patient") && !flush(client)))
            return false;
        again = count > 0 && reads == BUDGET && has("budget");
        if (count <= 0 || again || !drains)
            break;
    }
    uint32_t interest = EPOLLIN | EPOLLOUT;
    if (!has("edge"))
        interest = (wants_input(client) ? EPOLLIN : 0) |
                   (client->first || has("writable-spin") ? EPOLLOUT : 0);
    if (has("never-asks"))
        interest &= ~(uint32_t)EPOLLOUT;
    if (again || interest != client->interest)
        watch(client->epoll, EPOLL_CTL_MOD, client->fd, client->interest = interest, client);
    return !client->ended || client->first;
}

static void dismiss(struct client *client)
{
    if (has("descriptor-leak"))
        watch(client->epoll, EPOLL_CTL_DEL, client->fd, 0, NULL);
    else
        close(client->fd);
    while (client->first)
        drop_block(client);
    free(client);
}

static void adopt(int epoll, int fd)
{
    struct client *client = allocate(sizeof *client);
    *client = (struct client){.fd = fd, .epoll = epoll, .interest = EPOLLIN};
    watch(epoll, EPOLL_CTL_ADD, fd, EPOLLIN, client);
} /* NOLINT(clang-analyzer-unix.Malloc): epoll keeps the pointer */

static void hand_over(struct loop *loop, int fd)
{
    pthread_mutex_lock(&loop->lock);
    loop->waiting[loop->waiting_count++ % QUEUE] = fd;
    pthread_mutex_unlock(&loop->lock);
    if (!has("never-wakes"))
        or_die(write(loop->pipe[1], "!", 1), "write");
}

static void empty_pipe(const struct loop *loop)
{
    char bytes[QUEUE];
    or_die(read(loop->pipe[0], bytes, sizeof bytes), "read");
}

static void take_over(struct loop *loop)
{
    if (!has("lost-wake-up"))
        empty_pipe(loop);
    pthread_mutex_lock(&loop->lock);
    while (loop->waiting_count > 0)
        adopt(loop->epoll, loop->waiting[--loop->waiting_count]);
    pthread_mutex_unlock(&loop->lock);
    if (has("lost-wake-up"))
        empty_pipe(loop);
}

/* loops[0] is the one that accepts. */
static struct loop loops[1 + LOOPS];

static void admit(void)
{
    static unsigned turn;
    for (;;) {
        const int fd = accept4(listener, NULL, NULL, has("blocking-socket") ? 0 : SOCK_NONBLOCK);
        if (fd >= 0 && has("loops"))
            hand_over(&loops[1 + turn++ % LOOPS], fd);
        else if (fd >= 0)
            adopt(loops[0].epoll, fd);
        if (fd >= 0 && !has("edge-accept-once"))
            continue;
        if (fd >= 0 || errno != EMFILE)
            return;
        complain_once();
        if (has("emfile-spin"))
            return;
        close(spare);
        const int refused = accept(listener, NULL, NULL);
        if (refused >= 0)
            close(refused);
        spare = or_die(dup(STDIN_FILENO), "dup");
        if (refused < 0)
            return;
    }
}

static void start_ticking(void)
{
    const struct timespec millisecond = {.tv_nsec = 1000000};
    timer = or_die(timerfd_create(CLOCK_MONOTONIC, 0), "timerfd_create");
    or_die(timerfd_settime(timer, 0, &(struct itimerspec){millisecond, millisecond}, NULL),
           "timerfd_settime");
    watch(loops[0].epoll, EPOLL_CTL_ADD, timer, EPOLLIN, &timer);
}

static void tick(void)
{
    uint64_t ticks;
    if (!has("ignored-event"))
        or_die(read(timer, &ticks, sizeof ticks), "read");
}

static void *run(void *context)
{
    struct loop *loop = context;
    for (;;) {
        struct epoll_event events[32];
        const int ready = epoll_pwait(loop->epoll, events, 32, 1000, NULL);
        if (errno != EINTR || has("eintr"))
            or_die(ready, "epoll_pwait");
        for (int i = 0; i < ready; i++) {
            if (!events[i].data.ptr)
                admit();
            else if (events[i].data.ptr == loop)
                take_over(loop);
            else if (events[i].data.ptr == &timer)
                tick();
            else if (!serve(events[i].data.ptr, events[i].events))
                dismiss(events[i].data.ptr);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argc;
    spare = or_die(dup(STDIN_FILENO), "dup");
    loops[0].epoll = or_die(epoll_create(1), "epoll_create");
    for (struct loop *loop = loops + 1; has("loops") && loop <= loops + LOOPS; loop++) {
        pthread_t thread;
        loop->epoll = or_die(epoll_create(1), "epoll_create");
        or_die(pipe(loop->pipe), "pipe");
        watch(loop->epoll, EPOLL_CTL_ADD, loop->pipe[0], EPOLLIN, loop);
        if (pthread_mutex_init(&loop->lock, NULL) || pthread_create(&thread, NULL, run, loop))
            abort();
    }
    listener = start_listening(argv);
    never_block(listener);
    watch(loops[0].epoll, EPOLL_CTL_ADD, listener, EPOLLIN, NULL);
    if (has("ticks"))
        start_ticking();
    run(&loops[0]);
}
