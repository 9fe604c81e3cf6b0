/* Folders that are torn, damaged, too new or in use. */
#include "store/log_file.h"
#include "support/rig.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define SNAPSHOT "000000000001.snapshot"
#define SECOND_LOG "000000000002.log"

static const struct store_options salvaging = {.salvage = true};

/* A log of a queue and three messages, and the offset at which each of those four ends. */
struct sample {
    const char *folder;
    size_t ends[4];
};

/* As kill -9 leaves it, just after the last record has been acknowledged. */
static struct sample make_sample(struct store_options options)
{
    static const char *const texts[] = {"one", "two", "three"};
    struct sample sample;
    struct rig *rig = rig_open_with(scratch_folder(), options);
    rig_add_queue(rig, 1);
    sample.ends[0] = LOG_HEADER_BYTES + store_appended(rig->store);
    for (size_t i = 0; i < 3; i++)
        sample.ends[i + 1] = LOG_HEADER_BYTES + rig_enqueue(rig, 1, i, span_of(texts[i]));
    cr_assert(rig_commit(rig));
    sample.folder = files_copy(rig->folder);
    rig_close(rig);
    return sample;
}

static struct sample synced_sample(void)
{
    return make_sample((struct store_options){0});
}

static struct sample unsynced_sample(void)
{
    return make_sample((struct store_options){.sync = STORE_SYNC_INTERVAL, .interval_ms = 3600000});
}

/* "one" is in a snapshot, and "two" in the log after it. */
static const char *compacted_folder(void)
{
    struct rig *rig = rig_open(scratch_folder());
    rig_add_queue(rig, 1);
    rig_enqueue(rig, 1, 1, span_of("one"));
    rig_compact(rig);
    rig_enqueue(rig, 1, 2, span_of("two"));
    cr_assert_eq(rig_close(rig), 0);
    return rig->folder;
}

static const char *cut_copy(const char *folder, size_t length)
{
    const char *copy = scratch_folder();
    files_write(copy, FIRST_LOG, (struct file_bytes){files_read(folder, FIRST_LOG).data, length});
    return copy;
}

static void expect_refusal(const char *folder, struct store_options options, int error,
                           const char *text)
{
    const char *before = files_describe(folder);
    struct rig rig;
    cr_assert_eq(rig_try_open(&rig, folder, options), -error, "expected \"%s\"", text);
    cr_assert(rig_logged(text), "expected \"%s\" in: %s", text, rig_log());
    cr_assert_str_eq(files_describe(folder), before);
}

static void expect_damage(const char *folder, const char *name, const char *text)
{
    expect_refusal(folder, (struct store_options){0}, EBADMSG,
                   scratch_printf("%s/%s %s", folder, name, text));
    cr_assert(rig_logged("--salvage"));
}

/* Also after the store has gone on from there, and has been opened in the usual way. */
static void expect_payloads(const char *folder, struct store_options options, const char *payloads,
                            const char *logged)
{
    struct rig *rig = rig_open_with(folder, options);
    cr_assert(rig_logged(logged), "expected \"%s\" in: %s", logged, rig_log());
    cr_assert_str_eq(rig_payloads(rig), payloads);
    rig_add_queue(rig, 1);
    rig_enqueue(rig, 1, 9, span_of("new"));
    rig_reopen(rig);
    cr_assert_str_eq(rig_payloads(rig), scratch_printf("%snew ", payloads));
    cr_assert_str_empty(rig_log());
    cr_assert_eq(store_stats(rig->store).disk_bytes, files_total_bytes(folder));
    rig_close(rig);
}

Test(damage, an_unsynced_tail_that_ends_at_any_byte_is_cut_off)
{
    const struct sample sample = unsynced_sample();
    for (size_t length = sample.ends[2] + 1; length < sample.ends[3]; length++)
        expect_payloads(disk_under(cut_copy(sample.folder, length))->folder,
                        (struct store_options){0}, "one two ",
                        scratch_printf(FIRST_LOG " has a torn tail: cutting off %zu bytes at "
                                                 "offset %zu",
                                       length - sample.ends[2], sample.ends[2]));
}

