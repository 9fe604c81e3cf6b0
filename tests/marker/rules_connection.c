/* Rules about one connection. Those that speak of something that the server did not do need it to
 * be asleep, so that it is known never to do it. */
#include "harness/proc.h"
#include "harness/scratch.h"
#include "marker/rules.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/stat.h>

enum {
    UNBOUNDED_BYTES = 16 << 20,
    AT_ONCE_NS = 1000000000 /* a close later than this may be a timeout's doing */
};

static uint64_t owed(const struct connection_facts *facts)
{
    return facts->echoes && facts->total_read > facts->total_written
               ? facts->total_read - facts->total_written
               : 0;
}

static bool is_open(const struct connection_facts *facts)
{
    return facts->last_call && !facts->given_up && !facts->closed && !facts->broke &&
           !facts->last_call->broken;
}

static uint64_t unsent(const struct call *write)
{
    return write->size - (write->result > 0 ? (uint64_t)write->result : 0);
}

static const char *describe_short_write(const struct call *write)
{
    return scratch_printf(
        "You offered %s %s bytes for fd %d, and it %s.", write->name, evidence_number(write->size),
        write->fd,
        write->result > 0 ? scratch_printf("took only %s", evidence_number((uint64_t)write->result))
                          : scratch_printf("failed with %s", call_error_name(write->error)));
}

/* Whether the server's present wait is certain not to end when the socket has room. */
static bool ignores_room(const struct evidence *evidence, const struct connection_facts *facts)
{
    const struct call *write = facts->unfinished;
    const struct call *wait = evidence_thread(evidence, write->thread)->last_wait;
    if (write->blocking)
        return owed(facts) > 0;
    if (!wait || wait < write)
        return false;

    /* The socket of an injected short write has room, so a server that wanted it would have
     * had it. */
    if (write->injected)
        return true;
    if (wait->action == CALL_EPOLL_WAIT)
        return !(facts->last_call->interest & EPOLLOUT) && facts->echoes;
    const struct call_watch *watch = evidence_watch(wait, write->fd);
    return watch && !(watch->asked & (EPOLLOUT | EPOLLWRNORM)) && facts->echoes;
}

bool rule_short_write(const struct inquiry *inquiry, const struct connection_facts *facts)
{
    static const char advice[] =
        "Keep what a write does not take, and send it when the socket is writable.";
    const struct call *write = facts->left_bytes;
    if (write)
        return rule_proves(inquiry, "short-write", write,
                           "%s Your next write to it did not begin with the other %s, so they are "
                           "lost. %s",
                           describe_short_write(write), evidence_number(unsent(write)), advice);
    write = facts->unfinished;
    if (!write || facts->broke || write->broken || !rule_was_serving(inquiry, write))
        return false;
    const struct call *next = evidence_next(inquiry->evidence, write);
    if (write->injected && !write->peer_finished && facts->given_up && next &&
        next->connection == write->connection && !call_is_wait(next) && facts->last_read < write &&
        facts->given_up->entered_ns - write->returned_ns < AT_ONCE_NS)
        return rule_proves(inquiry, "short-write", write,
                           "%s You took that for an error and closed the connection, but it means "
                           "only that the socket is full. %s",
                           describe_short_write(write), advice);
    return inquiry->asleep && is_open(facts) && ignores_room(inquiry->evidence, facts) &&
           rule_proves(inquiry, "short-write", write,
                       "%s You never wrote the other %s, and are not waiting to. %s",
                       describe_short_write(write), evidence_number(unsent(write)), advice);
}

