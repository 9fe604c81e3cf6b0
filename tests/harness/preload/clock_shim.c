/* Preloaded into a server, where it stands in for the C library's clock and timed waits.
 * fake_clock.h describes what a test does with it. */
#include "clock_shim.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    LONGEST_WAIT_MS = 2
};

static pthread_once_t once = PTHREAD_ONCE_INIT;
static struct shim_clock *shared;
static int (*real_clock_gettime)(clockid_t, struct timespec *);
static int (*real_epoll_wait)(int, struct epoll_event *, int, int);
static int (*real_timedwait)(pthread_cond_t *, pthread_mutex_t *, const struct timespec *);
static int (*real_clockwait)(pthread_cond_t *, pthread_mutex_t *, clockid_t,
                             const struct timespec *);

static void attach(void)
{
    real_clock_gettime = dlsym(RTLD_NEXT, "clock_gettime");
    real_epoll_wait = dlsym(RTLD_NEXT, "epoll_wait");
    real_timedwait = dlsym(RTLD_NEXT, "pthread_cond_timedwait");
    real_clockwait = dlsym(RTLD_NEXT, "pthread_cond_clockwait");
    const char *path = getenv(CLOCK_SHIM_VARIABLE);
    const int fd = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (shared == MAP_FAILED)
        abort();
    close(fd);
}

static int64_t real_ns(clockid_t clock)
{
    struct timespec now;
    if (real_clock_gettime(clock, &now) < 0)
        abort();
    return clock_shim_ns(now);
}

static bool is_wall(clockid_t clock)
{
    return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
}

static bool is_monotonic(clockid_t clock)
{
    return clock == CLOCK_MONOTONIC || clock == CLOCK_MONOTONIC_COARSE || clock == CLOCK_BOOTTIME;
}

static int64_t fake_ns(clockid_t clock)
{
    return (is_wall(clock) ? shared->wall_ns : shared->monotonic_ns) +
           (shared->is_running ? real_ns(clock) : 0);
}

static struct timespec to_timespec(int64_t nanoseconds)
{
    return (struct timespec){.tv_sec = (time_t)(nanoseconds / CLOCK_SHIM_NS_PER_SECOND),
                             .tv_nsec = (long)(nanoseconds % CLOCK_SHIM_NS_PER_SECOND)};
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's are reserved. */

int clock_gettime(clockid_t clock, struct timespec *now)
{
    pthread_once(&once, attach);
    if (!is_wall(clock) && !is_monotonic(clock))
        return real_clock_gettime(clock, now);
    *now = to_timespec(fake_ns(clock));
    return 0;
}

static struct shim_loop *add_loop(void)
{
    const uint32_t index = shared->loop_count++;
    if (index >= CLOCK_SHIM_MAX_LOOPS)
        abort();
    shared->loops[index].thread_id = gettid();
    return &shared->loops[index];
}

/* The kernel does not know that the clock has jumped, so every wait is cut short. The loop then
 * reads the clock and finds for itself which timers are due. */
int epoll_wait(int epoll_fd, struct epoll_event *events, int capacity, int timeout_ms)
{
    static _Thread_local struct shim_loop *loop;
    static _Thread_local uint32_t round_of_last_turn;
    pthread_once(&once, attach);
    if (!loop)
        loop = add_loop();

    const bool is_long = timeout_ms < 0 || timeout_ms > LONGEST_WAIT_MS;
    const int count =
        real_epoll_wait(epoll_fd, events, capacity, is_long ? LONGEST_WAIT_MS : timeout_ms);
    if (count == 0 && timeout_ms != 0)
        loop->idle_round = round_of_last_turn;
    else
        shared->busy_turns++;
    round_of_last_turn = shared->round;
    return count;
}

/* The deadline was worked out from the fake clock, and the kernel would compare it with the real
 * one. So this waits, in real time, for as long as the caller meant to. */
int pthread_cond_clockwait(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                           const struct timespec *deadline)
{
    pthread_once(&once, attach);
    const int64_t left_ns = clock_shim_ns(*deadline) - fake_ns(clock);
    const struct timespec end = to_timespec(real_ns(clock) + (left_ns > 0 ? left_ns : 0));
    if (!real_clockwait) /* musl has only the older call */
        return real_timedwait(condition, mutex, &end);
    return real_clockwait(condition, mutex, clock, &end);
}

/* A condition cannot be asked which clock it uses. The two clocks are decades apart, so the one
 * that is nearer to the deadline is the one. */
int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex,
                           const struct timespec *deadline)
{
    pthread_once(&once, attach);
    const int64_t midway_ns = (fake_ns(CLOCK_MONOTONIC) + fake_ns(CLOCK_REALTIME)) / 2;
    const clockid_t clock = clock_shim_ns(*deadline) > midway_ns ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    return pthread_cond_clockwait(condition, mutex, clock, deadline);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
