/* The order in which the pool behind logins and the message hook runs its jobs. */
#include "base/fair_pool.h"
#include "harness/harness.h"
#include "reactor/memory.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>

struct numbered_job {
    struct fair_job job;
    int turn; /* 1 for the first job to run, and so on */
};

static sem_t started;
static sem_t may_finish;
static atomic_int turns;

static void run(struct fair_job *job)
{
    CONTAINER_OF(job, struct numbered_job, job)->turn = ++turns;
    sem_post(&started);
    sem_wait(&may_finish);
}

static struct numbered_job *submit(struct fair_pool *pool, const char *key, uint64_t at_ms)
{
    struct numbered_job *job = scratch_allocate(sizeof *job);
    job->job = (struct fair_job){.run = run, .submitted_ms = at_ms};
    return fair_pool_submit(pool, span_of(key), &job->job) == 0 ? job : NULL;
}

/* One job of the key "busy" is running when this returns. */
static struct fair_pool *busy_pool(size_t threads, size_t max_waiting, bool keeps_order)
{
    sem_init(&started, 0, 0);
    sem_init(&may_finish, 0, 0);
    struct fair_pool *pool =
        fair_pool_new((struct fair_pool_options){"test", threads, max_waiting, keeps_order});
    submit(pool, "busy", 0);
    sem_wait(&started);
    return pool;
}

static void let_start(int count)
{
    for (int i = 0; i < count; i++) {
        sem_post(&may_finish);
        sem_wait(&started);
    }
}

static void ignore(struct fair_job *job)
{
    (void)job;
}

static void finish(struct fair_pool *pool)
{
    for (int i = 0; i < 1000; i++)
        sem_post(&may_finish);
    fair_pool_stop(pool);
    cr_assert_null(submit(pool, "late", 0));
    fair_pool_free(pool, ignore);
}

Test(fair_pool, a_key_with_one_job_does_not_wait_for_a_key_with_hundreds, .timeout = 20)
{
    struct fair_pool *pool = busy_pool(1, 500, false);
    for (int i = 0; i < 500; i++)
        cr_assert_not_null(submit(pool, "flood", 0));
    cr_assert_null(submit(pool, "flood", 0));
    const struct numbered_job *other = submit(pool, "other", 0);
    let_start(40);
    cr_assert(other != NULL && other->turn != 0);
    finish(pool);
}

Test(fair_pool, a_short_line_goes_oldest_first_and_a_long_one_newest_first, .timeout = 20)
{
    struct fair_pool *pool = busy_pool(1, 500, false);
    const struct numbered_job *jobs[] = {submit(pool, "a", 0), submit(pool, "a", 900),
                                         submit(pool, "a", 5000)};
    let_start(3);
    if (jobs[0] == NULL || jobs[1] == NULL || jobs[2] == NULL)
        harness_fail("a job was refused");
    cr_assert(jobs[2]->turn == 2 && jobs[0]->turn == 3 && jobs[1]->turn == 4);
    finish(pool);
}

Test(fair_pool, an_ordered_key_runs_one_job_at_a_time_while_others_pass, .timeout = 20)
{
    struct fair_pool *pool = busy_pool(4, 500, true);
    struct numbered_job *second = submit(pool, "busy", 0);
    const struct numbered_job *other = submit(pool, "other", 0);
    sem_wait(&started);
    cr_assert_eq(other->turn, 2);
    cr_assert(fair_pool_withdraw(pool, &second->job));
    cr_assert_not(fair_pool_is_idle(pool));
    finish(pool);
    cr_assert_eq(second->turn, 0);
}
