/* Remembers what the clients did, and picks the server's calls that bear on a failure. */
#include "marker/story.h"

#include "harness/scratch.h"
#include "harness/wire.h"
#include "marker/evidence.h"

#include <string.h>

enum {
    KEPT_ACTS = 8,
    KEPT_BYTES = 64, /* more than wire_show shows, so that it says when there are more */
    MOST_SOCKETS = 65536,
    CALLS_BEFORE = 6,
    CALLS_AFTER = 3
};

/* Several sends in a row by one client make one act, and so do several receives. */
struct client_note {
    unsigned client;
    uint16_t port;
    enum client_act act;
    uint64_t length;
    uint8_t bytes[KEPT_BYTES];
};

static struct client_note notes[KEPT_ACTS];
static size_t note_count;
static unsigned client_count;
static struct {
    unsigned number;
    uint16_t port;
} clients[MOST_SOCKETS];

static struct client_note *latest_note(void)
{
    return note_count ? &notes[(note_count - 1) % KEPT_ACTS] : NULL;
}

void story_note(int fd, enum client_act act, const void *bytes, size_t length)
{
    if (fd >= MOST_SOCKETS)
        return;
    if (act == CLIENT_CONNECTED) {
        clients[fd].number = ++client_count;
        clients[fd].port = recorder_client_port(fd);
    }
    if (clients[fd].number == 0)
        return;
    struct client_note *note = latest_note();
    if (!note || note->client != clients[fd].number || note->act != act || length == 0) {
        note = &notes[note_count++ % KEPT_ACTS];
        *note = (struct client_note){
            .client = clients[fd].number, .port = clients[fd].port, .act = act};
    }
    for (size_t i = 0; i < length && note->length + i < KEPT_BYTES; i++)
        note->bytes[note->length + i] = ((const uint8_t *)bytes)[i];
    note->length += length;
}

static const char *describe_act(const struct client_note *note)
{
    static const char *const plain[] = {[CLIENT_CONNECTED] = "connected",
                                        [CLIENT_RECEIVED] = "found the connection closed",
                                        [CLIENT_HALF_CLOSED] = "shut down its sending side",
                                        [CLIENT_RESET] = "reset the connection",
                                        [CLIENT_GAVE_UP] = "waited, and gave up"};
    if (note->length == 0)
        return plain[note->act];
    return scratch_printf(
        "%s %s byte%s %s", note->act == CLIENT_SENT ? "sent" : "received",
        evidence_number(note->length), note->length == 1 ? "" : "s",
        wire_show(note->bytes, note->length < KEPT_BYTES ? (size_t)note->length : KEPT_BYTES));
}

/* The server's descriptor for the client with this port, or -1. */
static int find_descriptor(const struct recording *recording, uint16_t port)
{
    for (size_t i = recording->count; i-- > 0;) {
        const struct call *call = &recording->calls[i];
        if (call->peer_port == port)
            return call->action == CALL_ACCEPT ? (int)call->result : call->fd;
    }
    return -1;
}

const char *story_of_clients(const struct recording *recording)
{
    const char *text = "";
    for (size_t i = note_count > KEPT_ACTS ? note_count - KEPT_ACTS : 0; i < note_count; i++) {
        const struct client_note *note = &notes[i % KEPT_ACTS];
        const int fd = find_descriptor(recording, note->port);
        text =
            scratch_printf("%s    client %u%s %s\n", text, note->client,
                           fd < 0 ? "" : scratch_printf(" (your fd %d)", fd), describe_act(note));
    }
    return text;
}

size_t story_climax(const struct diagnosis *diagnosis)
{
    const struct recording *recording = diagnosis->recording;
    if (diagnosis->index < recording->count)
        return diagnosis->index;
    const struct client_note *note = latest_note();
    for (size_t i = recording->count; note && i-- > 0;) {
        if (recording->calls[i].peer_port == note->port)
            return i;
    }
    return recording->count - 1;
}

/* A call bears on the climax if it is about the same connection, or the same thread made it and it
 * is about no other. */
static bool bears_on(const struct call *call, const struct call *climax)
{
    if (call->connection && climax->connection && climax->action != CALL_ACCEPT)
        return call->connection == climax->connection;
    return call->thread == climax->thread || call->kind == DESCRIPTOR_WAKE_UP ||
           call->action == CALL_SYNC;
}

const char *story_of_server(const struct diagnosis *diagnosis)
{
    const struct recording *recording = diagnosis->recording;
    if (recording->count == 0)
        return "";
    const struct call *climax = &recording->calls[story_climax(diagnosis)];
    const struct call *first = climax, *last = climax;
    for (int shown = 0; first > recording->calls && shown < CALLS_BEFORE;)
        shown += bears_on(--first, climax);
    for (int shown = 0; last + 1 < recording->calls + recording->count && shown < CALLS_AFTER;)
        shown += bears_on(++last, climax);

    bool several_threads = false;
    for (const struct call *call = first; call <= last; call++)
        several_threads |= bears_on(call, climax) && call->thread != climax->thread;
    const char *text = "", *previous = "";
    bool repeating = false;
    for (const struct call *call = first; call <= last; call++) {
        if (!bears_on(call, climax))
            continue;
        const char *line = scratch_printf(
            "  %c %s%s\n", call == climax && diagnosis->index != SIZE_MAX ? '>' : ' ',
            several_threads ? scratch_printf("thread %d: ", call->thread) : "",
            call_describe(call));
        const bool repeats = strcmp(line, previous) == 0;
        text = scratch_printf("%s%s", text,
                              !repeats    ? line
                              : repeating ? ""
                                          : "    (more of the same)\n");
        repeating = repeats;
        previous = line;
    }
    return text;
}
