/* Decides when a fault that the test has asked for is one that Linux could give. */
#include "recorder/preload/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_bool has_forked;

void fault_note_fork(pid_t result)
{
    if (result >= 0)
        has_forked = result > 0;
}

static bool fail_with(struct call *call, int error)
{
    call->injected = true;
    errno = error;
    return true;
}

/* A program may rightly take an EINTR for a request to stop if only such a request can cause one,
 * so the handlers of SIGINT and SIGTERM do not count. Nor do those of crashes, or that of SIGPIPE,
 * which comes only to a thread that is writing. SIGCHLD comes only to a process that has forked. */
static bool has_harmless_handler(const sigset_t *mask, bool restart_hides_it)
{
    static const int harmless[] = {SIGUSR1, SIGUSR2, SIGCHLD, SIGALRM, SIGWINCH};
    sigset_t blocked;
    if (mask)
        blocked = *mask;
    else
        pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    for (size_t i = 0; i < sizeof harmless / sizeof *harmless; i++) {
        if (harmless[i] == SIGCHLD && !has_forked)
            continue;
        struct sigaction action;
        if (!sigismember(&blocked, harmless[i]) && sigaction(harmless[i], NULL, &action) == 0 &&
            action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
            !(restart_hides_it && (action.sa_flags & SA_RESTART)))
            return true;
    }
    return false;
}

/* signal(7) lists what is interrupted. epoll_wait needs no handler: Ctrl-Z and `fg` are enough. */
bool fault_may_interrupt(const struct call *call, const sigset_t *mask)
{
    if (journal->interrupts == 0)
        return false;
    if (!call_is_wait(call))
        return call->blocking && has_harmless_handler(mask, true);
    return call->timeout_ms != 0 &&
           (call->action == CALL_EPOLL_WAIT || has_harmless_handler(mask, false));
}

bool fault_interrupt(struct call *call)
{
    uint32_t left = journal->interrupts;
    while (left > 0) {
        if (atomic_compare_exchange_weak(&journal->interrupts, &left, left - 1))
            return fail_with(call, EINTR);
    }
    return false;
}

bool fault_interrupt_input(struct call *call)
{
    if (call->kind != DESCRIPTOR_CONNECTION && call->kind != DESCRIPTOR_LISTENER)
        return false;
    struct pollfd watch = {.fd = call->fd, .events = POLLIN};
    struct timespec at_once = {0};
    return fault_may_interrupt(call, NULL) &&
           syscall(SYS_ppoll, &watch, 1, &at_once, NULL, 0) == 0 && fault_interrupt(call);
}

/* The kernel's own rule: the lowest free number must be below the limit. It is applied before
 * accept looks for a connection. */
bool fault_no_descriptors(struct call *call)
{
    uint32_t limit = journal->descriptor_limit;
    if (limit == 0)
        return false;
    for (uint32_t fd = 0; fd < limit; fd++) {
        if (fcntl((int)fd, F_GETFD) < 0)
            return false;
    }
    return fail_with(call, EMFILE);
}

static bool may_fill(const struct call *call)
{
    return call->kind == DESCRIPTOR_CONNECTION && !call->blocking && call->size > 0;
}

bool fault_socket_full(struct call *call)
{
    return may_fill(call) && descriptor_take_full(call->fd) && fail_with(call, EAGAIN);
}

size_t fault_shorten(struct call *call)
{
    uint32_t limit = journal->write_limit;
    if (limit == 0 || call->size <= limit || !may_fill(call))
        return (size_t)call->size;
    call->injected = true;
    descriptor_fill(call->fd);
    return limit;
}

static bool must_hold(const struct call *call)
{
    if (call->action == CALL_WRITE)
        return journal->holding_writes;
    return journal->holding_reads && journal->read_allowance <= 0;
}

void fault_hold(const struct call *call)
{
    if (call->kind != DESCRIPTOR_CONNECTION)
        return;
    if (must_hold(call)) {
        journal->held++;
        while (must_hold(call))
            fault_delay(1);
        journal->held--;
    }
    if (call->action == CALL_READ && journal->holding_reads)
        journal->read_allowance -= (int64_t)call->size;
}

/* Once is enough, and a handler of the program's own is left in place. */
void fault_ignore_sigpipe(void)
{
    static atomic_bool done;
    struct sigaction action;
    if (done || !journal->ignoring_sigpipe)
        return;
    if (sigaction(SIGPIPE, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
        signal(SIGPIPE, SIG_IGN);
    done = true;
}

void fault_delay(uint32_t milliseconds)
{
    /* The kernel's own layout, which on 32 bits may not be the C library's struct timespec. */
    long left[2] = {(long)(milliseconds / 1000), (long)(milliseconds % 1000) * 1000000};
    while (milliseconds > 0 && syscall(SYS_nanosleep, left, left) < 0 && errno == EINTR)
        continue;
}
