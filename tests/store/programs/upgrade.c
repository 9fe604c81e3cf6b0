/* upgrade OLD_BROKER: has a released broker write data folders, and checks that today's broker
 * finds everything in them. tests/interop/released.sh builds the old broker and runs this. */
#include "support/scene.h"

enum ending {
    STOPPED,
    KILLED,
    KILLED_AFTER_COMPACTION, /* leaves a snapshot as well as a log */
    ENDING_COUNT,
};

static const char *write_folder(const char *old_broker, enum ending ending)
{
    const char *folder = scratch_folder();
    struct process *broker = process_start_server(old_broker, WORDS("--data-dir", folder), NULL);
    scene_build(broker);
    if (ending == KILLED_AFTER_COMPACTION)
        broker_compact(broker, folder);
    scene_build_timed(broker);
    if (ending == STOPPED)
        process_stop(broker);
    else
        process_kill(broker);
    return folder;
}

static void check_folder(const char *folder)
{
    struct process *broker = broker_start(folder, NULL);
    scene_check(broker);
    scene_check_timed(broker);
    process_stop(broker);
}

int main(int argc, char **argv)
{
    if (argc != 2)
        harness_fail("usage: upgrade OLD_BROKER");
    for (enum ending ending = STOPPED; ending < ENDING_COUNT; ending++) {
        check_folder(write_folder(argv[1], ending));

        /* The first start may convert the folder, so what the second one finds is checked too. */
        const char *folder = write_folder(argv[1], ending);
        process_stop(broker_start(folder, NULL));
        check_folder(folder);
    }
    return 0;
}
