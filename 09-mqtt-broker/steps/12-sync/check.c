/* The check of step 09.12. */
#include "learn/check/check.h"

#include <sys/stat.h>

static void syncs_first(void)
{
    struct recorder *server = server_start_broker(scratch_folder());
    story_add("A client publishes at QoS 1, for a kept session whose client is away.");
    model_expect_sync_before_ack(server);
}

static bool has_synced(const struct recording *recording, const char *folder)
{
    struct stat status;
    harness_must(stat(folder, &status), folder);
    for (size_t i = 0; i < recording->count; i++) {
        const struct call *call = &recording->calls[i];
        if (call->action == CALL_SYNC && !call->error && call->inode == status.st_ino)
            return true;
    }
    return false;
}

static void syncs_the_folders(void)
{
    const char *above = scratch_folder();
    const char *folder = scratch_printf("%s/data", above);
    const struct recording *recording = recorder_read(server_start_broker(folder));
    if (!has_synced(recording, folder))
        harness_fail("Before it listened, your server should have synced the folder DIR, which "
                     "holds the log's name. It did not.");
    if (!has_synced(recording, above))
        harness_fail("Before it listened, your server should have synced the folder above DIR, "
                     "which holds DIR's own name. It did not.");
}

const struct check checks[] = {
    {"a message is on the disk before its PUBACK is sent", syncs_first, NULL},
    {"the name of a new log is on the disk too", syncs_the_folders, NULL},
    {0},
};
