/* The broker's own time, in milliseconds. Expiry times and due times are readings of it, in memory
 * and on the disk. There is one such clock in a process, and any thread may read it.
 *
 * It starts at the date, and then follows the monotonic clock. So a delay of one second lasts one
 * second, even if somebody sets the date meanwhile. Only the time for which the broker is down has
 * to be read from the date, since no other clock runs on through a reboot. For that the store keeps
 * a mark: what the two clocks said at one moment. */
#ifndef BASE_STEADY_CLOCK_H
#define BASE_STEADY_CLOCK_H

#include <stdbool.h>
#include <stdint.h>

struct clock_mark {
    uint64_t steady_ms;
    uint64_t date_ms; /* since 1970 */
};

uint64_t steady_clock_ms(void);

struct clock_mark steady_clock_mark(void);

/* Whether the date has been set since the mark was taken. If so, a new mark must be stored, or the
 * next start would take the jump for time that has passed. */
bool steady_clock_date_was_set(struct clock_mark since);

/* At a start, before any stored time is judged. The clock goes on from the mark, plus as much as
 * the date has moved forward since. */
void steady_clock_resume(struct clock_mark latest);

#endif
