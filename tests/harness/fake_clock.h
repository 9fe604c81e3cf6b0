/* Lets a test set the time that its servers see, so that it need not sleep until a timer is due:
 *
 *     fake_clock_start(FAKE_CLOCK_STILL);
 *     struct process *broker = stage_start(9, NULL);
 *     ...
 *     fake_clock_advance(3600 * 1000);
 *
 * The servers run with preload/clock_shim.c, and are not built in any special way. They must wait
 * in epoll_wait, so stages 01 to 03 cannot use it. The test's own clock stays real, and so do its
 * deadlines. The reactor rounds timers up, so go 1 ms past the moment at which one is due. */
#ifndef HARNESS_FAKE_CLOCK_H
#define HARNESS_FAKE_CLOCK_H

#include <stdint.h>

enum fake_clock_mode {
    FAKE_CLOCK_STILL,  /* time passes only in fake_clock_advance, however slow the machine is */
    FAKE_CLOCK_RUNNING /* real time passes as well */
};

/* Every process that the test starts from now on uses the one fake clock, so a restarted server
 * goes on from the same time. A second call does nothing. */
void fake_clock_start(enum fake_clock_mode mode);

/* Moves the monotonic clock and the wall clock forward, in one jump. Before the jump, it waits for
 * the servers' loops to handle what they have received. After it, it waits for them to run every
 * timer that is due. So a test can also show that something has not happened yet.
 *
 * To a server, a jump far past a timer looks like a pause of its own, for which it gives a client
 * that is halfway through a packet more time. */
void fake_clock_advance(int64_t milliseconds);

/* The same for the wall clock alone, forward or back, as when an operator sets the date. */
void fake_clock_shift_wall(int64_t milliseconds);

/* Moves a still clock on by a few milliseconds, and waits for nothing. A server's shutdown has
 * timers of its own, so process_stop calls this until the server has ended. */
void fake_clock_tick(void);

/* What the servers' monotonic clock and wall clock read now. */
int64_t fake_clock_now_ms(void);
int64_t fake_clock_wall_ms(void);

#endif
