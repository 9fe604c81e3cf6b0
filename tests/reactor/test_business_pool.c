/* Slow work off the loop: its order, its limit, and channels that close while it runs. */
#include "rig/rig.h"

#include "reactor/business_pool.h"
#include "reactor/framers.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum {
    MAX_JOBS = 4,
};

static struct business_pool *pool;
static sem_t gate;
static bool job_was_done;

static void start(void)
{
    rig_start();
    harness_must(sem_init(&gate, 0, 0), "sem_init");
    cr_assert_eq(business_pool_start(&pool, 2, MAX_JOBS), 0);
}

static void finish(void)
{
    business_pool_stop(pool);
    rig_stop();
    business_pool_free(pool);
}

TestSuite(business_pool, .init = start, .timeout = 90);

struct line_job {
    struct business_job job;
    const char *line;
};

static void work(struct business_job *job)
{
    if (strcmp(CONTAINER_OF(job, struct line_job, job)->line, "wait") == 0) {
        rig_note("waiting");
        sem_wait(&gate);
    }
}

static void done(struct business_job *job, struct channel *channel)
{
    const char *line = CONTAINER_OF(job, struct line_job, job)->line;
    job_was_done = true;
    if (!event_loop_is_current(job->channel.loop))
        rig_note("wrong-thread");
    rig_note(channel != NULL ? "done:%s" : "orphan:%s", line);
}

static void submit(struct handler_context *context, struct pipeline_message *line)
{
    struct line_job *job = scratch_allocate(sizeof *job);
    job->job = (struct business_job){.work = work, .done = done};
    job->line = scratch_printf("%.*s", (int)line->bytes.length, line->bytes.data);
    int result = business_pool_submit(pool, context->channel, &job->job);
    if (result < 0)
        rig_note("%s:%s", job->line, rig_error_name(result));
}

static void note_life(struct handler_context *context, enum channel_event event)
{
    if (event == CHANNEL_ACTIVE || event == CHANNEL_INACTIVE)
        rig_note(event == CHANNEL_ACTIVE ? "active" : "inactive");
    handler_fire_event(context, event);
}

static void submit_lines(struct channel *channel)
{
    static const struct handler handler = {.read = submit, .event = note_life};
    line_framer_add(channel, 10);
    pipeline_add_last(channel, &handler);
}

static int open_with_a_stuck_job(void)
{
    int peer = rig_open(submit_lines);
    tcp_send_text(peer, "wait\n");
    rig_expect("waiting");
    return peer;
}

Test(business_pool, a_slow_job_delays_its_own_channels_jobs_and_no_others)
{
    tcp_send_text(open_with_a_stuck_job(), "a\nb\n");
    for (int i = 0; i < 3; i++) {
        tcp_send_text(rig_open(submit_lines), "other\n");
        rig_expect("done:other");
    }
    sem_post(&gate);
    rig_expect("done:wait done:a done:b");
    finish();
}

Test(business_pool, a_job_outlives_its_channel)
{
    close(open_with_a_stuck_job());
    rig_expect("inactive");
    sem_post(&gate);
    rig_expect("orphan:wait");
    finish();
}

Test(business_pool, refuses_jobs_past_its_limit_and_finishes_the_rest_when_stopped)
{
    int peer = open_with_a_stuck_job();
    tcp_send_text(peer, "1\n2\n3\n4\n5\n");
    rig_expect("5:EAGAIN");
    sem_post(&gate);
    business_pool_stop(pool);
    rig_expect("done:wait done:1 done:2 done:3 done:4");

    tcp_send_text(peer, "6\n");
    rig_expect("6:ESHUTDOWN");
    rig_stop();
    business_pool_free(pool);
}

/* A shutdown that did not wait for the job would have freed the loop long before this ends. */
static void *open_the_gate_late(void *unused)
{
    usleep(200 * 1000);
    sem_post(&gate);
    return unused;
}

Test(business_pool, a_shutdown_waits_for_a_job_whose_pool_was_not_stopped_first)
{
    close(open_with_a_stuck_job());
    rig_expect("inactive");
    pthread_t opener;
    cr_assert_eq(pthread_create(&opener, NULL, open_the_gate_late, NULL), 0);
    rig_stop();
    cr_assert(job_was_done);
    pthread_join(opener, NULL);
    business_pool_stop(pool);
    business_pool_free(pool);
}
