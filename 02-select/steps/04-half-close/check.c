/* The check of step 02.4. */
#include "learn/check/check.h"

static void answers_first(void)
{
    struct recorder *server = server_start(NULL);
    struct guest ann = guest_connect("Ann");
    guest_echo(ann, "hello");
    story_add("From now on a send takes at most 1,000 bytes, as if the socket were nearly full.");
    recorder_shorten_writes(server, 1000);
    server_pause();
    size_t sent = guest_flood(ann, 20000);
    guest_half_close(ann);
    server_resume();
    guest_expect_flood(ann, sent);
    guest_expect_closed(ann);
}

static void reads_no_more(void)
{
    struct recorder *server = server_start(NULL);
    struct guest ann = guest_connect("Ann");
    guest_echo(ann, "hello");
    recorder_shorten_writes(server, 100);
    server_pause();
    size_t sent = guest_flood(ann, 5000);
    guest_half_close(ann);
    server_resume();
    guest_expect_flood(ann, sent);
    guest_expect_closed(ann);
    const struct recording *recording = recorder_read(server);
    uint64_t ends = 0;
    for (size_t i = 0; i < recording->count; i++) {
        const struct call *call = &recording->calls[i];
        if (call->action == CALL_READ && call->kind == DESCRIPTOR_CONNECTION && call->result == 0)
            ends += 1 + call->repeats;
    }
    if (ends > 10)
        harness_fail("recv told your server %zu times that Ann's input had ended. A socket stays "
                     "readable from then on, so a server that goes on asking will spin.",
                     (size_t)ends);
}

const struct check checks[] = {
    {"a client that has finished talking still gets all of its answer", answers_first, NULL},
    {"your server stops reading from such a client", reads_no_more, NULL},
    {0},
};
