/* The store on a sound disk: what it keeps, when it syncs, and when it compacts. */
#include "base/account.h"
#include "store/checksum.h"
#include "store/live_size.h"
#include "support/model.h"
#include "support/rig.h"

#include <criterion/criterion.h>
#include <pthread.h>

enum {
    MEBIBYTE = 1 << 20,
};

static const struct store_options hourly = {.sync = STORE_SYNC_INTERVAL, .interval_ms = 3600000};

Test(log, the_checksum_is_crc32c)
{
    cr_assert_eq(checksum_add(0, span_of("123456789")), 0xe3069283);
    cr_assert_eq(checksum_add(checksum_add(0, span_of("1234")), span_of("56789")), 0xe3069283);
    for (uint32_t length = 0; length < 300; length++) {
        const struct span bytes = {random_bytes(length, length), length};
        cr_assert_eq(checksum_add_by_tables(length, bytes), checksum_add(length, bytes));
    }
}

Test(log, agrees_with_the_model_across_restarts_and_compactions)
{
    struct random random = random_seeded(1);
    struct model model = {0};
    struct rig *rig = rig_open(disk_under(scratch_folder())->folder);
    for (int round = 0; round < 120; round++) {
        for (size_t steps = random_below(&random, 80); steps > 0; steps--)
            model_step(&model, rig->store, &random);
        if (round % 12 == 11)
            rig_compact(rig);
        for (size_t steps = round % 24 == 11 ? 40 : 0; steps > 0; steps--)
            model_step(&model, rig->store, &random);
        rig_reopen(rig);
        model_forget_messages();
        const struct model found = model_of(rig->image);
        cr_assert(model_equals(&found, &model), "they differ after round %d", round);
        cr_assert_eq(store_stats(rig->store).disk_bytes, files_total_bytes(rig->folder));
    }
    cr_assert_eq(rig_close(rig), 0);
}

Test(log, a_message_in_many_queues_is_stored_once)
{
    struct rig *rig = rig_open(scratch_folder());
    struct store_entry entries[100];
    for (uint64_t i = 0; i < 100; i++) {
        rig_add_queue(rig, i + 1);
        entries[i] = (struct store_entry){.key = i + 1, .number = 1, .qos = 1};
    }
    store_publish(rig->store,
                  &(struct store_publish){.message.payload = {random_bytes(1, 9000), 9000},
                                          .entries = entries,
                                          .entry_count = 100});
    rig_compact(rig);
    rig_reopen(rig);
    cr_assert_eq(rig->image->message_count, 1);
    cr_assert_eq(rig->image->queues[99].entry_count, 1);
    cr_assert_lt(files_total_bytes(rig->folder), 2 * 9000);
    rig_close(rig);
}

Test(log, what_is_appended_during_a_sync_shares_the_next_one)
{
    struct disk *disk = disk_under(scratch_folder());
    struct rig *rig = rig_open(disk->folder);
    disk->holds_syncs = true;
    rig_add_queue(rig, 1);
    disk_await_held_sync(disk);
    for (uint64_t number = 0; number < 1000; number++)
        rig_enqueue(rig, 1, number, span_of("x"));
    cr_assert_eq(store_durable(rig->store), 0);

    disk->holds_syncs = false;
    cr_assert(rig_commit(rig));
    cr_assert_eq(store_stats(rig->store).syncs, 2);
    rig_close(rig);
}

Test(log, what_waits_for_the_disk_counts_against_the_memory_limit)
{
    struct disk *disk = disk_under(scratch_folder());
    struct rig *rig = rig_open(disk->folder);
    disk->holds_syncs = true;
    rig_enqueue(rig, 1, 1, (struct span){scratch_allocate(MEBIBYTE), MEBIBYTE});
    disk_await_held_sync(disk);
    cr_assert_eq(account_used(), store_appended(rig->store));

    disk->holds_syncs = false;
    cr_assert(rig_commit(rig));
    cr_assert_eq(account_used(), 0);
    rig_close(rig);
}

