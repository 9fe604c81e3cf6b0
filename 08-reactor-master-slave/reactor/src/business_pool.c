/* A queue of jobs under one lock, and threads that take them.
 *
 * A thread that draws a job of a channel that another thread is serving passes it to that thread.
 * So a channel's jobs keep their order, and yet no job waits while a thread is free to run it. */
#include "../business_pool.h"

#include "../log.h"
#include "../memory.h"
#include "../thread.h"
#include "event_loop_private.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

struct job_list {
    struct business_job *first;
    struct business_job *last;
};

struct pool_thread {
    struct business_pool *pool;
    pthread_t thread;
    struct channel_handle serving; /* all zero between channels */
    struct job_list passed;        /* more jobs of that channel */
};

struct business_pool {
    pthread_mutex_t lock; /* guards everything below, and the threads' `serving` and `passed` */
    pthread_cond_t changed;
    struct job_list queue;
    size_t waiting;
    size_t max_jobs;
    bool stopping;
    size_t size;
    struct pool_thread threads[];
};

static void append(struct job_list *list, struct business_job *job)
{
    job->next = NULL;
    if (list->first == NULL)
        list->first = job;
    else
        list->last->next = job;
    list->last = job;
}

static struct business_job *pop(struct job_list *list)
{
    struct business_job *job = list->first;
    if (job != NULL)
        list->first = job->next;
    return job;
}

/* With the lock held. */
static struct pool_thread *thread_serving(struct business_pool *pool, struct channel_handle channel)
{
    for (size_t i = 0; i < pool->size; i++) {
        struct channel_handle serving = pool->threads[i].serving;
        if (serving.loop == channel.loop && serving.slot == channel.slot &&
            serving.generation == channel.generation)
            return &pool->threads[i];
    }
    return NULL;
}

/* With the lock held. NULL when the pool is stopping and nothing is left for this thread. */
static struct business_job *wait_for_job(struct pool_thread *self)
{
    struct business_pool *pool = self->pool;
    if (self->passed.first != NULL)
        return pop(&self->passed);

    self->serving = (struct channel_handle){0};
    for (;;) {
        while (pool->queue.first == NULL && !pool->stopping)
            pthread_cond_wait(&pool->changed, &pool->lock);
        struct business_job *job = pop(&pool->queue);
        if (job == NULL)
            return NULL;
        struct pool_thread *other = thread_serving(pool, job->channel);
        if (other == NULL) {
            self->serving = job->channel;
            return job;
        }
        append(&other->passed, job);
    }
}

static void finish_on_loop(struct task *task)
{
    struct business_job *job = CONTAINER_OF(task, struct business_job, task);
    job->done(job, channel_from_handle(job->channel));
}

static void *run_jobs(void *context)
{
    struct pool_thread *self = context;
    struct business_pool *pool = self->pool;
    char name[32];
    (void)snprintf(name, sizeof name, "pool-%td", self - pool->threads + 1);
    reactor_name_thread(name);

    pthread_mutex_lock(&pool->lock);
    for (struct business_job *job; (job = wait_for_job(self)) != NULL;) {
        pool->waiting--;
        pthread_mutex_unlock(&pool->lock);
        job->work(job);
        REACTOR_TRACE("handoff", "a finished job, back to its loop");
        /* The loop may run the task, and free the job, before event_loop_post has returned. The
         * count goes down only afterwards, so that a shutdown cannot free the loop under us. */
        struct event_loop *loop = job->channel.loop;
        event_loop_post(loop, &job->task);
        loop->jobs_away--;
        pthread_mutex_lock(&pool->lock);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

int business_pool_start(struct business_pool **pool, size_t threads, size_t max_jobs)
{
    if (threads == 0)
        return -EINVAL;
    struct business_pool *started =
        reactor_alloc_zeroed(sizeof *started + threads * sizeof *started->threads);
    reactor_require(pthread_mutex_init(&started->lock, NULL), "pthread_mutex_init");
    reactor_require(pthread_cond_init(&started->changed, NULL), "pthread_cond_init");
    started->max_jobs = max_jobs;

    for (; started->size < threads; started->size++) {
        struct pool_thread *thread = &started->threads[started->size];
        thread->pool = started;
        int result = reactor_thread_start(&thread->thread, run_jobs, thread);
        if (result < 0) {
            business_pool_stop(started);
            business_pool_free(started);
            return result;
        }
    }
    *pool = started;
    return 0;
}

/* With the lock held. */
static int admit(struct business_pool *pool, struct channel *channel, struct business_job *job)
{
    if (pool->stopping)
        return -ESHUTDOWN;
    if (pool->waiting >= pool->max_jobs)
        return -EAGAIN;
    REACTOR_TRACE("handoff", "fd %d: a job, to the business pool", channel_fd(channel));
    job->channel = channel_handle(channel);
    job->channel.loop->jobs_away++;
    job->task.run = finish_on_loop;
    append(&pool->queue, job);
    pool->waiting++;
    pthread_cond_signal(&pool->changed);
    return 0;
}

int business_pool_submit(struct business_pool *pool, struct channel *channel,
                         struct business_job *job)
{
    pthread_mutex_lock(&pool->lock);
    int result = admit(pool, channel, job);
    pthread_mutex_unlock(&pool->lock);
    return result;
}

void business_pool_stop(struct business_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    for (size_t i = 0; i < pool->size; i++)
        reactor_thread_join(pool->threads[i].thread);
}

void business_pool_free(struct business_pool *pool)
{
    pthread_cond_destroy(&pool->changed);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}
