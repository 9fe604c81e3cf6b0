/* Deadlines on the monotonic clock. */
#include "harness/deadline.h"

#include "harness/fail.h"
#include "harness/observer.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>

enum {
    DEFAULT_PATIENCE_MS = 20000,
    PAUSE_MS = 2
};

int64_t deadline_now_ms(void)
{
    struct timespec now;
    harness_must(clock_gettime(CLOCK_MONOTONIC, &now), "clock_gettime");
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

struct deadline deadline_start(void)
{
    const char *setting = getenv("NINESTEP_PATIENCE_MS");
    int64_t patience = setting ? strtol(setting, NULL, 10) : DEFAULT_PATIENCE_MS;
    int64_t now = deadline_now_ms();
    return (struct deadline){.at_ms = now + patience, .began_ms = now};
}

int deadline_left_ms(struct deadline deadline)
{
    int64_t left = deadline.at_ms - deadline_now_ms();
    return left > 0 ? (int)left : 0;
}

bool deadline_has_passed(struct deadline deadline)
{
    return deadline_left_ms(deadline) == 0 ||
           (harness_observer.wait_is_hopeless && harness_observer.wait_is_hopeless(deadline));
}

void deadline_pause(struct deadline deadline, const char *waiting_for)
{
    if (deadline_has_passed(deadline))
        harness_fail("gave up waiting for %s", waiting_for);
    deadline_sleep_ms(PAUSE_MS);
}

void deadline_sleep_ms(int milliseconds)
{
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000L};
    while (nanosleep(&left, &left) < 0 && errno == EINTR)
        continue;
}