Test(log, the_interval_mode_acknowledges_what_is_written_and_syncs_at_close)
{
    struct random random = random_seeded(1);
    struct disk *disk = disk_under(scratch_folder());
    struct rig *rig = rig_open_with(disk->folder, hourly);
    rig_add_queue(rig, 1);
    rig_enqueue(rig, 1, 1, span_of("one"));
    cr_assert(rig_commit(rig));
    cr_assert_eq(store_stats(rig->store).syncs, 0);
    const size_t acknowledged_at = disk->event_count;
    rig_close(rig);

    rig = rig_open(disk_after_crash(disk, acknowledged_at, LOSE_NOTHING, &random));
    cr_assert_str_eq(rig_payloads(rig), "one ");
    rig_close(rig);
    rig = rig_open(disk_after_crash(disk, disk->event_count, LOSE_ALL, &random));
    cr_assert_str_eq(rig_payloads(rig), "one ");
    rig_close(rig);
}

Test(log, the_interval_mode_syncs_unasked_and_acknowledges_meanwhile)
{
    struct disk *disk = disk_under(scratch_folder());
    struct rig *rig = rig_open_with(
        disk->folder, (struct store_options){.sync = STORE_SYNC_INTERVAL, .interval_ms = 1});
    disk->holds_syncs = true;
    rig_add_queue(rig, 1);
    disk_await_held_sync(disk);
    rig_enqueue(rig, 1, 1, span_of("one"));
    cr_assert(rig_commit(rig));

    disk->holds_syncs = false;
    for (struct deadline deadline = deadline_start(); store_stats(rig->store).syncs < 2;)
        deadline_pause(deadline, "the sync of what was written during the first");
    rig_close(rig);
}

enum {
    THREADS = 4,
    APPENDS = 20000,
};

struct appender {
    struct rig *rig;
    uint64_t first;
    pthread_t thread;
};

static void *append_every_fourth(void *context)
{
    const struct appender *appender = context;
    for (uint64_t number = appender->first; number < APPENDS; number += THREADS)
        rig_enqueue(appender->rig, 1, number, (struct span){(uint8_t *)&number, sizeof number});
    return NULL;
}

