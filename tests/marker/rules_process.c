/* Rules about the whole server: how it ended, and what keeps a thread from its other clients. */
#include "harness/scratch.h"
#include "marker/rules.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>

enum {
    SIGNALLED = 128,
    SPIN_CALLS = 1000 /* in a row that neither sleep nor move a byte */
};

bool rule_sigpipe(const struct inquiry *inquiry)
{
    if (!inquiry->process->signalled || inquiry->process->status != SIGNALLED + SIGPIPE)
        return false;
    const struct call *write = NULL;
    for (const struct call *call = inquiry->evidence->calls; call < inquiry->evidence->end;
         call++) {
        if (call->action == CALL_WRITE && !call->returned_ns)
            write = call;
    }
    return rule_proves(inquiry, "sigpipe", write,
                       "%s a connection whose client had gone, and the kernel killed your server "
                       "with SIGPIPE. Ignore that signal, or send with MSG_NOSIGNAL, and the call "
                       "fails with EPIPE instead.",
                       write ? scratch_printf("You called %s on fd %d,", write->name, write->fd)
                             : "You wrote to");
}

/* Whether the thread did anything but clean up after this call. */
static bool carried_on(const struct evidence *evidence, const struct call *call)
{
    while ((call = evidence_next(evidence, call))) {
        if (call_is_wait(call) || call->action == CALL_ACCEPT || call->action == CALL_READ)
            return true;
    }
    return false;
}

/* After a request to stop, EINTR and then an exit is right. It is the bug only if the server
 * reported it as an error. */
static bool ended_unasked(const struct inquiry *inquiry)
{
    struct process *process = inquiry->process;
    if (!process->ended || (process->signalled && process->status != SIGNALLED + SIGABRT))
        return false;
    return !process->stop_asked_ms ||
           (process->status != 0 && process_count_log(process, strerror(EINTR)) > 0);
}

bool rule_eintr(const struct inquiry *inquiry)
{
    static const char advice[] = "EINTR is not an error: it says only that a signal came while the "
                                 "call slept, as after Ctrl-Z and fg. Make the call again.";
    const struct evidence *evidence = inquiry->evidence;
    for (const struct call *call = evidence->calls; call < evidence->end; call++) {
        if (call->error != EINTR || call->action == CALL_SLEEP || call->repeats)
            continue;
        const struct call *next = evidence_next(evidence, call);
        const bool serving = rule_was_serving(inquiry, call);
        if (serving && next && next->action == CALL_CLOSE && call->connection &&
            next->connection == call->connection)
            return rule_proves(inquiry, "eintr", call,
                               "%s on fd %d failed with EINTR, and you closed the connection. %s",
                               call->name, call->fd, advice);
        if (carried_on(evidence, call))
            continue;
        if (ended_unasked(inquiry))
            return rule_proves(inquiry, "eintr", call,
                               "%s failed with EINTR, and your server %s. %s", call->name,
                               process_describe_state(inquiry->process), advice);
        if (inquiry->asleep &&
            evidence_thread(evidence, call->thread)->last_call->action == CALL_THREAD_END)
            return rule_proves(inquiry, "eintr", call,
                               "%s failed with EINTR, and its thread ended. %s", call->name,
                               advice);
    }
    return false;
}

bool rule_blocking_socket(const struct inquiry *inquiry)
{
    for (size_t i = 0; inquiry->asleep && i < inquiry->evidence->thread_count; i++) {
        const struct thread_facts *thread = &inquiry->evidence->threads[i];
        const struct call *call = thread->open_call;
        if (!thread->multiplexes || !call || !call->blocking ||
            (call->action != CALL_READ && call->action != CALL_WRITE &&
             call->action != CALL_ACCEPT) ||
            (call->kind != DESCRIPTOR_CONNECTION && call->kind != DESCRIPTOR_LISTENER))
            continue;
        return rule_proves(inquiry, "blocking-socket", call,
                           "fd %d is a blocking socket, and your thread is asleep in %s on it. "
                           "Until that returns it cannot call %s, so no other client is served. "
                           "Set O_NONBLOCK on %s.",
                           call->fd, call->name, thread->last_wait->name,
                           call->kind == DESCRIPTOR_LISTENER
                               ? "the listener"
                               : "each socket that you accept: it is not inherited");
    }
    return false;
}

bool rule_edge_accept_once(const struct inquiry *inquiry)
{
    const struct call *last = NULL;
    for (const struct call *call = inquiry->evidence->calls; call < inquiry->evidence->end;
         call++) {
        if (call->action == CALL_ACCEPT ||
            (call->action == CALL_EPOLL_CTL && last && call->fd == last->fd))
            last = call;
    }
    if (!inquiry->asleep || !last || last->action != CALL_ACCEPT || !last->returned_ns ||
        last->result < 0 || !(last->interest & EPOLLET) || last->receive_queue == 0)
        return false;
    return rule_proves(inquiry, "edge-accept-once", last,
                       "The listener, fd %d, is edge-triggered. You accepted a connection, did not "
                       "reach EAGAIN, and went back to epoll_wait with %s more waiting. No new "
                       "event will come for %s.",
                       last->fd, evidence_number(last->receive_queue),
                       last->receive_queue == 1 ? "it" : "them");
}

/* A thread's latest run of calls in which it neither slept nor moved a byte. */
struct spin {
    uint64_t calls, waits, starved_accepts, refused;
    const struct call *wait, *starved_accept, *refusal;
};

