/* Work queues: $share/GROUP/FILTER. */
#include "load_driver.h"

static const char queue[] = "$share/workers/jobs/#";

static struct peer *worker(struct peer *peer, uint8_t qos)
{
    peer_subscribe(peer, queue, qos);
    return peer;
}

/* Waits for a message to any of them, and returns whose it is. */
static size_t await_any(struct peer *const *peers, size_t count)
{
    for (struct deadline deadline = deadline_start();; deadline_pause(deadline, "a job")) {
        for (size_t i = 0; i < count; i++) {
            peer_exchange(peers[i], 0);
            if (peers[i]->messages.count > 0)
                return i;
        }
    }
}

static void post_jobs(size_t count, uint8_t qos)
{
    struct peer *boss = join("boss");
    for (size_t i = 0; i < count; i++)
        peer_publish(boss, "jobs/a", numbered("", i), qos);
}

static void take_jobs(struct peer *peer, size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        peer_take(peer, "jobs/a", numbered("", i));
}

Test(shared, members_of_every_version_take_turns)
{
    while (at_level_5(NULL)) {
        struct peer *members[CROWD];
        struct peer *bosses[3] = {join("boss0"), join("boss1"), join("boss2")};
        for (size_t i = 0; i < CROWD; i++) {
            struct wire_connect connect = {.id = numbered("member", i),
                                           .level = WIRE_MQTT_31 + i % 3};
            members[i] = worker(join_with(connect), 2);
        }
        size_t taken[CROWD] = {0};
        for (size_t job = 0; job < 3 * CROWD; job++) {
            peer_publish(bosses[job % 3], "jobs/a", numbered("", job), (uint8_t)(job / CROWD));
            size_t i = await_any(members, CROWD);
            cr_assert_eq(peer_take(members[i], "jobs/a", numbered("", job))->qos, job / CROWD);
            cr_assert_eq(taken[i]++, job / CROWD);
        }
        for (size_t i = 0; i < CROWD; i++)
            peer_expect_quiet(members[i]);
    }
}

Test(shared, each_group_and_each_plain_subscription_gets_its_own_copy)
{
    while (at_each_level(NULL)) {
        struct peer *same_name = subscriber("same", "$share/workers/jobs/+", 1);
        struct peer *other_name = subscriber("other", "$share/others/jobs/#", 1);
        struct peer *both = worker(subscriber("both", "jobs/a", 1), 1);
        post_jobs(1, 1);
        take_jobs(same_name, 0, 1);
        take_jobs(other_name, 0, 1);
        take_jobs(both, 0, 1);
        take_jobs(both, 0, 1);
        peer_expect_quiet(both);
    }
}

Test(shared, a_member_gets_its_granted_qos_its_identifier_and_nothing_retained)
{
    while (at_level_5(NULL)) {
        struct peer *member = join("member");
        publish_retained(member, "jobs/old", "stale");
        for (uint8_t qos = 0; qos <= 2; qos++) {
            peer_try_subscribe(member, queue, qos, numbered("subscription-id=", qos + 1U));
            post_jobs(1, 2);
            const struct received *job = peer_take(member, "jobs/a", "0");
            cr_assert_eq(job->qos, qos);
            expect_properties(job, numbered("subscription-id=", qos + 1U));
        }
    }
}

Test(shared, a_wildcard_after_the_group_name_misses_dollar_topics)
{
    while (at_level_5(NULL)) {
        struct peer *member = subscriber("member", "$share/all/#", 1);
        peer_publish(member, "$app/a", "unheard", 1);
        peer_publish(member, "a", "hello", 1);
        peer_take(member, "a", "hello");
    }
}

Test(shared, a_malformed_share_is_refused)
{
    const char *const filters[] = {"$share//a", "$share/g", "$share/g/", "$share/+/a"};
    while (at_level_5(NULL)) {
        struct peer *member = join("member");
        for (size_t i = 0; i < sizeof filters / sizeof filters[0]; i++)
            cr_assert_eq(peer_try_subscribe(member, filters[i], 0, NULL), 0x8f, "%s", filters[i]);
        peer_send(member, "82 00 01 [] <$share/g/a> 04");
        peer_expect_closed(member, 0x82);
    }
}