bool rule_half_close(const struct inquiry *inquiry, const struct connection_facts *facts)
{
    const struct call *close = facts->given_up, *end = facts->end_of_input;
    if (!close || !close->peer_finished || (facts->broke && facts->broke < close) ||
        !rule_was_serving(inquiry, close))
        return false;
    static const char advice[] = "A client that has finished sending may still be reading. Answer "
                                 "all that it sent, and close when the last byte has left.";
    const uint64_t pending = owed(facts)         ? owed(facts)
                             : facts->unfinished ? unsent(facts->unfinished)
                                                 : 0;
    if (end && end < close && pending > 0 && close->entered_ns - end->returned_ns < AT_ONCE_NS)
        return rule_proves(inquiry, "half-close", close,
                           "%s on fd %d returned 0, and you called %s with %s bytes still to send. "
                           "%s",
                           end->name, end->fd, close->name, evidence_number(pending), advice);
    return !end && facts->echoes && (close->interest & EPOLLRDHUP) &&
           pending + close->receive_queue > 0 &&
           rule_proves(inquiry, "half-close", close,
                       "The client of fd %d shut down its sending side, and you called %s with %s "
                       "of its bytes unanswered. %s",
                       close->fd, close->name, evidence_number(pending + close->receive_queue),
                       advice);
}

/* Whether any thread has written to a wake-up descriptor since this call, or is at slow work. */
static bool wake_up_may_come(const struct evidence *evidence, const struct call *since,
                             int32_t not_from)
{
    for (const struct call *call = since; call < evidence->end; call++) {
        if ((call->action == CALL_WRITE && call->kind == DESCRIPTOR_WAKE_UP &&
             call->thread != not_from) ||
            (call->action == CALL_SLEEP && !call->returned_ns))
            return true;
    }
    return false;
}

/* Whether another thread has gone to wait for work since this read. */
static bool worker_has_finished(const struct evidence *evidence, const struct call *read)
{
    for (size_t i = 0; i < evidence->thread_count; i++) {
        const struct call *now = evidence->threads[i].open_call;
        if (now && now->thread != read->thread && now->entered_ns > read->returned_ns &&
            ((now->action == CALL_AWAIT && now->object) ||
             (now->action == CALL_READ && now->kind == DESCRIPTOR_WAKE_UP)))
            return true;
    }
    return false;
}

static const struct call *find_other_loop(const struct evidence *evidence, int32_t acceptor)
{
    for (size_t i = 0; i < evidence->thread_count; i++) {
        const struct call *now = evidence->threads[i].open_call;
        if (now && now->thread != acceptor && now->action == CALL_EPOLL_WAIT)
            return now;
    }
    return NULL;
}

bool rule_lost_wake_up(const struct inquiry *inquiry, const struct connection_facts *facts)
{
    const struct evidence *evidence = inquiry->evidence;
    if (!inquiry->asleep || !is_open(facts) || facts->unfinished)
        return false;
    const struct call *last = facts->last_call;
    if (last == facts->accepted && !wake_up_may_come(evidence, last, 0) &&
        find_other_loop(evidence, last->thread))
        return rule_proves(inquiry, "lost-wake-up", last,
                           "You accepted fd %d, but no loop watches it, and nothing woke one to "
                           "take it. A thread in epoll_wait does not notice a queue: write to its "
                           "eventfd after you add to it.",
                           (int)last->result);

    /* A test's first request always has a reply. A server whose workers have ever woken it has
     * some other reason for sending none. */
    const struct call *read = facts->first_read;
    if (!read || facts->last_write)
        return false;
    const struct call *wait = evidence_thread(evidence, read->thread)->open_call;
    return wait && call_is_wait(wait) && worker_has_finished(evidence, read) &&
           !wake_up_may_come(evidence, evidence->calls, read->thread) &&
           rule_proves(inquiry, "lost-wake-up", wait,
                       "You read a request from fd %d, and a worker woke up, finished and went "
                       "back to sleep. Nothing woke the thread in %s, so the reply is never sent. "
                       "Write to its eventfd after you hand a result back.",
                       read->fd, wait->name);
}

/* Whether the server's last read of an edge-triggered socket stopped short of the end. */
static bool left_undrained(const struct connection_facts *facts)
{
    const struct call *read = facts->last_read;
    return read && read->result > 0 &&
           (facts->last_call->interest & (EPOLLET | EPOLLIN | EPOLLONESHOT)) ==
               (EPOLLET | EPOLLIN) &&
           (read->receive_queue > 0 || read->peer_finished || read->broken);
}

