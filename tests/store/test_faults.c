/* The store on a disk that fails or loses power. A story of random changes, with a compaction in
 * the middle, is cut at every point. What comes back must be the state after some whole number of
 * its records, with all among them that had been acknowledged by then. */
#include "support/model.h"
#include "support/rig.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    GROUPS = 6,
    GROUP_STEPS = 12,
    STEPS = GROUPS * GROUP_STEPS,
};

struct story {
    struct disk *disk;
    struct model states[STEPS + 1];
    size_t acknowledged_groups;
    size_t acknowledged_at[GROUPS]; /* the disk's event count by then */
};

static bool tell_group(struct story *story, struct rig *rig, struct random *random)
{
    const size_t group = story->acknowledged_groups;
    for (size_t step = group * GROUP_STEPS; step < (group + 1) * GROUP_STEPS; step++) {
        story->states[step + 1] = story->states[step];
        model_step(&story->states[step + 1], rig->store, random);
    }
    if (group == GROUPS / 2)
        rig_waste(rig);
    if (!rig_commit(rig))
        return false;
    story->acknowledged_at[story->acknowledged_groups++] = story->disk->event_count;
    return true;
}

/* The story ends early if the disk makes the store fail. */
static struct story *tell_story(struct disk *disk)
{
    struct random random = random_seeded(7);
    struct story *story = scratch_allocate(sizeof *story);
    story->disk = disk;
    model_forget_messages();
    struct rig rig;
    if (rig_try_open(&rig, disk->folder, (struct store_options){0}) < 0)
        return story;
    while (story->acknowledged_groups < GROUPS && tell_group(story, &rig, &random))
        continue;
    rig_close(&rig);
    cr_assert_leq(rig.failures, 1);
    return story;
}

static bool is_a_state_since(const struct story *story, size_t events, const struct model *found)
{
    size_t groups = story->acknowledged_groups;
    const size_t last = groups < GROUPS ? (groups + 1) * GROUP_STEPS : STEPS;
    while (groups > 0 && story->acknowledged_at[groups - 1] > events)
        groups--;
    for (size_t step = groups * GROUP_STEPS; step <= last; step++) {
        if (model_equals(&story->states[step], found))
            return true;
    }
    return false;
}

/* Returns what is wrong after a crash that comes after so many events, or NULL. */
static const char *judge_crash(const struct story *story, size_t events, enum disk_loss loss)
{
    struct random random = random_seeded(events);
    struct rig rig;
    if (rig_try_open(&rig, disk_after_crash(story->disk, events, loss, &random),
                     (struct store_options){0}) < 0)
        return scratch_printf("after event %zu: %s", events, rig_log());
    const struct model found = model_of(rig.image);
    cr_assert_eq(rig_close(&rig), 0, "%s", rig_log());
    files_remove_all(rig.folder);
    if (is_a_state_since(story, events, &found))
        return NULL;
    return scratch_printf("after event %zu: an acknowledged change is lost", events);
}

static const char *judge_every_crash(struct disk *disk, enum disk_loss loss)
{
    const struct story *story = tell_story(disk);
    cr_assert_eq(story->acknowledged_groups, GROUPS);
    cr_assert_str_eq(files_list(disk->folder)[0], "000000000001.snapshot");
    const char *fault = NULL;
    for (size_t events = 0; events <= disk->event_count && fault == NULL; events++)
        fault = judge_crash(story, events, loss);
    return fault;
}

static void expect_every_crash_survived(enum disk_loss loss)
{
    const char *fault = judge_every_crash(disk_under(scratch_folder()), loss);
    cr_assert_null(fault, "%s", fault);
}

Test(faults, a_kill_at_any_point_loses_nothing_acknowledged)
{
    expect_every_crash_survived(LOSE_NOTHING);
}

Test(faults, nor_does_a_power_cut_that_loses_half_of_what_is_unsynced)
{
    expect_every_crash_survived(LOSE_HALF);
}

Test(faults, nor_does_a_power_cut_that_loses_all_of_it)
{
    expect_every_crash_survived(LOSE_ALL);
}

Test(faults, the_power_cuts_do_harm_once_the_files_are_not_synced)
{
    struct disk *disk = disk_under(scratch_folder());
    disk->ignores_file_syncs = true;
    cr_assert_not_null(judge_every_crash(disk, LOSE_HALF));
}

Test(faults, the_power_cuts_do_harm_once_the_folder_is_not_synced)
{
    struct disk *disk = disk_under(scratch_folder());
    disk->ignores_folder_syncs = true;
    cr_assert_not_null(judge_every_crash(disk, LOSE_HALF));
}

static bool is_on(const struct disk_event *event, enum disk_action action, const char *name)
{
    return event->action == action && strcmp(event->name, name) == 0;
}

