/* Stage 03's model with ppoll, or with `select` stage 02's with pselect. Each client has a ring
 * buffer, which readv fills and writev empties, and it writes only when the wait says so. */
#include "specimen.h"

#include <poll.h>
#include <sys/select.h>

enum {
    MOST = 16384,
    RING = 32768
};

struct ring {
    size_t start, used;
    bool ended;
    char bytes[RING];
};

static struct pollfd watches[MOST];
static struct ring *rings[MOST];
static nfds_t count;

/* Describes `length` bytes from `start` on, which may wrap round. */
static void slice(struct ring *ring, size_t start, size_t length, struct iovec pieces[2])
{
    start %= RING;
    const size_t first = length < RING - start ? length : RING - start;
    pieces[0] = (struct iovec){ring->bytes + start, first};
    pieces[1] = (struct iovec){ring->bytes, length - first};
}

/* Returns false when the client is finished with. */
static bool serve(const struct pollfd *watch, struct ring *ring)
{
    struct iovec pieces[2];
    if (watch->revents & (POLLERR | POLLHUP))
        return false;
    if ((watch->revents & POLLOUT) && ring->used > 0) {
        slice(ring, ring->start, ring->used, pieces);
        ssize_t sent = writev(watch->fd, pieces, 2);
        if (sent < 0 && errno != EAGAIN && errno != EINTR)
            return false;
        sent = has("short-write") ? (ssize_t)ring->used : sent < 0 ? 0 : sent;
        ring->start += (size_t)sent;
        ring->used -= (size_t)sent;
    }
    if (watch->revents & POLLIN) {
        slice(ring, ring->start + ring->used, RING - ring->used, pieces);
        const ssize_t got = readv(watch->fd, pieces, 2);
        if (got < 0 && errno != EAGAIN && errno != EINTR)
            return false;
        ring->used += got > 0 ? (size_t)got : 0;
        ring->ended = got == 0;
    }
    return !ring->ended || (ring->used > 0 && !has("half-close"));
}

static int select_instead(const struct timespec *timeout)
{
    fd_set in, out;
    FD_ZERO(&in);
    FD_ZERO(&out);
    for (nfds_t i = 0; i < count; i++) {
        if (watches[i].events & POLLIN)
            FD_SET(watches[i].fd, &in);
        if (watches[i].events & POLLOUT)
            FD_SET(watches[i].fd, &out);
    }
    const int ready = pselect(FD_SETSIZE, &in, &out, NULL, timeout, NULL);
    for (nfds_t i = 0; i < count; i++)
        watches[i].revents = (short)((FD_ISSET(watches[i].fd, &in) ? POLLIN : 0) |
                                     (FD_ISSET(watches[i].fd, &out) ? POLLOUT : 0));
    return ready;
}

static int wait_for_any(void)
{
    const bool always = has("writable-spin");
    for (nfds_t i = 1; i < count; i++)
        watches[i].events = (short)((rings[i]->used < RING && !rings[i]->ended ? POLLIN : 0) |
                                    (rings[i]->used > 0 || always ? POLLOUT : 0));
    const struct timespec at_once = {0};
    const struct timespec *timeout = has("busy-wait") ? &at_once : NULL;
    return has("select") ? select_instead(timeout) : ppoll(watches, count, timeout, NULL);
}

static void admit(void)
{
    const int fd = accept(watches[0].fd, NULL, NULL);
    if (fd < 0 && errno == EMFILE) {
        complain_once();
        watches[0].events = has("emfile-spin") ? POLLIN : 0;
    } else if (fd >= (has("select") ? FD_SETSIZE : MOST)) {
        close(fd);
    } else if (fd >= 0) {
        if (!has("blocking-socket"))
            never_block(fd);
        rings[count] = allocate(sizeof(struct ring));
        watches[count++] = (struct pollfd){.fd = fd};
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    if (!has("sigpipe"))
        signal(SIGPIPE, SIG_IGN);
    watches[count++] = (struct pollfd){.fd = start_listening(argv), .events = POLLIN};
    never_block(watches[0].fd);
    for (;;) {
        const int ready = wait_for_any();
        if (ready < 0 && errno == EINTR && !has("eintr"))
            continue;
        or_die(ready, "wait");
        for (nfds_t i = count; i-- > 1;) {
            if (!watches[i].revents || serve(&watches[i], rings[i]))
                continue;
            if (!has("descriptor-leak"))
                close(watches[i].fd);
            free(rings[i]);
            rings[i] = rings[--count];
            watches[i] = watches[count];
            watches[0].events = POLLIN;
        }
        if (watches[0].revents & POLLIN)
            admit();
    }
}
