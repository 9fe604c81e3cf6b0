/* Back-pressure among clients that publish to each other, where it could become a deadlock. */
#include "pressure.h"

enum {
    FILLING_MESSAGES = QUEUE_MESSAGES * 3 / 2,
    JAMMING_MESSAGES = QUEUE_MESSAGES * 6,
};

/* Each subscribes to the one before it, so a ring of one is subscribed to itself. */
static void form_ring(struct load_client *ring, size_t count, size_t total, size_t window)
{
    for (size_t i = 0; i < count; i++) {
        struct peer *peer = resume(numbered("member", i));
        peer_subscribe(peer, numbered("ring/", (i + count - 1) % count), 1);
        ring[i] = publisher(peer, numbered("ring/", i), total, window);
    }
}

/* What it has in flight fits the parked bytes, so the broker keeps reading its acknowledgements. */
static void run_moving_ring(size_t count)
{
    while (at_levels_4_5(WORDS("--max-queue-bytes", "32768", "--max-parked-bytes", "1048576",
                               "--stall-seconds", "120"))) {
        struct load_client ring[3];
        form_ring(ring, count, 3000, 300);
        for (size_t i = 0; i < count; i++)
            ring[i].expected = 3000;
        load_driver_run(ring, count);
    }
}

Test(pressure, a_client_subscribed_to_itself_loses_nothing)
{
    run_moving_ring(1);
}

Test(pressure, a_ring_of_three_loses_nothing)
{
    run_moving_ring(3);
}

/* Has each member fill the next one's queue, and then send more than can be parked. Only then do
 * they acknowledge anything, and the broker never reads that far. */
static void jam(struct load_client *ring, size_t count)
{
    for (size_t i = 0; i < count; i++)
        ring[i].resumes_at_ms = INT64_MAX;
    load_driver_step(ring, count);
    for (size_t i = 0; i < count; i++) {
        load_driver_await_read(&ring[i]);
        ring[i].total = JAMMING_MESSAGES;
        ring[i].resumes_at_ms = 0;
        ring[i].may_be_closed = true;
    }
}

static void run_stuck_ring(size_t count)
{
    while (on_four_loops(WORDS(SMALL_QUEUES, "--stall-seconds", "2"))) {
        struct load_client ring[3];
        form_ring(ring, count, FILLING_MESSAGES, JAMMING_MESSAGES);
        jam(ring, count);
        load_driver_run(ring, count);

        size_t closed = 0;
        for (size_t i = 0; i < count; i++) {
            if (!ring[i].peer->closed)
                continue;
            closed++;
            cr_assert(ring[i].disconnect_reason == 0x97 && ring[i].acknowledged < JAMMING_MESSAGES);

            struct load_client *next = &ring[(i + 1) % count];
            if (count == 1)
                next->peer = resume(next->peer->name);
            next->total = next->sent = next->acknowledged;
            next->expected = ring[i].acknowledged;
            load_driver_run(next, 1);
        }
        if (closed != 1)
            harness_fail("%zu publishers were closed", closed);
    }
}

Test(pressure, a_stuck_client_subscribed_to_itself_is_closed_unacknowledged)
{
    run_stuck_ring(1);
}

Test(pressure, a_stuck_ring_of_three_loses_one_publisher)
{
    run_stuck_ring(3);
}
