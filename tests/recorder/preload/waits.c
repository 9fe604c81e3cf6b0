/* Stands in front of select, poll and epoll. Before it injects EINTR, each asks the kernel with no
 * timeout whether the call would have slept. */
#include "recorder/preload/preload.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SELECT_SETS = 3
};

static const struct timespec at_once;

/* When there is no room, a ready descriptor takes the place of one that is not. */
static void add_watch(struct call *call, struct call_watch watch)
{
    call->watch_total++;
    if (call->watch_count < CALL_WATCHES) {
        call->watches[call->watch_count++] = watch;
        return;
    }
    for (size_t i = CALL_WATCHES; watch.ready && i-- > 0;) {
        if (!call->watches[i].ready) {
            memmove(&call->watches[i], &call->watches[i + 1],
                    (CALL_WATCHES - 1 - i) * sizeof watch);
            call->watches[CALL_WATCHES - 1] = watch;
            return;
        }
    }
}

static void prepare_wait(struct record *record, const char *name, enum call_action action,
                         uint64_t size, int32_t timeout_ms, uintptr_t caller)
{
    record_prepare(record, name, action, -1, caller);
    record->call.size = size;
    record->call.timeout_ms = timeout_ms < 0 ? -1 : timeout_ms;
    record->call.blocking = timeout_ms != 0;
    descriptor_make_room();
}

/* ---- select */

struct selection {
    struct record record;
    int count;
    fd_set *sets[SELECT_SETS];
    fd_set asked[SELECT_SETS]; /* select overwrites the program's own */
};

static void list_selected(struct selection *selection, bool answered)
{
    static const uint32_t events[SELECT_SETS] = {EPOLLIN, EPOLLOUT, EPOLLPRI};
    struct call *call = &selection->record.call;
    call->watch_count = call->watch_total = 0;
    for (int fd = 0; fd < selection->count; fd++) {
        struct call_watch watch = {.fd = fd};
        for (size_t i = 0; i < SELECT_SETS; i++) {
            if (!FD_ISSET(fd, &selection->asked[i]))
                continue;
            watch.asked |= events[i];
            watch.ready |= answered && FD_ISSET(fd, selection->sets[i]) ? events[i] : 0;
        }
        if (watch.asked)
            add_watch(call, watch);
    }
}

/* Returns false if a fault takes the place of the real call. */
static bool begin_select(struct selection *selection, const char *name, int count,
                         const struct timespec *timeout, const sigset_t *mask, uintptr_t caller)
{
    struct call *call = &selection->record.call;
    prepare_wait(&selection->record, name, CALL_SELECT, (uint64_t)count,
                 record_milliseconds(timeout), caller);
    selection->count = count < 0 ? 0 : count < FD_SETSIZE ? count : FD_SETSIZE;
    for (size_t i = 0; i < SELECT_SETS; i++) {
        if (selection->sets[i])
            memcpy(&selection->asked[i], selection->sets[i], ((size_t)selection->count + 7) / 8);
    }
    list_selected(selection, false);
    record_begin(&selection->record);
    if (count != selection->count || !fault_may_interrupt(call, mask))
        return true;
    fd_set trial[SELECT_SETS];
    struct timespec no_time = at_once;
    memcpy(trial, selection->asked, sizeof trial);
    return syscall(SYS_pselect6, count, &trial[0], &trial[1], &trial[2], &no_time, NULL) != 0 ||
           !fault_interrupt(call);
}

static int end_select(struct selection *selection, int result)
{
    record_result(&selection->record, result);
    if (result > 0)
        list_selected(selection, true);
    return (int)record_end(&selection->record);
}

static int wrap_select(int count, fd_set *in, fd_set *out, fd_set *urgent, struct timeval *timeout)
{
    struct selection selection = {.sets = {in, out, urgent}};
    struct timespec time = {0};
    if (timeout)
        time = (struct timespec){.tv_sec = timeout->tv_sec + timeout->tv_usec / 1000000,
                                 .tv_nsec = (long)(timeout->tv_usec % 1000000) * 1000};
    bool real = begin_select(&selection, "select", count, timeout ? &time : NULL, NULL, CALLER);
    return end_select(&selection, real ? REAL(select)(count, in, out, urgent, timeout) : -1);
}
REPLACE(select);

static int wrap_pselect(int count, fd_set *in, fd_set *out, fd_set *urgent,
                        const struct timespec *timeout, const sigset_t *mask)
{
    struct selection selection = {.sets = {in, out, urgent}};
    bool real = begin_select(&selection, "pselect", count, timeout, mask, CALLER);
    return end_select(&selection, real ? REAL(pselect)(count, in, out, urgent, timeout, mask) : -1);
}
REPLACE(pselect);

/* ---- poll */

static void list_polled(struct call *call, const struct pollfd *list, bool answered)
{
    call->watch_count = call->watch_total = 0;
    for (const struct pollfd *entry = list; entry < list + call->size; entry++) {
        if (entry->fd >= 0)
            add_watch(call, (struct call_watch){entry->fd, (uint16_t)entry->events,
                                                answered ? (uint16_t)entry->revents : 0});
    }
}

static bool begin_poll(struct record *record, const char *name, struct pollfd *list, nfds_t count,
                       int32_t timeout_ms, const sigset_t *mask, uintptr_t caller)
{
    prepare_wait(record, name, CALL_POLL, count, timeout_ms, caller);
    list_polled(&record->call, list, false);
    record_begin(record);
    struct timespec no_time = at_once;
    return !fault_may_interrupt(&record->call, mask) ||
           syscall(SYS_ppoll, list, count, &no_time, NULL, 0) != 0 ||
           !fault_interrupt(&record->call);
}

