/* How long a test waits for something that should happen. A passing test never waits this long, so
 * the patience is generous: 20 s, or NINESTEP_PATIENCE_MS. */
#ifndef HARNESS_DEADLINE_H
#define HARNESS_DEADLINE_H

#include <stdbool.h>
#include <stdint.h>

struct deadline {
    int64_t at_ms, began_ms;
};

/* Milliseconds on the monotonic clock. */
int64_t deadline_now_ms(void);

struct deadline deadline_start(void);

/* Never negative, so that it can be given to poll. */
int deadline_left_ms(struct deadline deadline);

/* Whether to stop waiting: the time is up, or the observer knows that nothing will come. */
bool deadline_has_passed(struct deadline deadline);

/* One step of waiting for a condition that no descriptor signals. Fails the test once the deadline
 * has passed:
 *
 *     for (struct deadline deadline = deadline_start(); !done();)
 *         deadline_pause(deadline, "the job to end");
 */
void deadline_pause(struct deadline deadline, const char *waiting_for);

/* Lets time pass. Only for tests whose subject is time, such as keep-alive or idle CPU. */
void deadline_sleep_ms(int milliseconds);

#endif
