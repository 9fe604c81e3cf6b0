/* When the store syncs, and the zeros that it writes ahead to make a sync cheaper. */
#include "store/log_file.h"
#include "support/rig.h"

#include <criterion/criterion.h>

enum {
    LONG_LOG_BYTES = 100000,
};

static void await_records(const struct rig *rig, uint64_t count)
{
    for (struct deadline deadline = deadline_start(); store_stats(rig->store).records < count;)
        deadline_pause(deadline, "the records to be written");
}

static void retain_lazily(struct rig *rig, const char *topic)
{
    const struct message_content message = {.topic = span_of(topic), .payload = span_of("x")};
    store_retain(rig->store, &message, NULL, STORE_LAZY);
}

static size_t count_retained_after(const struct disk *disk, enum disk_loss loss)
{
    struct random random = random_seeded(1);
    struct rig *rig = rig_open(disk_after_crash(disk, disk->event_count, loss, &random));
    const size_t count = rig->image->retained_count;
    rig_close(rig);
    return count;
}

Test(lazy, records_are_written_at_once_and_synced_together_later)
{
    struct disk *disk = disk_under(scratch_folder());
    struct rig *rig = rig_open(disk->folder);
    const int64_t start = deadline_now_ms();
    for (unsigned i = 1; i <= 20; i++) {
        retain_lazily(rig, scratch_printf("%u", i));
        await_records(rig, i);
    }
    cr_assert_eq(count_retained_after(disk, LOSE_NOTHING), 20);

    for (struct deadline deadline = deadline_start(); rig->announced < store_appended(rig->store);)
        deadline_pause(deadline, "a sync that nobody asked for");
    const uint64_t periods = (uint64_t)(deadline_now_ms() - start) / STORE_LAZY_SYNC_MS;
    cr_assert_leq(store_stats(rig->store).syncs, periods);
    cr_assert_eq(count_retained_after(disk, LOSE_ALL), 20);
    rig_close(rig);
}

Test(lazy, a_record_is_not_called_durable_before_its_sync_which_an_urgent_one_brings)
{
    struct disk *disk = disk_under(scratch_folder());
    struct rig *rig = rig_open(disk->folder);
    disk->holds_syncs = true;
    retain_lazily(rig, "t");
    rig_add_queue(rig, 1);
    disk_await_held_sync(disk);
    cr_assert_eq(store_durable(rig->store), 0);

    disk->holds_syncs = false;
    await_records(rig, 2);
    cr_assert_eq(store_durable(rig->store), store_appended(rig->store));
    cr_assert_eq(count_retained_after(disk, LOSE_ALL), 1);
    rig_close(rig);
}

/* Returns with the records' end in *end. A short log gets no zeros, so this one is made long. */
static struct rig *with_zeros_ahead(const char *folder, size_t *end)
{
    struct rig *rig = rig_open(folder);
    rig_add_queue(rig, 1);
    rig_enqueue(rig, 2, 0, (struct span){random_bytes(1, LONG_LOG_BYTES), LONG_LOG_BYTES});
    cr_assert(rig_commit(rig));
    *end = LOG_HEADER_BYTES + rig_enqueue(rig, 1, 1, span_of("one"));
    cr_assert(rig_commit(rig));
    cr_assert_gt(files_total_bytes(folder), *end);
    return rig;
}

Test(zeros, keep_the_file_from_growing_at_each_commit_and_go_at_the_close)
{
    size_t end;
    struct rig *rig = with_zeros_ahead(scratch_folder(), &end);
    const size_t length = files_total_bytes(rig->folder);
    end = LOG_HEADER_BYTES + rig_enqueue(rig, 1, 2, span_of("two"));
    cr_assert(rig_commit(rig));
    cr_assert_eq(files_total_bytes(rig->folder), length);
    rig_close(rig);
    cr_assert_eq(files_total_bytes(rig->folder), end);
}

Test(zeros, are_no_torn_tail_after_a_kill_but_part_of_a_record_among_them_is)
{
    size_t end;
    struct rig *killed = with_zeros_ahead(scratch_folder(), &end);
    for (int torn = 0; torn < 2; torn++) {
        const char *folder = files_copy(killed->folder);
        if (torn)
            files_flip_bit(folder, FIRST_LOG, end + 1000);
        struct rig *rig = rig_open(folder);
        cr_assert_eq(rig_logged("torn tail"), torn);
        cr_assert_str_eq(rig_payloads(rig), "one ");
        rig_close(rig);
    }
    rig_close(killed);
}

Test(zeros, are_never_left_in_an_older_log_by_a_power_cut)
{
    struct random random = random_seeded(1);
    struct disk *disk = disk_under(scratch_folder());
    size_t end;
    struct rig *rig = with_zeros_ahead(disk->folder, &end);
    const size_t first = disk->event_count;
    cr_assert_eq(rig_backup(rig, scratch_folder()), 0); /* which moves on to a new log */
    rig_close(rig);
    for (size_t events = first; events <= disk->event_count; events++) {
        rig = rig_open(disk_after_crash(disk, events, LOSE_ALL, &random));
        cr_assert_str_eq(rig_payloads(rig), "one ");
        rig_close(rig);
    }
}

Test(zeros, that_find_no_room_do_not_stop_the_store)
{
    struct disk *disk = disk_under(scratch_folder());
    struct rig *rig = rig_open(disk->folder);
    rig_enqueue(rig, 2, 0, (struct span){random_bytes(1, LONG_LOG_BYTES), LONG_LOG_BYTES});
    cr_assert(rig_commit(rig));
    disk->failing_call = disk->calls + 1;
    rig_add_queue(rig, 1);
    rig_enqueue(rig, 1, 1, span_of("one"));
    cr_assert(rig_commit(rig));
    cr_assert(rig_logged("free some space"));
    rig_reopen(rig);
    cr_assert_str_eq(rig_payloads(rig), "one ");
    cr_assert_eq(store_stats(rig->store).disk_bytes, files_total_bytes(rig->folder));
    rig_close(rig);
}
