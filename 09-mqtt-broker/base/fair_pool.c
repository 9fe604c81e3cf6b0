#include "base/fair_pool.h"

#include "base/hash.h"
#include "base/lock.h"
#include "base/table.h"
#include "reactor/log.h"
#include "reactor/memory.h"
#include "reactor/thread.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LONG_LINE_MS = 1000,
};

/* The jobs of one key. It exists while one of them is waiting or running. */
struct fair_line {
    struct table_link link;
    struct span key;
    struct list waiting; /* oldest first */
    size_t running;
    size_t ready_number; /* its place in the pool's `ready`, counted from 1; or 0 */
};

struct fair_pool {
    struct fair_pool_options options;
    struct lock lock; /* guards everything below, the lines, and the pool's fields of each job */
    pthread_cond_t changed;
    struct table lines;
    struct fair_line **ready; /* the lines that a thread may take a job from, in no order */
    size_t ready_count;
    size_t ready_capacity;
    size_t waiting_count;
    uint64_t draw_count;
    bool is_stopping;
    size_t named_threads;
    size_t idle_threads;
    size_t thread_count;
    pthread_t threads[];
};

/* ---- Lines. The lock is held. */

static struct fair_line *find_or_add_line(struct fair_pool *pool, struct span key)
{
    const uint64_t hash = hash_bytes(0, key);
    for (struct table_link *link = table_first(&pool->lines, hash); link; link = table_next(link)) {
        struct fair_line *line = CONTAINER_OF(link, struct fair_line, link);
        if (span_equals(line->key, key))
            return line;
    }
    struct fair_line *line = reactor_alloc(sizeof *line + key.length);
    uint8_t *cursor = (uint8_t *)(line + 1);
    *line = (struct fair_line){.key = span_copy(&cursor, key)};
    list_init(&line->waiting);
    table_insert(&pool->lines, &line->link, hash);
    return line;
}

static void add_to_ready(struct fair_pool *pool, struct fair_line *line)
{
    if (pool->ready_count == pool->ready_capacity) {
        pool->ready_capacity = 2 * pool->ready_capacity + 8;
        pool->ready =
            reactor_realloc(pool->ready, pool->ready_capacity * sizeof(struct fair_line *));
    }
    pool->ready[pool->ready_count++] = line;
    line->ready_number = pool->ready_count;
}

static void remove_from_ready(struct fair_pool *pool, struct fair_line *line)
{
    struct fair_line *last = pool->ready[--pool->ready_count];
    pool->ready[line->ready_number - 1] = last;
    last->ready_number = line->ready_number;
    line->ready_number = 0;
}

/* Call it after every change to a line. It frees a line that is no longer needed. */
static void update_line(struct fair_pool *pool, struct fair_line *line)
{
    const bool has_waiting = !list_is_empty(&line->waiting);
    const bool is_ready = has_waiting && (line->running == 0 || !pool->options.keeps_order);
    if (is_ready && line->ready_number == 0)
        add_to_ready(pool, line);
    else if (!is_ready && line->ready_number != 0)
        remove_from_ready(pool, line);
    if (!has_waiting && line->running == 0) {
        table_remove(&pool->lines, &line->link);
        free(line);
    }
}

static void leave_line(struct fair_pool *pool, struct fair_job *job)
{
    struct fair_line *line = job->line;
    list_remove(&job->link);
    job->line = NULL;
    pool->waiting_count--;
    update_line(pool, line);
}

static struct fair_job *choose_job(struct fair_pool *pool)
{
    const uint64_t random = hash_number(0, ++pool->draw_count) >> 32;
    const struct fair_line *line = pool->ready[random % pool->ready_count];
    struct fair_job *oldest = CONTAINER_OF(line->waiting.next, struct fair_job, link);
    struct fair_job *newest = CONTAINER_OF(line->waiting.previous, struct fair_job, link);
    const bool is_long = newest->submitted_ms > oldest->submitted_ms + LONG_LINE_MS;
    return is_long && !pool->options.keeps_order ? newest : oldest;
}

/* ---- Threads */

