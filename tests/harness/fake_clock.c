/* The test's side of the fake clock. Only the test's own thread calls these. */
#include "harness/fake_clock.h"

#include "harness/deadline.h"
#include "harness/fail.h"
#include "harness/preload/clock_shim.h"
#include "harness/proc.h"
#include "harness/shim.h"

enum {
    TICK_NS = 5 * CLOCK_SHIM_NS_PER_MS
};

static struct shim_clock *shared;

static int64_t real_ns(clockid_t clock)
{
    struct timespec now;
    harness_must(clock_gettime(clock, &now), "clock_gettime");
    return clock_shim_ns(now);
}

void fake_clock_start(enum fake_clock_mode mode)
{
    if (shared)
        return;
    struct shim shim = shim_open("build/clock_shim.so", CLOCK_SHIM_VARIABLE, sizeof *shared);
    shared = shim.memory;
    shared->is_running = mode == FAKE_CLOCK_RUNNING;
    if (!shared->is_running) {
        shared->monotonic_ns = real_ns(CLOCK_MONOTONIC);
        shared->wall_ns = real_ns(CLOCK_REALTIME);
    }
    shim_enable(&shim);
}

/* A thread whose id is still 0 has only just taken its place in the list. */
static bool has_ended(const struct shim_loop *loop)
{
    const pid_t id = loop->thread_id;
    struct proc_thread thread;
    return id != 0 && (!proc_read_thread(id, id, &thread) || thread.state == 'Z');
}

/* Waits until each loop has taken a turn that began after this call, and has then had no work. */
static void await_round(struct deadline deadline)
{
    const uint32_t round = ++shared->round;
    for (uint32_t i = 0; i < shared->loop_count; i++) {
        while (shared->loops[i].idle_round != round && !has_ended(&shared->loops[i]))
            deadline_pause(deadline, "the server's loops to run out of work");
    }
}

/* One loop can hand work to another that has already reported itself idle. So rounds go on until
 * one passes in which no loop was busy. */
static void await_idle_loops(void)
{
    if (!shared)
        harness_fail("call fake_clock_start before starting the server");
    const struct deadline deadline = deadline_start();
    await_round(deadline);
    uint32_t busy_turns;
    do {
        busy_turns = shared->busy_turns;
        await_round(deadline);
    } while (shared->busy_turns != busy_turns);
}

static void jump(int64_t monotonic_ms, int64_t wall_ms)
{
    await_idle_loops();
    shared->wall_ns += wall_ms * CLOCK_SHIM_NS_PER_MS;
    shared->monotonic_ns += monotonic_ms * CLOCK_SHIM_NS_PER_MS;
    await_idle_loops();
}

void fake_clock_advance(int64_t milliseconds)
{
    jump(milliseconds, milliseconds);
}

void fake_clock_shift_wall(int64_t milliseconds)
{
    jump(0, milliseconds);
}

void fake_clock_tick(void)
{
    if (!shared || shared->is_running)
        return;
    shared->wall_ns += TICK_NS;
    shared->monotonic_ns += TICK_NS;
}

static int64_t read_ms(int64_t shared_ns, clockid_t clock)
{
    return (shared_ns + (shared->is_running ? real_ns(clock) : 0)) / CLOCK_SHIM_NS_PER_MS;
}

int64_t fake_clock_now_ms(void)
{
    return read_ms(shared->monotonic_ns, CLOCK_MONOTONIC);
}

int64_t fake_clock_wall_ms(void)
{
    return read_ms(shared->wall_ns, CLOCK_REALTIME);
}
