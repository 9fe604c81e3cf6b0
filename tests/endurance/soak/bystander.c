/* A well-behaved client with a short keep-alive. Whatever the others do, the broker must keep
 * answering it, and may close it only by ending. It sends on time without waiting for answers, so
 * its pings pile up in the socket while the broker is paused. */
#include "soak/world.h"

enum {
    KEEP_ALIVE_SECONDS = 2,
    BEAT_MS = 100,
};

struct visit {
    struct peer *peer;
    size_t unanswered;
    int64_t sent_at;       /* of the latest beat */
    int64_t waiting_since; /* of the first beat or answer since which something is owed */
    struct deadline patience;
    unsigned pauses; /* the world's, at that time */
    bool was_late;   /* this process was itself held up for longer than its keep-alive */
};

static void start_waiting(struct visit *visit)
{
    visit->waiting_since = deadline_now_ms();
    visit->patience = deadline_start();
    visit->pauses = world->pauses;
}

static void beat(struct visit *visit)
{
    if (visit->unanswered == 0)
        start_waiting(visit);
    peer_send(visit->peer, "c0");
    peer_send_publish(visit->peer, (struct wire_message){.topic = "bystander", .qos = 1});
    visit->unanswered += 2;
    visit->sent_at = deadline_now_ms();
}

static void take_answer(struct visit *visit, const struct received *answer)
{
    if (answer->type == WIRE_DISCONNECT)
        return;
    if (answer->code >= WIRE_FIRST_FAILURE_CODE && answer->type == WIRE_PUBACK &&
        !(answer->code == QUOTA_EXCEEDED && world->may_fill_memory))
        harness_fail("the bystander was refused with code %02x", answer->code);
    const int64_t waited = deadline_now_ms() - visit->waiting_since;
    if (visit->pauses == world->pauses && visit->pauses % 2 == 0 && waited > world->longest_wait_ms)
        world->longest_wait_ms = waited;
    visit->unanswered--;
    start_waiting(visit);
}

/* Returns when the round or the connection is over. */
static void stay(struct visit *visit)
{
    while (!visit->peer->closed && !(world->is_calm && visit->unanswered == 0)) {
        visit->was_late |= deadline_now_ms() - visit->sent_at > KEEP_ALIVE_SECONDS * INT64_C(1000);
        if (deadline_now_ms() - visit->sent_at >= BEAT_MS && !world->is_calm)
            beat(visit);
        peer_exchange(visit->peer, BEAT_MS / 4);
        while (visit->peer->replies.count > 0)
            take_answer(visit, peer_try_reply(visit->peer));
        if (visit->unanswered > 0 && deadline_left_ms(visit->patience) == 0)
            harness_fail("the bystander gets no answer");
    }
}

/* Its session is stored, so that it is let in again even when the memory is full. */
static struct wire_connect identity(void)
{
    return (struct wire_connect){.id = "bystander",
                                 .keep_session = true,
                                 .keep_alive = KEEP_ALIVE_SECONDS,
                                 .properties = notation_properties("session-expiry=3600")};
}

void bystander_run(struct random *random)
{
    (void)random;
    peer_disconnect(peer_connect(world->port, identity()));
    world->ready++;
    while (!world->is_calm) {
        const unsigned restarts = world->restarts;
        const int fd = restarts % 2 == 0 ? tcp_try_connect("127.0.0.1", world->port) : -1;
        if (fd < 0) {
            deadline_sleep_ms(BEAT_MS);
            continue;
        }
        struct visit visit = {
            .peer = peer_on(fd, WIRE_MQTT_5), .unanswered = 1, .sent_at = deadline_now_ms()};
        peer_send_connect(visit.peer, identity());
        start_waiting(&visit);
        stay(&visit);
        if (visit.peer->closed && restarts == world->restarts && !visit.was_late && !world->is_calm)
            harness_fail("the bystander was closed");
        peer_drop(visit.peer);
    }
}
