/* What the real broker holds after a restart, and how much memory that takes. */
#include "harness/fake_clock.h"
#include "harness/usage.h"
#include "support/broker.h"
#include "support/rig.h"

#include <criterion/criterion.h>

enum {
    KIBIBYTE = 1 << 10,
    MEBIBYTE = 1 << 20,
    HOUR_MS = 3600 * 1000,
    QUOTA_EXCEEDED = 0x97,
};

static const char *const small_limit[] = {"--max-memory", "4M", NULL};

static struct wire_message large_message(const char *topic, size_t size)
{
    return (struct wire_message){topic, scratch_allocate(size), size, .qos = 1};
}

static void expect_room(const struct process *broker)
{
    cr_assert_eq(process_count_log(broker, "more than --max-memory"), 0);
    broker_flush(broker);
}

Test(restart, a_retained_message_that_many_sessions_have_queued_is_one_copy)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, small_limit);
    struct wire_message firmware = large_message("firmware", 200 * KIBIBYTE);
    firmware.retain = true;
    peer_publish_message(broker_visit(broker), firmware);
    for (int i = 0; i < 30; i++) {
        struct peer *device = broker_enrol(broker, scratch_printf("%d", i));
        peer_subscribe(device, "firmware", 1);
        peer_receive(device);
        peer_drop(device);
    }
    process_stop(broker);
    cr_assert_lt(files_total_bytes(folder), 2 * firmware.length);

    broker = broker_start(folder, small_limit);
    expect_room(broker);
    const struct received *again = peer_receive(broker_resume(broker, "29"));
    cr_assert(again->dup && again->length == firmware.length);
    process_stop(broker);
}

Test(restart, a_folder_over_the_limit_opens_whole_and_takes_new_data_once_it_has_drained)
{
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    broker_leave_subscriber(broker, "reader", "t");
    broker_leave_subscriber(broker, "writer", "unused");
    struct peer *sender = broker_visit(broker);
    for (int i = 0; i < 6; i++)
        peer_publish_message(sender, large_message("t", MEBIBYTE));

    broker = broker_crash(broker, folder, small_limit);
    process_await_log(broker, "more than --max-memory");
    sender = broker_resume(broker, "writer");
    cr_assert_eq(peer_try_publish(sender, large_message("t", 1)), QUOTA_EXCEEDED);

    struct peer *reader = broker_resume(broker, "reader");
    for (int i = 0; i < 6; i++)
        cr_assert_eq(peer_acknowledge(reader, peer_receive(reader))->length, MEBIBYTE);
    peer_expect_quiet(reader);
    peer_publish(sender, "t", "new", 1);
    peer_take(reader, "t", "new");
    process_stop(broker);
}

Test(restart, what_has_expired_takes_no_memory_and_leaves_the_disk)
{
    fake_clock_start(FAKE_CLOCK_RUNNING);
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    broker_leave_subscriber(broker, "patient", "queued");
    broker_leave_subscriber(broker, "worker", "$share/crew/jobs");
    const struct wire_connect brief = {.id = "brief",
                                       .keep_session = true,
                                       .properties = notation_properties("session-expiry=60")};
    struct peer *peer = peer_connect(broker->port, brief);
    peer_subscribe(peer, "lasting", 1);
    peer_disconnect(peer);

    static const char *const topics[] = {"lasting", "queued", "jobs", "retained"};
    for (size_t i = 0; i < 4; i++) {
        struct wire_message message = large_message(topics[i], 5 * MEBIBYTE);
        message.properties = notation_properties(i > 0 ? "message-expiry=60" : "");
        message.retain = i == 3;
        peer_publish_message(broker_visit(broker), message);
    }
    process_kill(broker);
    fake_clock_advance(HOUR_MS);

    broker = broker_start(folder, small_limit);
    expect_room(broker);
    for (struct deadline deadline = deadline_start(); files_total_bytes(folder) > MEBIBYTE;)
        deadline_pause(deadline, "the folder to shrink");
    process_stop(broker);
}

/* The first message's expiry starts a sweep, which then rests while the second one expires. */
static void let_one_expire_unswept(struct peer *peer, const char *payload)
{
    for (int i = 0; i < 2; i++) {
        peer_publish_message(
            peer, (struct wire_message){scratch_printf("%d", i), payload, .qos = 1, .retain = true,
                                        .properties = notation_properties("message-expiry=1")});
        fake_clock_advance(600);
    }
    fake_clock_advance(600);
}

static size_t count_retained_after_stop(struct process *broker, const char *folder)
{
    fake_clock_advance(1000);
    process_stop(broker);
    struct rig *rig = rig_open(folder);
    const size_t count = rig->image->retained_count;
    rig_close(rig);
    return count;
}

