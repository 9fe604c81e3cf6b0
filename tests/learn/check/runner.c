/* The `main` of every step's check: `CHECK STEP CURRENT BUILDS`. STEP is the check's own step,
 * CURRENT the student's, and BUILDS the folder that holds their program. Each check runs in a
 * process of its own, and the first to fail ends the run. */
#include "learn/check/check.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    GIVE_UP_MS = 1000
};

static const char *step, *current, *builds;

/* 04.2 becomes 402, so that steps can be compared. */
static long rank(const char *id)
{
    char *dot;
    long stage = strtol(id, &dot, 10);
    return *dot == '.' ? stage * 100 + strtol(dot + 1, NULL, 10) : LONG_MAX;
}

bool check_has_reached(const char *id)
{
    return rank(current) >= rank(id);
}

const char *check_program(const char *sanitizer)
{
    return scratch_printf("%s/%s/server", builds, sanitizer);
}

void check_skip(const char *why)
{
    printf("Part of step %s was not checked, because %s.\n", step, why);
    exit(0);
}

static _Noreturn void run_check(const struct check *check, const char *page)
{
    const char *replays = getenv("NINESTEP_REPLAYS");
    marker_begin(scratch_printf("Step %s: %s", step, check->claim), page,
                 replays ? scratch_printf("%s/%s", replays, step) : NULL);
    marker_give_up_after(GIVE_UP_MS);
    check->run();
    server_finish();
    exit(0);
}

/* What the check prints is held back, so that the claim and the story can come before
 * the verdict. */
static bool passes(const struct check *check, const char *page)
{
    const char *verdict = scratch_file("");
    story_begin();
    pid_t child = (pid_t)harness_must(fork(), "fork");
    if (child == 0) {
        harness_must(freopen(verdict, "w", stderr) && !setvbuf(stderr, NULL, _IONBF, 0) ? 0 : -1,
                     verdict);
        run_check(check, page);
    }
    int status;
    harness_must(waitpid(child, &status, 0), "waitpid");
    if (status == 0)
        return true;
    printf("The check wants to see that %s.\n\n", check->claim);
    story_print();
    verdict_print(scratch_read_file(verdict), builds);
    return false;
}

int main(int argc, char **argv)
{
    const char *folder = strstr(argv[0], "learn/0");
    if (argc != 4 || !folder)
        harness_fail("a step's check is run by `make learn`");
    step = argv[1];
    current = argv[2];
    builds = argv[3];
    const char *page = scratch_printf("%s/README.md", folder + strlen("learn/"));

    /* The path's server ends with _exit, and is never asked to free its memory first. */
    setenv("ASAN_OPTIONS", "detect_leaks=0:max_allocation_size_mb=256", true);
    /* By default any send and any later recv count as a lock between their threads, which would
     * hide every race from a check whose clients take turns. */
    setenv("TSAN_OPTIONS", "halt_on_error=1:io_sync=0", true);
    for (const struct check *check = checks; check->claim; check++) {
        if (!(check->until && check_has_reached(check->until)) && !passes(check, page))
            return 1;
    }
    return 0;
}
