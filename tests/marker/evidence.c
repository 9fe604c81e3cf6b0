/* One pass over a recording. See evidence.h. */
#include "marker/evidence.h"

#include "harness/scratch.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

enum {
    MOST_CONNECTIONS = 1 << 20,
    MOST_DESCRIPTORS = 65536,
    MQTT_CONNECT = 0x10
};

/* For each descriptor number: the connection that it is now, LISTENER, or 0. */
static const uint32_t LISTENER = UINT32_MAX;

static bool is_numbered(const struct call *call)
{
    return call->connection > 0 && call->connection <= MOST_CONNECTIONS;
}

const struct connection_facts *evidence_connection(const struct evidence *evidence,
                                                   const struct call *call)
{
    return is_numbered(call) ? &evidence->connections[call->connection - 1] : NULL;
}

const struct thread_facts *evidence_thread(const struct evidence *evidence, int32_t id)
{
    for (size_t i = evidence->thread_count; i-- > 0;) {
        if (evidence->threads[i].id == id)
            return &evidence->threads[i];
    }
    return NULL;
}

const struct connection_facts *evidence_client(const struct evidence *evidence, int client)
{
    const uint16_t port = recorder_client_port(client);
    for (size_t i = evidence->connection_count; i-- > 0;) {
        const struct call *accepted = evidence->connections[i].accepted;
        if (accepted && accepted->peer_port == port)
            return &evidence->connections[i];
    }
    return NULL;
}

const struct call *evidence_next(const struct evidence *evidence, const struct call *call)
{
    for (const struct call *next = call + 1; next < evidence->end; next++) {
        if (next->thread == call->thread)
            return next;
    }
    return NULL;
}

const struct call_watch *evidence_watch(const struct call *wait, int fd)
{
    for (uint32_t i = 0; i < wait->watch_count; i++) {
        if (wait->watches[i].fd == fd)
            return &wait->watches[i];
    }
    return NULL;
}

const char *evidence_number(uint64_t number)
{
    const char *tail = "";
    for (; number >= 1000; number /= 1000)
        tail = scratch_printf(",%03u%s", (unsigned)(number % 1000), tail);
    return scratch_printf("%u%s", (unsigned)number, tail);
}

static bool begin_alike(const uint8_t *one, size_t length, const struct call *other)
{
    return memcmp(one, other->data, length < other->data_length ? length : other->data_length) == 0;
}

static void note_write(struct connection_facts *facts, const struct call *call)
{
    if (call->size == 0)
        return;
    const struct call *first = facts->first_read;
    if (!facts->last_write && first)
        facts->echoes =
            first->data[0] != MQTT_CONNECT && begin_alike(first->data, first->data_length, call);

    /* A broker may rightly drop a whole message for which a slow subscriber has no room. */
    const struct call *earlier = facts->unfinished;
    if (earlier && !facts->left_bytes && !facts->broke &&
        (earlier->result > 0 || earlier->injected || facts->echoes) &&
        !begin_alike(earlier->unsent, earlier->unsent_length, call)) {
        facts->left_bytes = earlier;
        facts->skipped_them = call;
    }
    facts->last_write = call;
    facts->unfinished = call->result == (int64_t)call->size ? NULL : call;
}

static void note_call(struct connection_facts *facts, const struct call *call)
{
    facts->last_call = call;
    if (call->total_read > facts->total_read)
        facts->total_read = call->total_read;
    if (call->total_written > facts->total_written)
        facts->total_written = call->total_written;
    if (!facts->broke && (call->error == EPIPE || call->error == ECONNRESET))
        facts->broke = call;

    if (call->action == CALL_ACCEPT) {
        facts->accepted = call;
    } else if (call->action == CALL_WRITE) {
        note_write(facts, call);
    } else if (call->action == CALL_READ) {
        facts->last_read = call;
        if (!facts->first_read && call->result > 0)
            facts->first_read = call;
        if (!facts->end_of_input && call->result == 0 && call->size > 0)
            facts->end_of_input = call;
    } else if (call->action == CALL_SHUTDOWN && call->argument != SHUT_RD && !facts->given_up) {
        facts->given_up = call;
    } else if (call->action == CALL_CLOSE) {
        /* A server that forks closes its own copy at once, which ends nothing. */
        if (!facts->given_up && facts->last_read && facts->last_read->process == call->process)
            facts->given_up = call;
        if (!facts->accepted || facts->accepted->process == call->process)
            facts->closed = call;
    }
}

