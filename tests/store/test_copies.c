/* A message is one copy on disk, however many records are about it. */
#include "store/live_size.h"
#include "support/rig.h"

#include <criterion/criterion.h>

enum {
    PAYLOAD_BYTES = 100000,
    QUEUES = 50,
};

static struct message_content message;
static uint64_t stored_at;

static struct rig *with_queues(size_t payload_bytes)
{
    struct rig *rig = rig_open(disk_under(scratch_folder())->folder);
    message = (struct message_content){.topic = span_of("t"),
                                       .payload = {random_bytes(1, payload_bytes), payload_bytes},
                                       .qos = 1,
                                       .retain = true};
    for (uint64_t key = 1; key <= QUEUES; key++)
        rig_add_queue(rig, key);
    return rig;
}

/* In a record of its own, as when a client subscribes to a retained message. */
static void enqueue(struct rig *rig, uint64_t key, uint64_t moved_key)
{
    store_publish(rig->store, &(struct store_publish){.message = message,
                                                      .stored_at = &stored_at,
                                                      .entries = &(struct store_entry){.key = key},
                                                      .entry_count = 1,
                                                      .moved_key = moved_key});
}

static void reopen(struct rig *rig)
{
    rig_reopen(rig);
    stored_at = 0;
}

static void expect_copies_on_disk(struct rig *rig, size_t copies)
{
    reopen(rig);
    cr_assert_eq(files_total_bytes(rig->folder) / PAYLOAD_BYTES, copies);
    cr_assert_eq(rig->image->message_count, 1);
}

Test(copies, later_records_point_back_to_a_message_even_when_it_is_no_longer_retained)
{
    struct rig *rig = with_queues(PAYLOAD_BYTES);
    store_retain(rig->store, &message, &stored_at, STORE_URGENT);
    store_retain(rig->store, &(struct message_content){.topic = message.topic}, NULL, STORE_URGENT);
    for (uint64_t key = 1; key <= QUEUES; key++)
        enqueue(rig, key, 0);
    expect_copies_on_disk(rig, 1);
    const size_t index = rig->image->queues[QUEUES - 1].entries[0].message;
    cr_assert(span_equals(rig->image->messages[index].payload, message.payload));
    rig_close(rig);
}

Test(copies, a_retained_message_that_is_queued_in_a_later_log_is_one_again_after_a_compaction)
{
    struct rig *rig = with_queues(PAYLOAD_BYTES);
    store_retain(rig->store, &message, &stored_at, STORE_URGENT);
    for (uint64_t key = 1; key <= 6; key++) {
        if (key % 2 == 1)
            rig_compact(rig);
        enqueue(rig, key, 0);
    }
    expect_copies_on_disk(rig, 2);
    rig_compact(rig);
    expect_copies_on_disk(rig, 1);
    cr_assert_eq(rig->image->queues[5].entry_count, 1);
    rig_close(rig);
}

Test(copies, so_is_one_that_moves_from_a_group_to_a_member)
{
    struct rig *rig = with_queues(PAYLOAD_BYTES);
    enqueue(rig, 1, 0);
    enqueue(rig, 2, 0);
    reopen(rig);
    enqueue(rig, 3, 1);
    rig_compact(rig);
    expect_copies_on_disk(rig, 1);
    rig_close(rig);
}

Test(copies, a_message_is_live_while_any_record_that_points_to_it_is)
{
    struct rig *rig = with_queues(LIVE_SIZE_SLACK_BYTES * 3 / 2);
    enqueue(rig, 1, 0);
    enqueue(rig, 2, 1);
    reopen(rig);
    reopen(rig);
    cr_assert_str_eq(files_list(rig->folder)[0], FIRST_LOG);

    store_remove_entry(rig->store, 2, 0);
    for (struct deadline deadline = deadline_start(); store_stats(rig->store).compactions == 0;)
        deadline_pause(deadline, "a compaction");
    rig_close(rig);
}

Test(copies, a_salvage_skips_the_records_that_point_to_a_damaged_message)
{
    struct rig *rig = with_queues(PAYLOAD_BYTES);
    enqueue(rig, 1, 0);
    enqueue(rig, 2, 0);
    rig_enqueue(rig, 2, 1, span_of("sound"));
    rig_close(rig);
    files_flip_bit(rig->folder, FIRST_LOG, PAYLOAD_BYTES / 2);

    rig = rig_open_with(rig->folder, (struct store_options){.salvage = true});
    cr_assert(rig_logged("points to a message that is not in the file"));
    cr_assert_eq(rig->image->queues[1].entry_count, 1);
    rig_close(rig);
}

Test(copies, a_snapshot_with_more_entries_than_it_sorts_at_once_keeps_each_with_its_message)
{
    const uint64_t count = 6000;
    struct rig *rig = with_queues(1);
    struct store_entry entries[QUEUES];
    for (uint64_t number = 0; number < count; number++) {
        for (uint64_t i = 0; i < QUEUES; i++)
            entries[i] = (struct store_entry){.key = i + 1, .number = number};
        store_publish(rig->store, &(struct store_publish){.message.expires_at = number,
                                                          .entries = entries,
                                                          .entry_count = QUEUES});
    }
    cr_assert_eq(rig_backup(rig, scratch_folder()), 0); /* which also compacts */
    rig_reopen(rig);
    cr_assert_eq(rig->image->message_count, count);
    for (size_t i = 0; i < QUEUES; i++) {
        const struct flat_queue *queue = &rig->image->queues[i];
        cr_assert_eq(queue->entry_count, count);
        for (uint64_t number = 0; number < count; number++) {
            if (rig->image->messages[queue->entries[number].message].expires_at != number)
                cr_assert_fail("entry %zu holds another's message", (size_t)number);
        }
    }
    rig_close(rig);
}
