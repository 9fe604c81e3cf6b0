/* The check of step 09.12. */
#include "learn/check/check.h"

static void syncs_first(void)
{
    struct recorder *server = server_start_broker(scratch_folder());
    story_add("A client publishes at QoS 1, for a kept session whose client is away.");
    model_expect_sync_before_ack(server);
}

static void syncs_the_folders(void)
{
    struct recorder *server = server_start_broker(scratch_printf("%s/data", scratch_folder()));
    const struct recording *recording = recorder_read(server);
    uint64_t syncs = 0;
    for (const struct call *call = recording->calls; call < recording->calls + recording->count;
         call++)
        syncs += call->action == CALL_SYNC && !call->error ? 1 + call->repeats : 0;
    if (syncs < 2)
        harness_fail("Before it listened, your server should have synced two folders: DIR, and the "
                     "one above it. It synced %d.",
                     (int)syncs);
}

const struct check checks[] = {
    {"a message is on the disk before its PUBACK is sent", syncs_first, NULL},
    {"the name of a new log is on the disk too", syncs_the_folders, NULL},
    {0},
};