Test(log, entries_from_several_threads_come_back_in_their_queues_order)
{
    struct rig *rig = rig_open(scratch_folder());
    rig_add_queue(rig, 1);
    struct appender appenders[THREADS];
    for (uint64_t i = 0; i < THREADS; i++) {
        appenders[i] = (struct appender){.rig = rig, .first = i};
        cr_assert_eq(pthread_create(&appenders[i].thread, NULL, append_every_fourth, &appenders[i]),
                     0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(appenders[i].thread, NULL);

    rig_reopen(rig);
    const struct flat_queue *queue = &rig->image->queues[0];
    cr_assert_eq(queue->entry_count, APPENDS);
    for (uint64_t i = 0; i < APPENDS; i++) {
        if (memcmp(rig->image->messages[queue->entries[i].message].payload.data, &i, sizeof i) != 0)
            cr_assert_fail("entry %zu holds another's message", (size_t)i);
    }
    rig_close(rig);
}

/* Fills queue 1 with 12 MiB, in messages of this size. */
static struct rig *with_queue(size_t size)
{
    struct rig *rig = rig_open(disk_under(scratch_folder())->folder);
    const struct span payload = {random_bytes(1, size), size};
    rig_add_queue(rig, 1);
    for (uint64_t number = 0; number < 12 * MEBIBYTE / size; number++)
        rig_enqueue(rig, 1, number, payload);
    cr_assert(rig_commit(rig));
    return rig;
}

static void expect_disk_to_shrink(struct rig *rig)
{
    for (struct deadline deadline = deadline_start();
         files_total_bytes(rig->folder) > LIVE_SIZE_SLACK_BYTES + MEBIBYTE;)
        deadline_pause(deadline, "the folder to shrink");
    cr_assert_eq(rig_close(rig), 0);
}

Test(compaction, leaves_a_growing_queue_alone)
{
    struct rig *rig = with_queue(100);
    rig_reopen(rig);
    cr_assert_eq(rig_close(rig), 0);
    cr_assert_str_eq(files_list(rig->folder)[0], FIRST_LOG);
}

Test(compaction, follows_a_queue_of_small_messages_as_it_drains)
{
    struct rig *rig = with_queue(100);
    for (uint64_t number = 0; number < 12 * MEBIBYTE / 100; number++)
        store_remove_entry(rig->store, 1, number);
    expect_disk_to_shrink(rig);
}

Test(compaction, follows_a_few_large_messages_that_drain_after_a_restart)
{
    struct rig *rig = with_queue(MEBIBYTE);
    rig_reopen(rig);
    for (uint64_t number = 0; number < 12; number++)
        store_remove_entry(rig->store, 1, number);
    expect_disk_to_shrink(rig);
}

Test(compaction, follows_one_record_that_ends_a_long_queue)
{
    struct rig *rig = with_queue(1000);
    store_end_queue(rig->store, 1);
    expect_disk_to_shrink(rig);
}

/* Every way to hold a message, and to let it go. */
static void hold(struct store *store, int way, const struct message_content *message)
{
    struct store_publish publish = {.message = *message, .delay_id = way == 0 ? 2 : 0};
    publish.entries = &(struct store_entry){.key = 1, .number = 5};
    publish.entry_count = way == 1;
    if (way <= 1)
        store_publish(store, &publish);
    else if (way <= 3)
        store_put_will(store, 3, message, 1);
    else if (way == 4)
        store_retain(store, message, NULL, STORE_URGENT);
    else
        store_subscribe(store, 1, &(struct store_subscription){.filter = message->payload});
}

static void let_go(struct store *store, int way, const struct message_content *message)
{
    const struct store_publish endings[] = {
        {.ends_delay_id = 2}, {.moved_key = 1, .moved_number = 5}, {.ends_will_key = 3}};
    if (way <= 2)
        store_publish(store, &endings[way]);
    else if (way == 3)
        store_put_will(store, 3, NULL, 0);
    else if (way == 4)
        store_retain(store, &(struct message_content){.topic = message->topic}, NULL, STORE_URGENT);
    else
        store_unsubscribe(store, 1, message->payload);
}

Test(compaction, waits_while_a_message_is_held_in_any_way_and_no_longer)
{
    const size_t size = 6 * MEBIBYTE;
    const struct message_content message = {.topic = span_of("t"),
                                            .payload = {scratch_allocate(size), size}};
    for (int way = 0; way < 6; way++) {
        struct rig *rig = rig_open(disk_under(scratch_folder())->folder);
        rig_add_queue(rig, 1);
        hold(rig->store, way, &message);
        cr_assert(rig_commit(rig));
        rig_reopen(rig);
        cr_assert_str_eq(files_list(rig->folder)[0], FIRST_LOG, "way %d", way);
        let_go(rig->store, way, &message);
        expect_disk_to_shrink(rig);
    }
}

Test(compaction, does_not_rewrite_a_large_queue_for_a_little_waste)
{
    struct rig *rig = with_queue(1000);
    const struct span payload = {random_bytes(1, 1000), 1000};
    rig_add_queue(rig, 2);
    for (uint64_t number = 0; number < 40 * MEBIBYTE / 1000; number++) {
        rig_enqueue(rig, 2, number, payload);
        store_remove_entry(rig->store, 2, number);
        if (number % 1000 == 0)
            cr_assert(rig_commit(rig));
    }
    cr_assert_eq(rig_close(rig), 0);

    /* Each needs the queue's size and the slack in waste: 40 MiB pay for two at most. */
    const char *oldest = files_list(rig->folder)[0];
    cr_assert(strcmp(oldest, "000000000001.snapshot") == 0 ||
                  strcmp(oldest, "000000000002.snapshot") == 0,
              "the oldest file is %s", oldest);
}