static int end_poll(struct record *record, const struct pollfd *list, int result)
{
    record_result(record, result);
    if (result > 0)
        list_polled(&record->call, list, true);
    return (int)record_end(record);
}

static int wrap_poll(struct pollfd *list, nfds_t count, int timeout)
{
    struct record record;
    bool real = begin_poll(&record, "poll", list, count, timeout, NULL, CALLER);
    return end_poll(&record, list, real ? REAL(poll)(list, count, timeout) : -1);
}
REPLACE(poll);

static int wrap___poll_chk(struct pollfd *list, nfds_t count, int timeout, size_t room)
{
    struct record record;
    bool real = begin_poll(&record, "poll", list, count, timeout, NULL, CALLER);
    return end_poll(&record, list, real ? REAL(__poll_chk)(list, count, timeout, room) : -1);
}
REPLACE(__poll_chk);

static int wrap_ppoll(struct pollfd *list, nfds_t count, const struct timespec *timeout,
                      const sigset_t *mask)
{
    struct record record;
    bool real =
        begin_poll(&record, "ppoll", list, count, record_milliseconds(timeout), mask, CALLER);
    return end_poll(&record, list, real ? REAL(ppoll)(list, count, timeout, mask) : -1);
}
REPLACE(ppoll);

static int wrap___ppoll_chk(struct pollfd *list, nfds_t count, const struct timespec *timeout,
                            const sigset_t *mask, size_t room)
{
    struct record record;
    bool real =
        begin_poll(&record, "ppoll", list, count, record_milliseconds(timeout), mask, CALLER);
    return end_poll(&record, list, real ? REAL(__ppoll_chk)(list, count, timeout, mask, room) : -1);
}
REPLACE(__ppoll_chk);

/* ---- epoll */

struct epoll_call {
    struct record record;
    struct epoll_event *events;
    int result;
    bool made;
    uint32_t pauses;
};

static void begin_epoll(struct epoll_call *wait, const char *name, int epoll, int most,
                        int32_t timeout_ms, uintptr_t caller)
{
    struct call *call = &wait->record.call;
    prepare_wait(&wait->record, name, CALL_EPOLL_WAIT, (uint64_t)most, timeout_ms, caller);
    call->epoll = epoll;
    record_begin(&wait->record);
    if (!fault_may_interrupt(call, NULL))
        return;

    /* Asking epoll takes its events, so any that were ready are the call's result. */
    wait->result = (int)syscall(SYS_epoll_pwait, epoll, wait->events, most, 0, NULL, 0);
    if (wait->result == 0 && fault_interrupt(call))
        wait->result = -1;
    wait->made = wait->result != 0;
}

/* Whether to make the real call: for the first time, or again after recorder_pause. */
static bool must_call(struct epoll_call *wait)
{
    const uint32_t pauses = journal->hidden_pauses;
    const bool paused =
        wait->result < 0 && errno == EINTR && !wait->record.call.injected && pauses != wait->pauses;
    const bool must = !wait->made || paused;
    wait->made = true;
    wait->pauses = pauses;
    return must;
}

static int end_epoll(struct epoll_call *wait)
{
    struct call *call = &wait->record.call;
    record_result(&wait->record, wait->result);
    for (int i = 0; i < wait->result && i < CALL_WATCHES; i++)
        add_watch(call, descriptor_of_event(call->epoll, &wait->events[i]));
    call->watch_total = wait->result > 0 ? (uint32_t)wait->result : 0;
    return (int)record_end(&wait->record);
}

static int wrap_epoll_wait(int epoll, struct epoll_event *events, int most, int timeout)
{
    struct epoll_call wait = {.events = events};
    begin_epoll(&wait, "epoll_wait", epoll, most, timeout, CALLER);
    while (must_call(&wait))
        wait.result = REAL(epoll_wait)(epoll, events, most, timeout);
    return end_epoll(&wait);
}
REPLACE(epoll_wait);

static int wrap_epoll_pwait(int epoll, struct epoll_event *events, int most, int timeout,
                            const sigset_t *mask)
{
    struct epoll_call wait = {.events = events};
    begin_epoll(&wait, "epoll_pwait", epoll, most, timeout, CALLER);
    while (must_call(&wait))
        wait.result = REAL(epoll_pwait)(epoll, events, most, timeout, mask);
    return end_epoll(&wait);
}
REPLACE(epoll_pwait);

static int wrap_epoll_pwait2(int epoll, struct epoll_event *events, int most,
                             const struct timespec *timeout, const sigset_t *mask)
{
    struct epoll_call wait = {.events = events};
    begin_epoll(&wait, "epoll_pwait2", epoll, most, record_milliseconds(timeout), CALLER);
    while (must_call(&wait))
        wait.result = REAL(epoll_pwait2)(epoll, events, most, timeout, mask);
    return end_epoll(&wait);
}
REPLACE(epoll_pwait2);

static int wrap_epoll_ctl(int epoll, int operation, int fd, struct epoll_event *event)
{
    struct record record;
    struct call *call = &record.call;
    const struct epoll_event *wanted = operation == EPOLL_CTL_DEL ? NULL : event;
    record_prepare(&record, "epoll_ctl", CALL_EPOLL_CTL, fd, CALLER);
    call->epoll = epoll;
    call->argument = operation;
    add_watch(call, (struct call_watch){fd, wanted ? wanted->events : 0, 0});
    record_begin(&record);

    descriptor_lock_watches();
    record_result(&record, REAL(epoll_ctl)(epoll, operation, fd, event));
    if (call->result == 0) {
        descriptor_watched(fd, epoll, wanted);
        call->interest = call->watches[0].asked;
    }
    descriptor_unlock_watches();
    descriptor_measure(call);
    return (int)record_end(&record);
}
REPLACE(epoll_ctl);
