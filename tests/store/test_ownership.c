/* Debug builds stop a thread that breaks one of the store's rules of ownership. */
#include "store/internal.h"
#include "support/rig.h"

#include <criterion/criterion.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#ifndef NDEBUG

/* A failed assertion is what these tests expect, so it leaves no message and no core file. */
static struct store *open_quietly(void)
{
    struct store *store = rig_open(scratch_folder())->store;
    harness_must(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}), "setrlimit");
    harness_must(dup2(open(scratch_file(""), O_WRONLY | O_CLOEXEC), STDERR_FILENO), "dup2");
    return store;
}

Test(ownership, the_logs_lock_is_taken_before_the_one_that_the_loops_take, .signal = SIGABRT)
{
    struct store *store = open_quietly();
    lock_acquire(&store->lock);
    lock_acquire(&store->log_lock);
}

Test(ownership, a_sync_needs_the_logs_lock, .signal = SIGABRT)
{
    store_sync_log(open_quietly());
}

Test(ownership, nobody_syncs_while_holding_the_lock_that_the_loops_take, .signal = SIGABRT)
{
    struct store *store = open_quietly();
    lock_acquire(&store->log_lock);
    lock_acquire(&store->lock);
    store_sync_log(store);
}

Test(ownership, a_wait_needs_the_lock, .signal = SIGABRT)
{
    struct store *store = open_quietly();
    store_wait(store, &store->syncer_wakes, 1);
}

Test(ownership, only_the_writer_moves_on_to_a_new_log, .signal = SIGABRT)
{
    store_start_compaction(open_quietly(), NULL);
}

Test(ownership, only_the_compactor_writes_a_backup, .signal = SIGABRT)
{
    open_quietly();
    const struct backup *nowhere = scratch_allocate(sizeof *nowhere + 1);
    store_write_backup(nowhere, 1, NULL);
}

Test(ownership, the_stores_own_threads_do_not_close_it, .signal = SIGABRT)
{
    struct store *store = open_quietly();
    store_role = ROLE_WRITER;
    store_close(store);
}

static struct store *begin_to_close(void)
{
    struct store *store = open_quietly();
    lock_acquire(&store->lock);
    store->stopping = true;
    lock_release(&store->lock);
    return store;
}

Test(ownership, nobody_appends_to_a_store_that_is_being_closed, .signal = SIGABRT)
{
    store_end_queue(begin_to_close(), 1);
}

Test(ownership, nor_asks_it_for_a_backup, .signal = SIGABRT)
{
    store_backup(begin_to_close(), "", NULL, NULL);
}

Test(ownership, a_run_of_removals_is_no_longer_than_a_start_accepts, .signal = SIGABRT)
{
    store_remove_run(open_quietly(), 1, 0, STORE_LONGEST_RUN + 1);
}

#endif
