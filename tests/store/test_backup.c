/* A backup of a store that goes on working. */
#include "support/model.h"
#include "support/rig.h"

#include <criterion/criterion.h>
#include <errno.h>

enum {
    STEPS = 400,
};

static struct rig *with_one_message(const char *folder)
{
    struct rig *rig = rig_open(folder);
    rig_add_queue(rig, 1);
    rig_enqueue(rig, 1, 1, span_of("one"));
    return rig;
}

static void expect_one_message(struct rig *rig)
{
    cr_assert_str_eq(rig_payloads(rig), "one ");
    cr_assert_eq(rig_close(rig), 0);
}

Test(backup, is_a_state_that_the_store_had_after_it_was_asked_for)
{
    struct random random = random_seeded(1);
    struct model *states = scratch_allocate((STEPS + 1) * sizeof *states);
    struct rig *rig = rig_open(scratch_folder());
    const char *folder = scratch_printf("%s/new", scratch_folder());
    for (size_t step = 0; step < STEPS; step++) {
        if (step == STEPS / 2)
            cr_assert_eq(rig_start_backup(rig, folder), 0);
        states[step + 1] = states[step];
        model_step(&states[step + 1], rig->store, &random);
    }
    cr_assert_eq(rig_await_backup(rig), 0);

    struct rig *restored = rig_open(folder);
    cr_assert_str_empty(rig_log());
    const struct model found = model_of(restored->image);
    size_t step = STEPS / 2;
    while (!model_equals(&found, &states[step]))
        cr_assert_leq(++step, STEPS);
    rig_close(restored);

    rig_reopen(rig);
    const struct model kept = model_of(rig->image);
    cr_assert(model_equals(&kept, &states[STEPS]));
    rig_close(rig);
}

Test(backup, that_a_power_cut_interrupts_is_refused_or_whole_and_a_finished_one_is_whole)
{
    struct random random = random_seeded(1);
    struct rig *rig = with_one_message(scratch_folder());
    const struct disk *disk = disk_under(scratch_folder());
    const size_t first = disk->event_count;
    cr_assert_eq(rig_backup(rig, disk->folder), 0);
    rig_close(rig);

    for (size_t events = first; events < disk->event_count; events++) {
        const char *folder = disk_after_crash(disk, events, LOSE_HALF, &random);
        const char *oldest = files_list(folder)[0];
        const bool has_begun = oldest != NULL && strstr(oldest, "draft") == NULL;
        if (has_begun && rig_try_open(rig, folder, (struct store_options){0}) == 0)
            expect_one_message(rig);
    }
    expect_one_message(rig_open(disk_after_crash(disk, disk->event_count, LOSE_ALL, &random)));
}

Test(backup, leaves_a_folder_alone_that_holds_a_store_or_is_in_use)
{
    struct rig *rig = with_one_message(scratch_folder());
    const char *earlier = scratch_folder();
    cr_assert_eq(rig_backup(rig, earlier), 0);
    const char *before = files_describe(earlier);

    cr_assert_eq(rig_backup(rig, earlier), -EEXIST);
    cr_assert_str_eq(files_describe(earlier), before);
    cr_assert_eq(rig_backup(rig, rig->folder), -EWOULDBLOCK);
    cr_assert_eq(rig_backup(rig, scratch_file("text")), -ENOTDIR);
    cr_assert(rig_logged("--backup"));
    rig_reopen(rig);
    expect_one_message(rig);
}

Test(backup, on_a_failing_disk_reports_that_and_does_not_stop_the_store)
{
    struct rig *rig = with_one_message(scratch_folder());
    for (size_t call = 1;; call++) {
        struct disk *disk = disk_under(scratch_folder());
        disk->failing_call = call;
        const int result = rig_backup(rig, disk->folder);
        cr_assert_eq(result == 0, disk->calls < call, "call %zu", call);
        if (result == 0)
            break;
    }
    rig_reopen(rig);
    expect_one_message(rig);
}

Test(backup, holds_up_no_commit_and_a_second_one_is_refused_meanwhile)
{
    struct rig *rig = with_one_message(scratch_folder());
    struct disk *disk = disk_under(scratch_folder());
    disk->holds_syncs = true;
    cr_assert_eq(rig_start_backup(rig, disk->folder), 0);
    disk_await_held_sync(disk);

    cr_assert_eq(rig_start_backup(rig, scratch_folder()), -EBUSY);
    rig_enqueue(rig, 1, 2, span_of("two"));
    cr_assert(rig_commit(rig));
    disk->holds_syncs = false;
    cr_assert_eq(rig_await_backup(rig), 0);
    rig_close(rig);
    expect_one_message(rig_open(disk->folder));
}

Test(backup, is_completed_with_an_error_when_the_store_fails_first)
{
    struct disk *disk = disk_under(scratch_folder());
    struct rig *rig = rig_open(disk->folder);
    disk->holds_syncs = true;
    rig_add_queue(rig, 1);
    disk_await_held_sync(disk);
    cr_assert_eq(rig_start_backup(rig, scratch_folder()), 0);
    disk->sync_error = EIO;
    disk->holds_syncs = false;

    cr_assert_eq(rig_await_backup(rig), -ECANCELED);
    cr_assert_eq(rig_start_backup(rig, scratch_folder()), -EIO);
    cr_assert_eq(rig_close(rig), -EIO);
}
