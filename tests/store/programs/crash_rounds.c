/* crash_rounds kill|cut|cut-unsynced ROUNDS THREADS: crashes the real broker at random points under
 * load, and exits 0 if no client could tell. `cut` also loses what was not synced. `cut-unsynced`
 * does so with the broker's fdatasync removed, and must fail. THREADS 0 draws anew at
 * each start. */
#include "support/disk.h"
#include "support/files.h"
#include "support/load.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_ACKNOWLEDGED = 1500, /* in one round */
    MOST_LOOPS = 4,
    SYNC_MICROSECONDS = 500, /* the time in which a cut finds something unsynced */
};

struct run {
    bool cuts_power;
    bool removes_sync;
    size_t threads;
    struct random random;
    const char *folder;
    struct disk *disk;
    size_t torn_tails;
};

static struct process *start(struct run *run)
{
    const size_t threads =
        run->threads ? run->threads : random_between(&run->random, 1, MOST_LOOPS);
    const char *const *flags = WORDS("--threads", scratch_printf("%zu", threads));
    if (!run->cuts_power)
        return broker_start(run->folder, flags);
    run->disk = disk_under(run->folder);
    run->disk->sync_microseconds = SYNC_MICROSECONDS;
    return disk_start_broker(flags);
}

static void crash(struct run *run, struct process *broker)
{
    usleep((useconds_t)random_below(&run->random, 2 * SYNC_MICROSECONDS));
    process_kill(broker);
    run->torn_tails += process_count_log(broker, "torn tail");
    if (!run->cuts_power)
        return;
    const char *before = run->folder;
    const enum disk_loss loss = run->removes_sync ? LOSE_ALL : disk_draw_loss(&run->random);
    run->folder = disk_after_crash(run->disk, run->disk->event_count, loss, &run->random);
    files_remove_all(before);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        harness_fail("usage: crash_rounds kill|cut|cut-unsynced ROUNDS THREADS");
    const size_t rounds = strtoul(argv[2], NULL, 10);
    struct run run = {
        .cuts_power = strcmp(argv[1], "kill") != 0,
        .removes_sync = strcmp(argv[1], "cut-unsynced") == 0,
        .threads = strtoul(argv[3], NULL, 10),
        .folder = scratch_folder(),
    };
    run.random = random_seeded(run.threads);

    struct process *broker = start(&run);
    struct load *load = load_start(broker);
    for (size_t round = 0; round < rounds; round++) {
        if (run.disk != NULL)
            run.disk->ignores_file_syncs = run.removes_sync;
        /* Without syncs a compaction would leave a folder that is refused, which proves less. */
        const size_t count =
            run.removes_sync ? 200 : random_between(&run.random, 1, MOST_ACKNOWLEDGED);
        load_run(load, broker, &run.random, count);
        crash(&run, broker);
        load_hang_up(load);
        broker = start(&run);
    }
    const size_t total = load_finish(load, broker);
    process_stop(broker);
    printf("%s: %zu rounds, %zu messages, %zu torn tails, oldest file %s: none lost, doubled or "
           "out of order\n",
           argv[1], rounds, total, run.torn_tails, files_list(run.folder)[0]);
    return 0;
}