Test(faults, each_rename_comes_between_a_sync_of_the_file_and_one_of_the_folder)
{
    const struct disk *disk = tell_story(disk_under(scratch_folder()))->disk;
    size_t renames = 0;
    for (size_t i = 0; i < disk->event_count; i++) {
        const struct disk_event *rename = &disk->events[i];
        if (rename->action != DISK_RENAME)
            continue;
        renames++;
        const struct disk_event *before = rename - 1;
        while (strcmp(before->name, rename->name) != 0)
            before--;
        cr_assert_eq(before->action, DISK_SYNC);

        const struct disk_event *after = rename + 1;
        for (; !is_on(after, DISK_SYNC, ""); after++) {
            cr_assert_lt(after, disk->events + disk->event_count);
            cr_assert(after->action != DISK_REMOVE && !is_on(after, DISK_WRITE, rename->new_name));
        }
    }
    cr_assert_eq(renames, 3);
}

static void expect_no_sync_retried(const struct disk *disk)
{
    const char *failed = NULL;
    for (size_t i = 0; i < disk->event_count; i++) {
        cr_assert(failed == NULL || !is_on(&disk->events[i], DISK_SYNC, failed));
        if (disk->events[i].action == DISK_FAILED_SYNC)
            failed = disk->events[i].name;
    }
}

Test(faults, whichever_call_fails_nothing_is_acknowledged_that_is_not_stored)
{
    size_t call = 1;
    for (;; call++) {
        struct disk *disk = disk_under(scratch_folder());
        disk->failing_call = call;
        const struct story *story = tell_story(disk);
        if (disk->calls < call)
            break;
        cr_assert(rig_logged("store: cannot"), "call %zu failed in silence", call);
        expect_no_sync_retried(disk);
        const char *fault = judge_crash(story, disk->event_count, call % 2 ? LOSE_ALL : LOSE_HALF);
        cr_assert_null(fault, "call %zu failed, and %s", call, fault);
        files_remove_all(disk->folder);
    }
    cr_assert_gt(call, 3 * GROUPS);
}

static struct rig *fail_a_sync(struct disk *disk, struct store_options options)
{
    struct rig *rig = rig_open_with(disk->folder, options);
    rig_add_queue(rig, 1);
    rig_commit(rig);
    disk->sync_error = EIO;
    rig_enqueue(rig, 1, 1, span_of("one"));
    for (struct deadline deadline = deadline_start(); rig->failures == 0;)
        deadline_pause(deadline, "the store to fail");
    return rig;
}

Test(faults, a_failed_sync_stops_the_store_for_good_in_either_mode)
{
    for (enum store_sync sync = STORE_SYNC_ALWAYS; sync <= STORE_SYNC_INTERVAL; sync++) {
        struct disk *disk = disk_under(scratch_folder());
        struct rig *rig = fail_a_sync(disk, (struct store_options){.sync = sync, .interval_ms = 1});
        const uint64_t durable = store_durable(rig->store);
        cr_assert_gt(rig_enqueue(rig, 1, 2, span_of("two")), durable);
        cr_assert_eq(rig_close(rig), -EIO);
        cr_assert_leq(rig->announced, durable);
        cr_assert_eq(rig->failures, 1);
        cr_assert(rig_logged(FIRST_LOG ": Input/output error"), "%s", rig_log());
        expect_no_sync_retried(disk);
    }
}

Test(faults, what_a_start_finds_in_the_page_cache_after_a_failed_sync_is_made_safe)
{
    struct random random = random_seeded(1);
    struct disk *disk = disk_under(scratch_folder());
    rig_close(fail_a_sync(disk, (struct store_options){0}));
    struct rig *rig = rig_open(disk->folder);
    cr_assert_str_eq(rig_payloads(rig), "one ");
    const char *after_cut = disk_after_crash(disk, disk->event_count, LOSE_ALL, &random);
    rig_close(rig);

    rig = rig_open(after_cut);
    cr_assert_str_eq(rig_payloads(rig), "one ");
    rig_close(rig);
}

Test(faults, with_no_descriptor_left_compaction_waits_and_the_log_goes_on)
{
    struct rig *rig = rig_open(scratch_folder());
    struct rlimit usual;
    harness_must(getrlimit(RLIMIT_NOFILE, &usual), "getrlimit");
    harness_must(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, usual.rlim_max}), "setrlimit");
    rig_waste(rig);
    for (struct deadline deadline = deadline_start(); !rig_logged("compaction is put off");)
        deadline_pause(deadline, "the compaction to be put off");
    harness_must(setrlimit(RLIMIT_NOFILE, &usual), "setrlimit");

    rig_add_queue(rig, 1);
    rig_enqueue(rig, 1, 1, span_of("one"));
    rig_compact(rig);
    rig_reopen(rig);
    cr_assert_str_eq(rig_payloads(rig), "one ");
    rig_close(rig);
}