/* Whether the thread took something from this descriptor before it waited again. */
static bool was_read(const struct evidence *evidence, const struct call *wait, int fd)
{
    for (const struct call *call = evidence_next(evidence, wait); call && !call_is_wait(call);
         call = evidence_next(evidence, call)) {
        if (call->action == CALL_READ && call->fd == fd && call->result > 0 && !call->peeking)
            return true;
    }
    return false;
}

/* A timer or an eventfd that is read each time is ready again only when there is news. A wait that
 * reports nothing else is as good a sleep as one that times out. */
static bool all_was_read(const struct evidence *evidence, const struct call *wait)
{
    for (const struct call_watch *w = wait->watches; w < wait->watches + wait->watch_count; w++) {
        if (w->ready && !was_read(evidence, wait, w->fd))
            return false;
    }
    return wait->result >= 0;
}

static bool ends_a_spin(const struct evidence *evidence, const struct call *call)
{
    if (call_is_wait(call))
        return call->timeout_ms != 0 && all_was_read(evidence, call);
    if (call->action == CALL_READ || call->action == CALL_WRITE)
        return call->result > 0 && call->kind == DESCRIPTOR_CONNECTION && !call->peeking;
    if (call->action == CALL_ACCEPT)
        return call->result >= 0;
    return call->action == CALL_SLEEP || call->action == CALL_AWAIT;
}

static struct spin find_spin(const struct evidence *evidence, const struct thread_facts *thread)
{
    struct spin spin = {0};
    const struct call *first = evidence->calls + evidence->recording->gap;
    for (const struct call *call = thread->last_call; call && call >= first; call--) {
        if (call->thread != thread->id)
            continue;
        if (ends_a_spin(evidence, call))
            break;
        const uint64_t times = 1 + call->repeats;
        spin.calls += times;
        if (call_is_wait(call)) {
            spin.waits += times;
            spin.wait = !spin.wait || call->repeats > spin.wait->repeats ? call : spin.wait;
        } else if (call->action == CALL_ACCEPT &&
                   (call->error == EMFILE || call->error == ENFILE)) {
            spin.starved_accepts += times;
            spin.starved_accept = spin.starved_accept ? spin.starved_accept : call;
        } else if (call->error == EAGAIN) {
            spin.refused += times;
            spin.refusal = spin.refusal ? spin.refusal : call;
        }
    }
    return spin;
}

static bool explain_spinning_wait(const struct inquiry *inquiry, const struct spin *spin)
{
    const struct call *wait = spin->wait;
    const char *times = evidence_number(spin->waits);
    const struct call_watch *writable = NULL, *other = NULL;
    for (const struct call_watch *w = wait->watches; w < wait->watches + wait->watch_count; w++) {
        if (w->ready && !(w->ready & ~(uint32_t)(EPOLLOUT | EPOLLWRNORM)))
            writable = w;
        else if (w->ready && !(w->asked & EPOLLET) && /* an edge is news each time */
                 !was_read(inquiry->evidence, wait, w->fd))
            other = w;
    }
    if (writable)
        return rule_proves(
            inquiry, "writable-spin", wait,
            "You ask %s whether fd %d is writable, and have nothing to write to it. "
            "A socket nearly always has room, so the wait returned at once, %s times "
            "in a row. Ask about writing only while output is waiting.",
            wait->name, writable->fd, times);
    if (other)
        return rule_proves(inquiry, "ignored-event", wait,
                           "%s reported fd %d as %s %s times in a row, and you did nothing that "
                           "ends that state. Handle the event, close the descriptor, or stop "
                           "asking about it.",
                           wait->name, other->fd,
                           other->ready & (EPOLLERR | EPOLLHUP) ? "broken" : "readable", times);
    return wait->timeout_ms == 0 && wait->result == 0 &&
           rule_proves(inquiry, "busy-wait", wait,
                       "You called %s with a timeout of 0, and nothing was ready, %s times in a "
                       "row. With no work to do, wait until the next deadline, or for ever.%s",
                       wait->name, times,
                       wait->action == CALL_SELECT
                           ? " select counts its timeout down, so set it before each call."
                           : "");
}

bool rule_spin(const struct inquiry *inquiry)
{
    for (size_t i = 0; !inquiry->asleep && i < inquiry->evidence->thread_count; i++) {
        const struct spin spin = find_spin(inquiry->evidence, &inquiry->evidence->threads[i]);
        if (spin.calls < SPIN_CALLS)
            continue;
        if (spin.starved_accept && spin.starved_accepts * 2 > spin.waits)
            return rule_proves(inquiry, "emfile-spin", spin.starved_accept,
                               "%s failed with %s, since no descriptor is left, and you tried "
                               "again at once, %s times in a row. The connection stays in the "
                               "queue, so the listener stays ready. Leave the listener alone for a "
                               "while, or until you have closed a connection.",
                               spin.starved_accept->name,
                               call_error_name(spin.starved_accept->error),
                               evidence_number(spin.starved_accepts));
        if (spin.wait && spin.waits >= SPIN_CALLS / 10)
            return explain_spinning_wait(inquiry, &spin);
        if (spin.refusal && spin.refused >= SPIN_CALLS)
            return rule_proves(inquiry, "busy-wait", spin.refusal,
                               "%s on fd %d failed with EAGAIN, and you tried again without "
                               "waiting, %s times in a row. Go back to the event loop, and let it "
                               "tell you when the socket is ready.",
                               spin.refusal->name, spin.refusal->fd, evidence_number(spin.refused));
    }
    return false;
}
