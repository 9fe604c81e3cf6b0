/* The check of step 02.6. */
#include "learn/check/check.h"

#include <sys/select.h>

enum {
    CROWD = FD_SETSIZE + 20
};

static void raises_the_limit(void)
{
    story_add("It sets the soft limit on descriptors to 100.");
    struct recorder *server =
        server_start_limited(NULL, (struct process_limits){.soft_descriptors = 100});
    guest_echo(guest_connect("Ann"), "hello");
    struct rlimit limit;
    harness_must(prlimit(server->process->pid, RLIMIT_NOFILE, NULL, &limit), "prlimit");
    if (limit.rlim_cur != limit.rlim_max)
        harness_fail("Your server has not raised its soft limit to the hard one.");
}

static void refuses_the_rest(void)
{
    if (!tcp_make_room(CROWD))
        check_skip("`ulimit -Hn` is too low for 1,044 clients");
    server_start(NULL);
    struct guest ann = guest_connect("Ann");
    guest_echo(ann, "hello");
    story_add("%d more clients connect.", CROWD);
    for (int i = 0; i < CROWD; i++)
        tcp_connect(server_port());
    guest_expect_closed(guest_connect("Zoe"));
    guest_echo(ann, "still there?");
}

const struct check checks[] = {
    {"your server raises its limit on descriptors", raises_the_limit, NULL},
    {"a descriptor too high for select is refused, and does no harm", refuses_the_rest, "03.1"},
    {0},
};
