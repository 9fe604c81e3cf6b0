/* Small steps that the tests of the real broker share. */
#include "support/broker.h"

#include "support/files.h"

#include <unistd.h>

struct process *broker_start(const char *folder, const char *const *flags)
{
    return stage_start(9, process_join_words(WORDS("--data-dir", folder, "--threads", "2"), flags));
}

struct process *broker_crash(struct process *broker, const char *folder, const char *const *flags)
{
    process_kill(broker);
    return broker_start(folder, flags);
}

struct peer *broker_visit(const struct process *broker)
{
    return peer_connect(broker->port, (struct wire_connect){0});
}

static struct peer *join(const struct process *broker, const char *id, bool present)
{
    const struct wire_connect connect = {
        .id = id, .keep_session = true, .properties = notation_properties(NEVER_EXPIRES)};
    struct peer *peer = peer_connect(broker->port, connect);
    if (peer->connack->session_present != present)
        harness_fail("the session of \"%s\" is %s", id, present ? "lost" : "still there");
    return peer;
}

struct peer *broker_enrol(const struct process *broker, const char *id)
{
    return join(broker, id, false);
}

struct peer *broker_resume(const struct process *broker, const char *id)
{
    return join(broker, id, true);
}

void broker_leave_subscriber(const struct process *broker, const char *id, const char *filter)
{
    struct peer *peer = broker_enrol(broker, id);
    peer_subscribe(peer, filter, 2);
    peer_disconnect(peer);
}

void broker_leave_will(const struct process *broker, const char *id, const char *topic,
                       unsigned seconds)
{
    const struct wire_connect connect = {
        .id = id,
        .keep_session = true,
        .properties = notation_properties(NEVER_EXPIRES),
        .will = {.topic = topic,
                 .payload = "gone",
                 .qos = 2,
                 .properties = notation_properties(scratch_printf("will-delay=%u", seconds))},
    };
    peer_hang_up(peer_connect(broker->port, connect));
}

/* The log is one sequence, so an acknowledged record vouches for all before it. */
void broker_flush(const struct process *broker)
{
    struct peer *peer = broker_visit(broker);
    struct wire_message mark = {.topic = "flushed", .payload = "x", .qos = 1, .retain = true};
    peer_publish_message(peer, mark);
    peer_disconnect(peer);
}

void broker_compact(const struct process *broker, const char *folder)
{
    const size_t size = 6 << 20;
    struct wire_message waste = {.topic = "waste", .qos = 1, .retain = true};
    struct wire_message filled = waste;
    filled.payload = scratch_allocate(size);
    filled.length = size;

    struct peer *peer = broker_visit(broker);
    peer_publish_message(peer, filled);
    peer_publish_message(peer, waste);
    peer_disconnect(peer);
    const char *first_log = scratch_printf("%s/%s", folder, FIRST_LOG);
    for (struct deadline deadline = deadline_start(); access(first_log, F_OK) == 0;)
        deadline_pause(deadline, "a compaction");
}