Test(restart, finds_no_retained_message_that_a_subscriber_saw_expire)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, WORDS("--threads", "1"));
    struct peer *peer = broker_visit(broker);
    let_one_expire_unswept(peer, "x");
    peer_subscribe(peer, "#", 0);
    peer_expect_quiet(peer);
    cr_assert_eq(count_retained_after_stop(broker, folder), 0);
}

Test(restart, finds_no_expired_retained_message_that_made_room_for_another)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const char *folder = scratch_folder();
    struct process *broker =
        broker_start(folder, WORDS("--threads", "1", "--max-retained-bytes", "3000"));
    struct peer *peer = broker_visit(broker);
    let_one_expire_unswept(peer, scratch_printf("%1000s", ""));
    peer_publish_message(
        peer, (struct wire_message){"new", scratch_printf("%2000s", ""), .qos = 1, .retain = true});
    cr_assert_eq(count_retained_after_stop(broker, folder), 1);
}

Test(restart, a_message_that_was_sent_is_sent_again_even_if_it_has_expired)
{
    fake_clock_start(FAKE_CLOCK_RUNNING);
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    struct peer *reader = broker_enrol(broker, "reader");
    peer_subscribe(reader, "t", 2);
    struct wire_message message = {"t", "once", .qos = 2,
                                   .properties = notation_properties("message-expiry=60")};
    peer_publish_message(broker_visit(broker), message);
    const uint16_t id = peer_expect(reader, "t", "once")->id;
    process_kill(broker);
    fake_clock_advance(HOUR_MS);

    broker = broker_start(folder, NULL);
    const struct received *again = peer_expect(broker_resume(broker, "reader"), "t", "once");
    cr_assert(again->dup && again->id == id);
    process_stop(broker);
}

Test(restart, the_folder_tells_when_each_client_was_last_seen)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const char *folder = scratch_folder();
    struct process *broker = broker_start(folder, NULL);
    broker_leave_subscriber(broker, "left", "t");
    const uint64_t left_at = (uint64_t)fake_clock_wall_ms();
    broker_enrol(broker, "stayed");
    fake_clock_advance(HOUR_MS);
    broker_flush(broker);
    process_kill(broker);

    struct rig *rig = rig_open(folder);
    for (int compacted = 0; compacted < 2; compacted++) {
        /* The broker's clock and the test's round to milliseconds apart from each other. */
        cr_assert_leq(image_queue(rig->image->source, 0).last_seen - (left_at - 1), 2);
        cr_assert_leq(image_queue(rig->image->source, 1).last_seen - (left_at + HOUR_MS - 1), 2);
        rig_compact(rig);
        rig_reopen(rig);
    }
    rig_close(rig);
}

/* Small messages in many queues are the hardest case: the entries are then nearly all the state. */
Test(restart, and_a_compaction_need_little_memory_beside_the_state_itself)
{
    enum {
        QUEUES = 1024,
        MESSAGES = 1024,
        STATE_KIB = QUEUES * MESSAGES * 32 / KIBIBYTE, /* the broker has 32 bytes for an entry */
    };
    struct rig *rig = rig_open(scratch_folder());
    struct store_entry *entries = scratch_allocate(QUEUES * sizeof *entries);
    for (uint64_t key = 1; key <= QUEUES; key++)
        store_put_queue(rig->store,
                        &(struct store_queue){.key = key,
                                              .name = span_of(scratch_printf("%u", (unsigned)key)),
                                              .expiry_seconds = UINT32_MAX});
    for (uint64_t number = 0; number < MESSAGES; number++) {
        for (uint64_t i = 0; i < QUEUES; i++)
            entries[i] = (struct store_entry){.key = i + 1, .number = number, .qos = 1};
        store_publish(rig->store, &(struct store_publish){.message.topic = span_of("t"),
                                                          .entries = entries,
                                                          .entry_count = QUEUES});
    }
    rig_close(rig);

    struct process *broker = broker_start(rig->folder, NULL);
    struct peer *peer = broker_visit(broker);
    struct wire_message waste = large_message("waste", 500 * KIBIBYTE);
    waste.retain = true;
    size_t most_mapped = 0;
    for (struct deadline deadline = deadline_start();
         strcmp(files_list(rig->folder)[0], FIRST_LOG) == 0;) {
        const size_t on_disk = files_total_bytes(rig->folder);
        if (files_list(rig->folder)[1] == NULL) {
            peer_publish_message(peer, waste);
            most_mapped = on_disk;
            deadline = deadline_start();
        } else {
            deadline_pause(deadline, "the compaction");
        }
    }
    /* The peak includes the mapped files, which the kernel can take back. The rest is ours. */
    const long peak_kib = usage_status(broker, "VmHWM") - (long)(most_mapped / KIBIBYTE);
    if (!stage_is_sanitized())
        cr_assert_lt(peak_kib, STATE_KIB * 3 / 2 + 16 * KIBIBYTE, "it took %ld KiB", peak_kib);
    process_stop(broker);
}