bool rule_edge_not_drained(const struct inquiry *inquiry, const struct connection_facts *facts)
{
    /* A server with a reply still to send may have stopped reading on purpose. */
    if (!inquiry->asleep || !is_open(facts) || !left_undrained(facts) || facts->unfinished ||
        owed(facts) > 0)
        return false;
    const struct call *read = facts->last_read;
    const struct call *wait = evidence_thread(inquiry->evidence, read->thread)->last_wait;
    if (!wait || wait < read)
        return false;
    return rule_proves(inquiry, "edge-not-drained", read,
                       "fd %d is edge-triggered. You read %s bytes, did not reach EAGAIN, and went "
                       "back to %s with %s unread. No new event will come for %s.",
                       read->fd, evidence_number((uint64_t)read->result), wait->name,
                       read->receive_queue
                           ? scratch_printf("%s bytes", evidence_number(read->receive_queue))
                           : "the end of the input",
                       read->receive_queue ? "them" : "it");
}

static bool is_still_open(const struct inquiry *inquiry, const struct call *accepted)
{
    struct stat status;
    const char *path = scratch_printf("/proc/%d/fd/%d", accepted->process, (int)accepted->result);
    if (inquiry->process->ended || stat(path, &status) < 0 || !S_ISSOCK(status.st_mode))
        return false;

    /* If we missed its close, the number may belong to a later connection. */
    for (const struct call *call = accepted + 1; call < inquiry->evidence->end; call++) {
        if (call->action == CALL_ACCEPT && call->returned_ns && call->result == accepted->result)
            return false;
    }
    return true;
}

/* A leak can make the server spin, so it need not be asleep. It has then had every chance
 * to close. */
bool rule_descriptor_leak(const struct inquiry *inquiry, const struct connection_facts *facts)
{
    const struct call *told = facts->broke ? facts->broke : facts->end_of_input;
    if (!told || facts->closed || !facts->accepted || !facts->last_call ||
        inquiry->process->stop_asked_ms || inquiry->evidence->recording->lost ||
        (!facts->broke && (facts->unfinished || owed(facts) > 0)))
        return false;
    if (left_undrained(facts))
        return false; /* it may mean to close when it has read to the end */
    for (size_t i = 0; i < inquiry->evidence->thread_count; i++) {
        const struct call *now = inquiry->evidence->threads[i].open_call;
        if (now && now->action == CALL_SLEEP && owed(facts) > 0)
            return false; /* a worker still has its request */
    }
    return is_still_open(inquiry, facts->accepted) &&
           rule_proves(inquiry, "descriptor-leak", told,
                       "%s told you that the client of fd %d had gone (%s), and %s never closed "
                       "it. Each such client costs a descriptor, until accept fails for everyone.",
                       told->name, (int)facts->accepted->result,
                       call_is_wait(told) ? "an error or a hang-up"
                       : told->error      ? call_error_name(told->error)
                                          : "it returned 0",
                       told->process == facts->accepted->process ? "you" : "the parent process");
}

/* A server that throws input away owes as much as one that keeps it, and only its size tells them
 * apart. A process that has ended has no size, and is not cleared by this. */
static bool is_too_small_to_hold(pid_t process, uint64_t bytes)
{
    const double kib =
        proc_number(process, "status", "RssAnon") + proc_number(process, "status", "VmSwap");
    return kib * 1024 < (double)bytes / 2;
}

/* A server that writes only when there is room may never see a write fall short. The bytes that
 * wait in its socket then show that the client is not reading. */
bool rule_unbounded_buffer(const struct inquiry *inquiry, const struct connection_facts *facts)
{
    const struct call *read = facts->last_read;
    return owed(facts) > UNBOUNDED_BYTES && read && !facts->broke &&
           (facts->unfinished || read->send_queue > 0) &&
           !is_too_small_to_hold(read->process, owed(facts)) &&
           rule_proves(inquiry, "unbounded-buffer", read,
                       "The client of fd %d is not reading its replies, and you went on reading "
                       "from it. You now hold %s bytes for it, and one such client can take all "
                       "of your memory. Stop reading while its pending output is over a limit.",
                       read->fd, evidence_number(owed(facts)));
}
