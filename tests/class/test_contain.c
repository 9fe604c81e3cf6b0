/* Whatever a command does, it is stopped with a reason and leaves no process behind. */
#include "class/contain.h"
#include "harness/harness.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>

static const char *printed;

static struct outcome run_script(const char *script, int seconds)
{
    const char *output = scratch_file("");
    struct outcome outcome = contain_run(&(struct containment){.words = WORDS("sh", "-c", script),
                                                               .output_path = output,
                                                               .log_path = output,
                                                               .scratch = scratch_folder(),
                                                               .seconds = seconds});
    cr_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD, "a child is left");
    printed = output;
    return outcome;
}

static void expect_breach(const char *script, int seconds, const char *breach)
{
    struct outcome outcome = run_script(script, seconds);
    cr_assert_not_null(outcome.breach);
    cr_assert_str_eq(outcome.breach, breach);
}

Test(contain, a_daemon_does_not_outlive_its_command)
{
    struct outcome outcome = run_script("setsid sh -c 'sleep 60 & echo $!'; exit 7", 60);
    cr_assert_eq(outcome.status, 7);
    cr_assert_null(outcome.breach);
    pid_t daemon = (pid_t)strtol(scratch_read_file(printed), NULL, 10);
    cr_assert_gt(daemon, 0);
    cr_assert(kill(daemon, 0) < 0 && errno == ESRCH);
}

Test(contain, a_hang_is_stopped_though_it_ignores_sigterm)
{
    expect_breach("trap '' TERM; sleep 60", 1, "ran for over 1 s");
}

Test(contain, too_many_processes_are_stopped)
{
    expect_breach("for i in $(seq 320); do sleep 60 & done; wait", 50, "had over 300 processes");
}

Test(contain, a_flood_of_output_is_stopped)
{
    expect_breach("head -c 70000000 /dev/zero", 50, "printed over 64 MiB");
}

Test(contain, a_signal_to_its_whole_group_does_not_reach_the_marker)
{
    cr_assert_eq(run_script("kill -TERM 0", 60).status, -1);
}
