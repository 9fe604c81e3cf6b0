/* Puts a recorded call into words. */
#include "harness/scratch.h"
#include "recorder/recorder.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum {
    SHOWN_BYTES = 24,
    SHOWN_WATCHES = 3
};

struct name {
    uint32_t value;
    const char *text;
};

/* `prefix` is "EPOLL" or "POLL". */
static const char *name_events(const char *prefix, uint32_t events)
{
    static const struct name names[] = {{EPOLLIN, "IN"},
                                        {EPOLLOUT, "OUT"},
                                        {EPOLLPRI, "PRI"},
                                        {EPOLLERR, "ERR"},
                                        {EPOLLHUP, "HUP"},
                                        {0x20, "NVAL"},
                                        {EPOLLRDNORM, "RDNORM"},
                                        {EPOLLWRNORM, "WRNORM"},
                                        {EPOLLRDHUP, "RDHUP"},
                                        {EPOLLONESHOT, "ONESHOT"},
                                        {EPOLLEXCLUSIVE, "EXCLUSIVE"},
                                        {EPOLLET, "ET"}};
    const char *text = "";
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (events & names[i].value)
            text = scratch_printf("%s%s%s%s", text, *text ? "|" : "", prefix, names[i].text);
    }
    return *text ? text : "0";
}

const char *call_events_name(uint32_t events)
{
    return name_events("EPOLL", events);
}

const char *call_error_name(int error)
{
    static const struct name names[] = {{EAGAIN, "EAGAIN"},     {EINTR, "EINTR"},
                                        {EMFILE, "EMFILE"},     {ENFILE, "ENFILE"},
                                        {EPIPE, "EPIPE"},       {ECONNRESET, "ECONNRESET"},
                                        {EBADF, "EBADF"},       {EINVAL, "EINVAL"},
                                        {ENOENT, "ENOENT"},     {EEXIST, "EEXIST"},
                                        {ENOTCONN, "ENOTCONN"}, {ECONNABORTED, "ECONNABORTED"},
                                        {EFAULT, "EFAULT"},     {ETIMEDOUT, "ETIMEDOUT"},
                                        {ENOMEM, "ENOMEM"},     {ENOSPC, "ENOSPC"},
                                        {EIO, "EIO"},           {EPERM, "EPERM"},
                                        {ENOTSOCK, "ENOTSOCK"}, {EADDRINUSE, "EADDRINUSE"}};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (names[i].value == (uint32_t)error)
            return names[i].text;
    }
    return strerror(error);
}

static const char *quote(const struct call *call, uint64_t whole)
{
    const char *text = "";
    size_t shown = call->data_length < SHOWN_BYTES ? call->data_length : SHOWN_BYTES;
    if (shown == 0 || call->kind != DESCRIPTOR_CONNECTION)
        return text;
    for (size_t i = 0; i < shown; i++) {
        uint8_t byte = call->data[i];
        if (byte == '\n')
            text = scratch_printf("%s\\n", text);
        else if (byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\')
            text = scratch_printf("%s%c", text, byte);
        else
            text = scratch_printf("%s\\x%02x", text, byte);
    }
    return scratch_printf(" \"%s\"%s", text, whole > shown ? "..." : "");
}

static const char *name_watch(const struct call *call, uint32_t events)
{
    if (call->action != CALL_SELECT)
        return name_events(call->action == CALL_POLL ? "POLL" : "EPOLL", events);
    if (events & EPOLLIN)
        return events & EPOLLOUT ? "readable and writable" : "readable";
    return events & EPOLLOUT ? "writable" : "urgent";
}

static const char *list_ready(const struct call *call)
{
    const char *text = "";
    size_t shown = 0;
    for (const struct call_watch *w = call->watches; w < call->watches + call->watch_count; w++) {
        if (w->ready && shown++ < SHOWN_WATCHES)
            text = scratch_printf("%s%sfd %d %s", text, *text ? ", " : "", w->fd,
                                  name_watch(call, w->ready));
    }
    return shown ? scratch_printf(" [%s%s]", text, shown > SHOWN_WATCHES ? ", ..." : "") : "";
}

static const char *name_timeout(const struct call *call)
{
    return call->timeout_ms < 0 ? "no timeout" : scratch_printf("%d ms", call->timeout_ms);
}

static const char *list_arguments(const struct call *call)
{
    switch (call->action) {
    case CALL_READ:
    case CALL_WRITE:
        return scratch_printf("fd %d, %" PRIu64 "%s", call->fd, call->size,
                              call->peeking ? ", MSG_PEEK" : "");
    case CALL_SHUTDOWN:
        return scratch_printf("fd %d, SHUT_%s", call->fd,
                              call->argument == SHUT_RDWR ? "RDWR"
                              : call->argument == SHUT_WR ? "WR"
                                                          : "RD");
    case CALL_SELECT:
    case CALL_POLL:
        return scratch_printf("%u descriptor%s, %s", call->watch_total,
                              call->watch_total == 1 ? "" : "s", name_timeout(call));
    case CALL_EPOLL_WAIT:
        return scratch_printf("fd %d, %s", call->epoll, name_timeout(call));
    case CALL_EPOLL_CTL:
        if (call->argument == EPOLL_CTL_DEL)
            return scratch_printf("DEL, fd %d", call->fd);
        return scratch_printf("%s, fd %d, %s", call->argument == EPOLL_CTL_ADD ? "ADD" : "MOD",
                              call->fd, call_events_name(call->watches[0].asked));
    case CALL_SLEEP:
        return name_timeout(call);
    case CALL_CREATE:
        return call->argument < 0 ? "" : scratch_printf("fd %d, fd %d", call->fd, call->argument);
    default:
        return call->fd < 0 ? "" : scratch_printf("fd %d", call->fd);
    }
}

static const char *name_result(const struct call *call)
{
    if (!call->returned_ns)
        return "has not returned";
    if (call->error)
        return scratch_printf("= %s%s", call->result < 0 ? "-1 " : "",
                              call_error_name(call->error));
    const char *detail = call_is_wait(call) ? list_ready(call) : "";
    if (call->action == CALL_READ || call->action == CALL_WRITE)
        detail = quote(call, call->action == CALL_READ ? (uint64_t)call->result : call->size);
    return scratch_printf("= %" PRId64 "%s", call->result, detail);
}

const char *call_describe(const struct call *call)
{
    if (call->action == CALL_THREAD_START || call->action == CALL_THREAD_END)
        return scratch_printf("%s", call->name);
    return scratch_printf(
        "%s(%s) %s%s%s", call->name, list_arguments(call), name_result(call),
        call->injected ? " (injected)" : "",
        call->repeats ? scratch_printf(" (and %" PRIu64 " times more)", call->repeats) : "");
}