Test(shared, offline_and_departed_members_are_passed_over)
{
    while (at_each_level(NULL)) {
        subscribe_and_leave("offline", queue, 1);
        struct peer *departed = worker(worker(join("departed"), 1), 1);
        cr_assert_eq(peer_unsubscribe(departed, queue), 0);
        struct peer *present = worker(join("present"), 1);
        post_jobs(10, 1);
        take_jobs(present, 0, 10);
        peer_expect_quiet(departed);
        peer_expect_quiet(resume("offline"));
    }
}

static void expect_holding(struct peer *member, size_t count)
{
    for (size_t i = 0; i < count; i++)
        peer_expect(member, "jobs/a", numbered("", i));
    peer_expect_quiet(member);
}

Test(shared, a_member_without_room_is_passed_over)
{
    while (at_each_level(NULL)) {
        size_t room = level == WIRE_MQTT_5 ? 3 : 64;
        struct peer *busy = worker(join_asking("busy", "receive-maximum=3"), 1);
        post_jobs(200, 1);
        expect_holding(busy, room);
        take_jobs(worker(join("idle"), 1), room, 200);
        peer_expect_quiet(busy);
    }
}

Test(shared, jobs_wait_while_every_member_is_offline)
{
    while (at_each_level(NULL)) {
        subscribe_and_leave("member", queue, 1);
        post_jobs(100, 1);
        take_jobs(resume("member"), 0, 100);
    }
}

Test(shared, a_group_ends_with_its_last_member)
{
    while (at_each_level(NULL)) {
        struct peer *member = worker(join("member"), 1);
        peer_unsubscribe(member, queue);
        post_jobs(3, 1);
        peer_publish(worker(member, 1), "jobs/b", "fresh", 1);
        peer_take(member, "jobs/b", "fresh");
    }
}

/* Returns the bits of the jobs that came, since work that is handed on has no order. */
static unsigned take_any_jobs(struct peer *member, size_t count)
{
    unsigned jobs = 0;
    while (count-- > 0)
        jobs |= 1U << (peer_acknowledge(member, peer_receive(member))->payload[0] - '0');
    peer_expect_quiet(member);
    return jobs;
}

Test(shared, a_leaving_members_unacknowledged_qos_1_jobs_go_to_another)
{
    while (at_each_level(NULL)) {
        for (size_t i = 0; i < 2; i++) {
            struct peer *leaving = worker(i == 0 ? join("leaving") : resume("leaving"), 1);
            post_jobs(5, 1);
            take_jobs(leaving, 0, 2);
            for (size_t n = 2; n < 5; n++)
                peer_receive(leaving);
            struct peer *staying = worker(join("staying"), 1);
            peer_hang_up(leaving);
            cr_assert_eq(take_any_jobs(staying, 3), 1 << 2 | 1 << 3 | 1 << 4);
            peer_disconnect(staying);
        }
        peer_expect_quiet(resume("leaving"));
    }
}

Test(shared, a_qos_2_job_stays_with_its_member_even_if_that_session_ends)
{
    while (at_each_level(NULL)) {
        struct peer *first = worker(resume("first"), 2);
        post_jobs(2, 2);
        expect_holding(first, 2);
        struct peer *second = worker(join("second"), 2);
        peer_hang_up(first);

        first = resume("first");
        cr_assert(peer_take(first, "jobs/a", "0")->dup);
        peer_expect(first, "jobs/a", "1");
        peer_publish(join("first"), "jobs/b", "fresh", 2);
        peer_take(second, "jobs/b", "fresh");
        peer_expect_quiet(second);
    }
}

Test(shared, a_job_that_a_member_refuses_goes_to_nobody_else)
{
    while (at_level_5(NULL)) {
        struct peer *first = worker(join("first"), 2);
        peer_publish(first, "jobs/a", "one", 1);
        peer_publish(first, "jobs/a", "two", 2);
        uint16_t one = peer_expect(first, "jobs/a", "one")->id;
        uint16_t two = peer_expect(first, "jobs/a", "two")->id;
        struct peer *second = worker(join("second"), 2);
        peer_send_ack(first, WIRE_PUBACK, one, 0x80);
        peer_send_ack(first, WIRE_PUBREC, two, 0x80);
        peer_disconnect(first);

        peer_publish(join("first"), "jobs/b", "fresh", 1);
        peer_take(second, "jobs/b", "fresh");
        peer_expect_quiet(second);
    }
}