/* The lock is held, except while the job runs. */
static void run_one_job(struct fair_pool *pool)
{
    struct fair_job *job = choose_job(pool);
    struct fair_line *line = job->line;
    line->running++;
    leave_line(pool, job);
    lock_release(&pool->lock);
    job->run(job);
    lock_acquire(&pool->lock);
    line->running--;
    update_line(pool, line);
}

static void *run_jobs(void *context)
{
    struct fair_pool *pool = context;
    char name[32];
    lock_acquire(&pool->lock);
    (void)snprintf(name, sizeof name, "%s-%zu", pool->options.name, ++pool->named_threads);
    reactor_name_thread(name);
    while (!pool->is_stopping) {
        if (pool->ready_count > 0) {
            pool->idle_threads--;
            run_one_job(pool);
            pool->idle_threads++;
        } else {
            pthread_cond_wait(&pool->changed, &pool->lock.mutex);
        }
    }
    lock_release(&pool->lock);
    return NULL;
}

/* The lock is held. If no thread can be started, those that we have will do the work. */
static void add_thread_if_needed(struct fair_pool *pool)
{
    if (pool->waiting_count < pool->idle_threads || pool->thread_count == pool->options.max_threads)
        return;
    if (reactor_thread_start(&pool->threads[pool->thread_count], run_jobs, pool) == 0) {
        pool->thread_count++;
        pool->idle_threads++;
    }
}

/* The lock is held. */
static int admit(struct fair_pool *pool, struct span key, struct fair_job *job)
{
    if (pool->is_stopping)
        return -ESHUTDOWN;
    add_thread_if_needed(pool);
    if (pool->thread_count == 0)
        return -EAGAIN;
    struct fair_line *line = find_or_add_line(pool, key);
    if (pool->waiting_count >= pool->options.max_waiting && !list_is_empty(&line->waiting))
        return -EAGAIN;
    job->line = line;
    list_append(&line->waiting, &job->link);
    pool->waiting_count++;
    update_line(pool, line);
    pthread_cond_signal(&pool->changed);
    return 0;
}

struct fair_pool *fair_pool_new(struct fair_pool_options options)
{
    struct fair_pool *pool =
        reactor_alloc_zeroed(sizeof *pool + options.max_threads * sizeof(pthread_t));
    pool->options = options;
    lock_init(&pool->lock, LOCK_FAIR_POOL);
    reactor_require(pthread_cond_init(&pool->changed, NULL), "pthread_cond_init");
    return pool;
}

int fair_pool_submit(struct fair_pool *pool, struct span key, struct fair_job *job)
{
    lock_acquire(&pool->lock);
    const int result = admit(pool, key, job);
    lock_release(&pool->lock);
    return result;
}

bool fair_pool_withdraw(struct fair_pool *pool, struct fair_job *job)
{
    lock_acquire(&pool->lock);
    const bool was_waiting = job->line != NULL;
    if (was_waiting)
        leave_line(pool, job);
    lock_release(&pool->lock);
    return was_waiting;
}

size_t fair_pool_waiting(struct fair_pool *pool)
{
    lock_acquire(&pool->lock);
    const size_t count = pool->waiting_count;
    lock_release(&pool->lock);
    return count;
}

bool fair_pool_is_idle(struct fair_pool *pool)
{
    lock_acquire(&pool->lock);
    const bool is_idle = pool->lines.count == 0;
    lock_release(&pool->lock);
    return is_idle;
}

void fair_pool_stop(struct fair_pool *pool)
{
    lock_acquire(&pool->lock);
    pool->is_stopping = true;
    pthread_cond_broadcast(&pool->changed);
    lock_release(&pool->lock);
    for (size_t i = 0; i < pool->thread_count; i++)
        reactor_thread_join(pool->threads[i]);
}

size_t fair_pool_free(struct fair_pool *pool, void (*discard)(struct fair_job *job))
{
    const size_t count = pool->waiting_count;
    while (pool->ready_count > 0) {
        struct fair_job *job = choose_job(pool);
        leave_line(pool, job);
        discard(job);
    }
    table_free(&pool->lines);
    free(pool->ready);
    pthread_cond_destroy(&pool->changed);
    free(pool);
    return count;
}
