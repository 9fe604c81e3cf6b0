/* The check of step 09.12. */
#include "learn/check/check.h"

static void syncs_first(void)
{
    struct recorder *server = server_start_broker(scratch_folder());
    story_add("A client publishes at QoS 1, for a kept session whose client is away.");
    model_expect_sync_before_ack(server);
}

const struct check checks[] = {
    {"a message is on the disk before its PUBACK is sent", syncs_first, NULL},
    {0},
};