/* "new" is as long as "two", so "three" would be back in place if it had been left there. */
Test(damage, whole_records_after_an_unsynced_hole_go_with_it)
{
    const struct sample sample = unsynced_sample();
    files_flip_bit(sample.folder, FIRST_LOG, sample.ends[2] - 1);
    expect_payloads(sample.folder, (struct store_options){0}, "one ", "torn tail");
}

Test(damage, a_stale_copy_of_earlier_records_is_a_torn_tail)
{
    const struct sample sample = synced_sample();
    const struct file_bytes log = files_read(sample.folder, FIRST_LOG);
    struct wire doubled = {0};
    wire_put_bytes(&doubled, log.data, log.length);
    wire_put_bytes(&doubled, log.data + sample.ends[0], log.length - sample.ends[0]);
    files_write(sample.folder, FIRST_LOG, (struct file_bytes){doubled.bytes, doubled.length});
    expect_payloads(sample.folder, (struct store_options){0}, "one two three ", "torn tail");
}

Test(damage, a_flip_in_any_synced_byte_stops_the_start_even_in_the_last_group)
{
    const struct sample sample = synced_sample();
    size_t start = 0;
    size_t record = 0;
    for (size_t offset = 0; offset < sample.ends[3]; offset++) {
        if (offset == LOG_HEADER_BYTES || offset == sample.ends[record]) {
            record += offset != LOG_HEADER_BYTES;
            start = offset;
        }
        const char *folder = files_copy(sample.folder);
        files_flip_bit(folder, FIRST_LOG, offset);
        if (offset >= 8 && offset < 12)
            expect_refusal(folder, salvaging, EPROTONOSUPPORT, "newer");
        else
            expect_damage(folder, FIRST_LOG, scratch_printf("is damaged at offset %zu:", start));
    }
}

Test(damage, a_log_cut_short_of_what_was_synced_stops_the_start)
{
    const struct sample sample = synced_sample();
    for (size_t length = 0; length < sample.ends[3]; length++)
        expect_damage(cut_copy(sample.folder, length), FIRST_LOG, "is damaged at offset");
}

Test(damage, a_bad_or_missing_file_of_a_compacted_folder_stops_the_start)
{
    const char *sound = compacted_folder();
    const char *folder = files_copy(sound);
    files_flip_bit(folder, SNAPSHOT, LOG_HEADER_BYTES + RECORD_HEAD_BYTES);
    expect_damage(folder, SNAPSHOT, "is damaged at offset 28");

    folder = files_copy(sound);
    files_remove(folder, SNAPSHOT);
    expect_damage(folder, FIRST_LOG, "is missing");

    folder = files_copy(sound);
    files_remove(folder, SECOND_LOG);
    expect_damage(folder, SECOND_LOG, "is missing");
    expect_payloads(folder, salvaging, "one ", "salvaged");
}

Test(damage, found_by_a_compaction_fails_the_store_and_is_not_compacted_away)
{
    struct rig *rig = rig_open(compacted_folder());
    files_flip_bit(rig->folder, SNAPSHOT, LOG_HEADER_BYTES);
    rig_waste(rig);
    for (struct deadline deadline = deadline_start(); rig->failures == 0;)
        deadline_pause(deadline, "the store to fail");
    cr_assert_eq(rig_close(rig), -EBADMSG);
    expect_damage(rig->folder, SNAPSHOT, "is damaged at offset 28");
}

Test(salvage, loses_only_the_damaged_record_and_keeps_the_original)
{
    const struct sample sample = synced_sample();
    const size_t in_head_and_body[] = {sample.ends[1], sample.ends[2] - 1};
    for (size_t i = 0; i < 2; i++) {
        const char *folder = files_copy(sample.folder);
        files_flip_bit(folder, FIRST_LOG, in_head_and_body[i]);
        const char *original = files_describe(folder);
        expect_payloads(folder, salvaging, "one three ", "damaged-1");
        cr_assert_str_eq(files_describe(scratch_printf("%s/damaged-1", folder)), original);
    }
}

Test(salvage, loses_nothing_to_a_damaged_header)
{
    const struct sample sample = synced_sample();
    files_flip_bit(sample.folder, FIRST_LOG, 0);
    expect_payloads(sample.folder, salvaging, "one two three ", "salvaged");
}