static void note_wait(struct evidence *evidence, const uint32_t *owners,
                      struct thread_facts *thread, const struct call *wait)
{
    size_t sockets = 0;
    for (const struct call_watch *w = wait->watches; w < wait->watches + wait->watch_count; w++) {
        const uint32_t owner = w->fd >= 0 && w->fd < MOST_DESCRIPTORS ? owners[w->fd] : 0;
        sockets += owner != 0;
        if (owner && owner != LISTENER && (w->ready & (EPOLLERR | EPOLLHUP)) &&
            !evidence->connections[owner - 1].broke)
            evidence->connections[owner - 1].broke = wait;
    }
    thread->last_wait = wait;
    thread->multiplexes |= sockets > 1 || (sockets > 0 && wait->action == CALL_EPOLL_WAIT);
}

static void note_owner(uint32_t *owners, const struct call *call)
{
    const int64_t fd = call->action == CALL_ACCEPT ? call->result : call->fd;
    if (fd < 0 || fd >= MOST_DESCRIPTORS)
        return;
    if (call->action == CALL_LISTEN)
        owners[fd] = LISTENER;
    else
        owners[fd] = call->action != CALL_CLOSE && is_numbered(call) ? call->connection
                     : call->kind == DESCRIPTOR_LISTENER             ? LISTENER
                                                                     : 0;
}

static struct thread_facts *find_or_add_thread(struct evidence *evidence, int32_t id)
{
    const struct thread_facts *found = evidence_thread(evidence, id);
    size_t index = found ? (size_t)(found - evidence->threads) : evidence->thread_count++;
    evidence->threads[index].id = id;
    return &evidence->threads[index];
}

/* Anything may have happened in the calls that were lost, so only what is proved already stays. */
static void forget_states(struct evidence *evidence, uint32_t *owners)
{
    memset(owners, 0, MOST_DESCRIPTORS * sizeof *owners);
    for (size_t i = 0; i < evidence->connection_count; i++) {
        struct connection_facts *facts = &evidence->connections[i];
        facts->unfinished = facts->last_read = facts->last_call = NULL;
        if (!facts->given_up)
            facts->end_of_input = NULL;
    }
}

const struct evidence *evidence_gather(const struct recording *recording)
{
    struct evidence *evidence = scratch_allocate(sizeof *evidence);
    evidence->recording = recording;
    evidence->calls = recording->calls;
    evidence->end = recording->calls + recording->count;
    for (const struct call *call = evidence->calls; call < evidence->end; call++) {
        if (is_numbered(call) && call->connection > evidence->connection_count)
            evidence->connection_count = call->connection;
    }
    evidence->connections =
        scratch_allocate(evidence->connection_count * sizeof *evidence->connections);
    evidence->threads = scratch_allocate(recording->count * sizeof *evidence->threads);
    uint32_t *owners = scratch_allocate(MOST_DESCRIPTORS * sizeof *owners);

    for (const struct call *call = evidence->calls; call < evidence->end; call++) {
        if (recording->lost && call == evidence->calls + recording->gap)
            forget_states(evidence, owners);
        struct thread_facts *thread = find_or_add_thread(evidence, call->thread);
        if (call_is_wait(call))
            note_wait(evidence, owners, thread, call);
        if (!call->returned_ns) {
            thread->open_call = call;
            continue;
        }
        thread->last_call = call;
        note_owner(owners, call);
        if (is_numbered(call))
            note_call(&evidence->connections[call->connection - 1], call);
    }
    scratch_free(owners);
    return evidence;
}