static bool is_accepted(struct peer *boss, const char *job)
{
    peer_send_publish(boss, (struct wire_message){.topic = "jobs/a", .payload = job, .qos = 1});
    const struct received *reply = peer_try_reply(boss);
    if (reply && reply->code == 0)
        return true;
    cr_assert(level == WIRE_MQTT_5 ? reply && reply->type == WIRE_PUBACK && reply->code == 0x97
                                   : !reply);
    return false;
}

/* Returns how many were accepted before the first refusal. */
static size_t post_until_refused(struct peer *boss, const char *padding)
{
    for (size_t accepted = 0; accepted < 1000; accepted++) {
        if (!is_accepted(boss, numbered(padding, accepted)))
            return accepted;
    }
    harness_fail("the queue never filled");
}

static void expect_to_hold_just(size_t accepted, const char *padding)
{
    struct peer *member = resume("member");
    for (size_t i = 0; i < accepted; i++)
        peer_take(member, "jobs/a", numbered(padding, i));
    /* The member's acknowledgements may still be on their way to the group's loop. */
    for (struct deadline deadline = deadline_start(); !is_accepted(join("boss"), "next");)
        deadline_pause(deadline, "room in the queue");
    peer_take(member, "jobs/a", "next");
}

Test(shared, a_full_queue_refuses_the_publish_and_loses_nothing)
{
    const char *padding = repeated("x", 1000);
    while (at_each_level(WORDS("--max-queue-bytes", "65536"))) {
        subscribe_and_leave("member", queue, 1);
        size_t accepted = post_until_refused(join("boss"), padding);
        cr_assert(accepted >= 50 && accepted <= 66, "%zu", accepted);
        expect_to_hold_just(accepted, padding);
    }
}

Test(shared, a_full_queue_grows_by_no_delayed_message_and_no_will)
{
    const char *padding = repeated("x", 1000);
    while (at_level_5(WORDS("--max-queue-bytes", "65536"))) {
        subscribe_and_leave("member", queue, 1);
        struct peer *boss = join("boss");
        size_t accepted = post_until_refused(boss, padding);
        struct wire_message late = {.topic = "$delayed/0/jobs/a", .payload = "late", .qos = 1};
        cr_assert_eq(peer_try_publish(boss, late), 0x97);

        struct peer *watcher = subscriber("watcher", "jobs/a", 1);
        peer_drop(join_with((struct wire_connect){.will = {"jobs/a", "gone", .qos = 1}}));
        peer_take(watcher, "jobs/a", "gone");
        process_await_log(broker, "group \"$share/workers/jobs/#\": 1 messages dropped");
        expect_to_hold_just(accepted, padding);
    }
}

Test(shared, a_queue_of_the_brokers_own_events_stops_at_its_limit)
{
    while (on_four_loops(WORDS("--max-queue-bytes", "2048"))) {
        subscribe_and_leave("member", "$share/audit/$SYS/clients/#", 1);
        for (size_t i = 0; i < 50; i++)
            peer_disconnect(join("sensor"));
        process_await_log(broker, "64 messages dropped so far");
    }
}

Test(shared, no_job_is_lost_while_members_come_and_go)
{
    enum {
        JOBS = 3000,
        MEMBERS = 6
    };
    while (at_levels_4_5(NULL)) {
        struct peer *members[MEMBERS];
        for (size_t i = 0; i < MEMBERS; i++)
            members[i] = worker(resume(numbered("member", i)), 1);
        struct load_client boss = {
            .peer = join("boss"), .topic = "jobs/a", .qos = 1, .total = JOBS};
        load_driver_run(&boss, 1);

        bool done[JOBS] = {0};
        struct random random = random_seeded(2);
        for (size_t left = JOBS; left > 0;) {
            size_t i = await_any(members, MEMBERS);
            size_t job = load_driver_serial(peer_acknowledge(members[i], peer_receive(members[i])));
            cr_assert(job < JOBS && !done[job], "job %zu came again after its PUBACK", job);
            done[job] = true;
            left--;
            if (random_below(&random, 100) > 0)
                continue;
            peer_hang_up(members[i]);
            members[i] = worker((random_below(&random, 2) ? resume : join)(members[i]->name), 1);
        }
    }
}