Test(salvage, leaves_a_sound_folder_as_it_is)
{
    const char *folder = compacted_folder();
    const char *before = files_describe(folder);
    cr_assert_eq(rig_close(rig_open_with(folder, salvaging)), 0);
    cr_assert_str_empty(rig_log());
    cr_assert_str_eq(files_describe(folder), before);
}

Test(salvage, can_be_run_again_after_a_power_cut_at_any_point)
{
    struct random random = random_seeded(1);
    const struct sample sample = synced_sample();
    files_flip_bit(sample.folder, FIRST_LOG, sample.ends[1]);
    const struct disk *disk = disk_under(sample.folder);
    const size_t first = disk->event_count;
    rig_close(rig_open_with(sample.folder, salvaging));
    for (size_t events = first; events <= disk->event_count; events++)
        expect_payloads(disk_after_crash(disk, events, LOSE_HALF, &random), salvaging, "one three ",
                        "");
}

Test(folder, of_a_newer_format_is_refused_even_by_a_salvage)
{
    const char *folder = synced_sample().folder;
    const struct file_bytes log = files_read(folder, FIRST_LOG);
    log.data[8] = 3;
    files_write(folder, FIRST_LOG, log);
    expect_refusal(folder, salvaging, EPROTONOSUPPORT, "format version 3, newer");
}

Test(folder, that_is_in_use_is_refused)
{
    struct rig *first = rig_open(scratch_folder());
    expect_refusal(first->folder, salvaging, EWOULDBLOCK, "in use by another broker");
    rig_reopen(first);
    rig_close(first);
}

Test(folder, that_is_a_file_is_refused)
{
    struct rig rig;
    cr_assert_eq(rig_try_open(&rig, scratch_file("text"), salvaging), -ENOTDIR);
    cr_assert(rig_logged("--data-dir"));
}

static void expect_private(const char *folder, const char *const *names)
{
    for (; *names != NULL; names++) {
        struct stat status;
        harness_must(stat(scratch_printf("%s/%s", folder, *names), &status), *names);
        cr_assert_eq(status.st_mode & (S_IRWXG | S_IRWXO), 0, "others can use %s", *names);
    }
}

Test(folder, and_its_files_are_for_their_owner_only)
{
    umask(0);
    struct rig *rig = rig_open(scratch_printf("%s/new", scratch_folder()));
    expect_private(rig->folder, WORDS(".", FIRST_LOG));
    rig_compact(rig);
    expect_private(rig->folder, WORDS(SNAPSHOT, SECOND_LOG));
    rig_close(rig);

    rig = rig_open(files_copy(rig->folder));
    expect_private(rig->folder, WORDS(SNAPSHOT, SECOND_LOG));
    rig_close(rig);
}

Test(folder, may_lie_in_one_that_the_broker_cannot_list)
{
    const uid_t user = geteuid();
    harness_must(chdir(scratch_folder()), "chdir");
    harness_must(chmod(".", 0333), "chmod");
    harness_must(seteuid(user == 0 ? 65534 : user), "seteuid"); /* root can list anything */
    struct rig rig;
    const int result = rig_try_open(&rig, "data", (struct store_options){0});
    harness_must(seteuid(user), "seteuid");
    harness_must(chmod(".", 0700), "chmod");
    cr_assert_eq(result, 0, "%s", rig_log());
    rig_close(&rig);
}

Test(folder, may_be_a_mount_point_under_a_root_that_cannot_be_synced)
{
    static const int refusals[] = {EINVAL, EROFS};
    for (size_t i = 0; i < 2; i++) {
        struct disk *disk = disk_under(scratch_folder());
        disk->outside_sync_error = refusals[i];
        cr_assert_eq(rig_close(rig_open(disk->folder)), 0);
    }
    struct disk *disk = disk_under(scratch_folder());
    disk->outside_sync_error = EIO;
    expect_refusal(disk->folder, (struct store_options){0}, EIO, "cannot sync");
}

Test(folder, keeps_files_that_are_not_ours)
{
    const char *folder = scratch_folder();
    files_write(folder, "1.log", (struct file_bytes){(uint8_t *)"mine", 4});
    struct rig *rig = rig_open(folder);
    rig_compact(rig);
    rig_close(rig);
    cr_assert_eq(files_read(folder, "1.log").length, 4);
}
