/* Stands in front of the calls that start threads, put them to sleep and wake them. */
#include "recorder/preload/preload.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

struct launch {
    void *(*run)(void *context);
    void *context;
    int32_t parent;
};

static void note(const char *name, enum call_action action, int32_t argument)
{
    struct record record;
    record_prepare(&record, name, action, -1, 0);
    record.call.argument = argument;
    record_begin(&record);
    record_finish(&record, 0);
}

static void begin(struct record *record, const char *name, enum call_action action,
                  uintptr_t object, int32_t timeout_ms, uintptr_t caller)
{
    record_prepare(record, name, action, -1, caller);
    record->call.object = object;
    record->call.timeout_ms = timeout_ms;
    record->call.blocking = timeout_ms != 0;
    record_begin(record);
}

/* For the functions that return an error number and leave errno alone. */
static int end_with_number(struct record *record, int error)
{
    record_result(record, error);
    record->call.error = error;
    return (int)record_end(record);
}

/* A key's destructor runs however the thread ends: by returning, pthread_exit or cancellation. */
static pthread_key_t ending_key;

static void note_end(void *context)
{
    (void)context;
    record_thread_ending();
    note("thread ends", CALL_THREAD_END, 0);
}

__attribute__((constructor)) static void create_key(void)
{
    pthread_key_create(&ending_key, note_end);
}

static void *run_thread(void *context)
{
    struct launch launch = *(struct launch *)context;
    free(context);
    pthread_setspecific(ending_key, &ending_key);
    note("thread starts", CALL_THREAD_START, launch.parent);
    return launch.run(launch.context);
}

static int wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*run)(void *), void *context)
{
    struct launch *launch = malloc(sizeof *launch);
    if (!launch)
        return EAGAIN;
    struct record record;
    begin(&record, "pthread_create", CALL_SPAWN, 0, 0, CALLER);
    *launch = (struct launch){run, context, record.call.thread};
    int error = REAL(pthread_create)(thread, attributes, run_thread, launch);
    if (error)
        free(launch);
    return end_with_number(&record, error);
}
REPLACE(pthread_create);

static pid_t wrap_fork(void)
{
    struct record record;
    begin(&record, "fork", CALL_SPAWN, 0, 0, CALLER);
    pid_t child = REAL(fork)();
    fault_note_fork(child);
    if (child != 0)
        return (pid_t)record_finish(&record, child);
    record_forked();
    descriptor_unlock_watches(); /* the thread that held the lock was not copied */
    note("process starts", CALL_THREAD_START, record.call.thread);
    return 0;
}
REPLACE(fork);

static int wrap_pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *lock)
{
    struct record record;
    begin(&record, "pthread_cond_wait", CALL_AWAIT, (uintptr_t)condition, -1, CALLER);
    return end_with_number(&record, REAL(pthread_cond_wait)(condition, lock));
}
REPLACE(pthread_cond_wait);

/* The time left until a deadline. Nothing tells us a condition variable's clock, but only the
 * calendar's clock has counted a billion seconds. */
static int32_t milliseconds_until(const struct timespec *deadline)
{
    struct timespec now;
    clock_gettime(deadline->tv_sec > 1000000000 ? CLOCK_REALTIME : CLOCK_MONOTONIC, &now);
    struct timespec left = {.tv_sec = deadline->tv_sec - now.tv_sec,
                            .tv_nsec = deadline->tv_nsec - now.tv_nsec};
    int32_t milliseconds = left.tv_sec < 0 ? 0 : record_milliseconds(&left);
    return milliseconds < 0 ? 0 : milliseconds;
}

static int wrap_pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *lock,
                                       const struct timespec *deadline)
{
    struct record record;
    begin(&record, "pthread_cond_timedwait", CALL_AWAIT, (uintptr_t)condition,
          milliseconds_until(deadline), CALLER);
    return end_with_number(&record, REAL(pthread_cond_timedwait)(condition, lock, deadline));
}
REPLACE(pthread_cond_timedwait);

static int wrap_pthread_cond_signal(pthread_cond_t *condition)
{
    struct record record;
    begin(&record, "pthread_cond_signal", CALL_NOTIFY, (uintptr_t)condition, 0, CALLER);
    return end_with_number(&record, REAL(pthread_cond_signal)(condition));
}
REPLACE(pthread_cond_signal);

static int wrap_pthread_cond_broadcast(pthread_cond_t *condition)
{
    struct record record;
    begin(&record, "pthread_cond_broadcast", CALL_NOTIFY, (uintptr_t)condition, 0, CALLER);
    return end_with_number(&record, REAL(pthread_cond_broadcast)(condition));
}
REPLACE(pthread_cond_broadcast);

static int wrap_sem_wait(sem_t *semaphore)
{
    struct record record;
    begin(&record, "sem_wait", CALL_AWAIT, (uintptr_t)semaphore, -1, CALLER);
    return (int)record_finish(&record, REAL(sem_wait)(semaphore));
}
REPLACE(sem_wait);

static int wrap_sem_post(sem_t *semaphore)
{
    struct record record;
    begin(&record, "sem_post", CALL_NOTIFY, (uintptr_t)semaphore, 0, CALLER);
    return (int)record_finish(&record, REAL(sem_post)(semaphore));
}
REPLACE(sem_post);

static int wrap_pthread_join(pthread_t thread, void **result)
{
    struct record record;
    begin(&record, "pthread_join", CALL_AWAIT, 0, -1, CALLER);
    return end_with_number(&record, REAL(pthread_join)(thread, result));
}
REPLACE(pthread_join);

static int wrap_sigwait(const sigset_t *signals, int *number)
{
    struct record record;
    begin(&record, "sigwait", CALL_AWAIT, 0, -1, CALLER);
    return end_with_number(&record, REAL(sigwait)(signals, number));
}
REPLACE(sigwait);

static unsigned wrap_sleep(unsigned seconds)
{
    struct record record;
    const struct timespec time = {.tv_sec = (time_t)seconds};
    begin(&record, "sleep", CALL_SLEEP, 0, record_milliseconds(&time), CALLER);
    return (unsigned)record_finish(&record, REAL(sleep)(seconds));
}
REPLACE(sleep);

static int wrap_usleep(unsigned microseconds)
{
    struct record record;
    begin(&record, "usleep", CALL_SLEEP, 0, (int32_t)((microseconds + 999ULL) / 1000), CALLER);
    return (int)record_finish(&record, REAL(usleep)(microseconds));
}
REPLACE(usleep);

static int wrap_nanosleep(const struct timespec *time, struct timespec *left)
{
    struct record record;
    begin(&record, "nanosleep", CALL_SLEEP, 0, record_milliseconds(time), CALLER);
    return (int)record_finish(&record, REAL(nanosleep)(time, left));
}
REPLACE(nanosleep);

static int wrap_clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
                                struct timespec *left)
{
    struct record record;
    begin(&record, "clock_nanosleep", CALL_SLEEP, 0,
          flags & TIMER_ABSTIME ? milliseconds_until(time) : record_milliseconds(time), CALLER);
    return end_with_number(&record, REAL(clock_nanosleep)(clock, flags, time, left));
}
REPLACE(clock_nanosleep);
