/* Bad use and bad luck. Handlers close, abort, move, pause and remove at random, inside their own
 * callbacks and their neighbours'; clients reset at random; an outside thread writes to channels
 * that are long gone; and the loops are shut down in the middle of it. A sanitizer judges memory
 * and threads. This program checks that every channel, future and job ended exactly once. */
#include "rig/rig.h"

#include "reactor/business_pool.h"
#include "reactor/framers.h"
#include "reactor/idle_state.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    ROUNDS = 6,
    CHANNELS_A_ROUND = 150,
    CLIENTS = 16,
    KNOWN = 32,
    MAX_OPEN_FUTURES = 2000,
};

enum mischief {
    CLOSE,
    ABORT,
    ABORT_ANOTHER,
    MOVE,
    PAUSE,
    REPLACE_HANDLER,
    SUBMIT_JOB,
    WRITE_TO_ANOTHER,
    MISCHIEFS,
};

static struct event_loop_group *workers;
static struct business_pool *pool;
static atomic_long channels_made, open_channels, open_futures, open_jobs;
static atomic_bool clients_go_on, outsider_goes_on;
static _Thread_local struct random generator;

static pthread_mutex_t known_lock = PTHREAD_MUTEX_INITIALIZER;
static struct channel_handle known[KNOWN];

static size_t roll(size_t bound)
{
    static _Atomic uint64_t threads;
    if (generator.state == 0)
        generator = random_seeded(++threads);
    return random_below(&generator, bound);
}

/* Returns a channel that may be long gone, and remembers `newcomer` in its place unless NULL. */
static struct channel_handle swap_known(const struct channel *newcomer)
{
    pthread_mutex_lock(&known_lock);
    struct channel_handle *place = &known[roll(KNOWN)];
    struct channel_handle handle = *place;
    if (newcomer != NULL)
        *place = channel_handle(newcomer);
    pthread_mutex_unlock(&known_lock);
    return handle;
}

static void future_done(struct future *future, int result)
{
    (void)result;
    open_futures--;
    free(future);
}

static struct future *new_future(void)
{
    struct future *future = reactor_alloc_zeroed(sizeof *future);
    future->done = future_done;
    open_futures++;
    return future;
}

/* Large enough to be shared, so that its last release is on some other thread. */
static void write_to_another(void)
{
    if (open_futures > MAX_OPEN_FUTURES)
        return;
    struct byte_buf *buf = byte_buf_new(3000);
    memset(buf->data, 'x', buf->capacity);
    channel_post_write(swap_known(NULL), (struct byte_slice){buf->data, buf->capacity, buf},
                       new_future());
    byte_buf_release(buf);
}

static void job_work(struct business_job *job)
{
    (void)job;
    sched_yield();
}

static void job_done(struct business_job *job, struct channel *channel)
{
    if (channel != NULL)
        rig_write(channel, "done\n", new_future());
    open_jobs--;
    free(job);
}

static void submit_job(struct channel *channel)
{
    struct business_job *job = reactor_alloc(sizeof *job);
    *job = (struct business_job){.work = job_work, .done = job_done};
    open_jobs++;
    if (business_pool_submit(pool, channel, job) < 0)
        job_done(job, NULL);
}

static void abort_another(void)
{
    struct channel_handle handle = swap_known(NULL);
    if (handle.loop != NULL && event_loop_is_current(handle.loop) && channel_from_handle(handle))
        channel_abort(channel_from_handle(handle));
}

static const struct handler rascal;

static void misbehave(struct handler_context *context)
{
    struct channel *channel = context->channel;
    switch (roll(3 * (size_t)MISCHIEFS)) {
    case CLOSE:
        channel_close(channel, new_future());
        break;
    case ABORT:
        channel_abort(channel);
        break;
    case ABORT_ANOTHER:
        abort_another();
        break;
    case MOVE:
        channel_move(channel, event_loop_group_next(workers));
        break;
    case PAUSE:
        channel_pause_reading(channel);
        break;
    case REPLACE_HANDLER:
        pipeline_add_before(context, &rascal);
        pipeline_remove(context);
        break;
    case SUBMIT_JOB:
        submit_job(channel);
        break;
    case WRITE_TO_ANOTHER:
        write_to_another();
        break;
    default:
        channel_resume_reading(channel);
    }
}

static void rascal_read(struct handler_context *context, struct pipeline_message *line)
{
    misbehave(context);
    handler_write(context, line, new_future());
}

static void rascal_event(struct handler_context *context, enum channel_event event)
{
    if (event == CHANNEL_INACTIVE)
        open_channels--;
    swap_known(context->channel);
    misbehave(context);
    handler_fire_event(context, event);
}

static const struct handler rascal = {"rascal", .read = rascal_read, .event = rascal_event};

static void initialize(struct channel *channel, void *context)
{
    (void)context;
    channels_made++;
    open_channels++;
    idle_state_add(channel, 5, 20);
    line_framer_add(channel, 1000);
    pipeline_add_last(channel, &rascal);
}

static void *run_clients(void *port)
{
    int clients[CLIENTS];
    memset(clients, -1, sizeof clients);
    while (clients_go_on) {
        int *client = &clients[roll(CLIENTS)];
        char replies[8192];
        if (*client < 0) {
            *client = tcp_try_connect("127.0.0.1", *(const uint16_t *)port);
        } else if (roll(10) == 0 || send(*client, "a\nbb\nccc\nd", 10, MSG_NOSIGNAL) < 0 ||
                   recv(*client, replies, sizeof replies, 0) == 0) {
            tcp_reset(*client);
            *client = -1;
        }
    }
    for (size_t i = 0; i < CLIENTS; i++) {
        if (clients[i] >= 0)
            close(clients[i]);
    }
    return NULL;
}

static void *run_outsider(void *context)
{
    for (; outsider_goes_on; sched_yield())
        write_to_another();
    return context;
}

static void require(bool condition, const char *what)
{
    if (!condition)
        harness_fail("%s", what);
}

static uint16_t start_server(struct event_loop_group **boss)
{
    static const struct channel_options child = {initialize, .high_water_mark = 4000};
    struct event_loop_group_options options = {.loops = 3, .trigger = rig_trigger()};
    char bound[CHANNEL_ADDRESS_SIZE];
    require(event_loop_group_start(boss, &(struct event_loop_group_options){.loops = 1}) == 0 &&
                event_loop_group_start(&workers, &options) == 0 &&
                business_pool_start(&pool, 2, 8) == 0 &&
                bootstrap_listen(
                    &(struct server_bootstrap){*boss, workers, "127.0.0.1", 0, .child = &child},
                    bound) == 0,
            "the server did not start");
    return (uint16_t)strtoul(strrchr(bound, ':') + 1, NULL, 10);
}

static void run_round(uint64_t deadline_ms)
{
    struct event_loop_group *boss;
    uint16_t port = start_server(&boss);
    pthread_t clients;
    pthread_t outsider;
    channels_made = 0;
    clients_go_on = outsider_goes_on = true;
    require(pthread_create(&clients, NULL, run_clients, &port) == 0 &&
                pthread_create(&outsider, NULL, run_outsider, NULL) == 0,
            "the threads did not start");
    for (struct deadline deadline = deadline_start(); channels_made < CHANNELS_A_ROUND;)
        deadline_pause(deadline, "enough connections");

    outsider_goes_on = false;
    pthread_join(outsider, NULL);
    business_pool_stop(pool);
    event_loop_group_shutdown(boss, 0);
    event_loop_group_shutdown(workers, deadline_ms);
    business_pool_free(pool);
    clients_go_on = false;
    pthread_join(clients, NULL);
    memset(known, 0, sizeof known);

    require(open_channels == 0, "a channel did not get CHANNEL_INACTIVE exactly once");
    require(open_futures == 0, "a future was not done exactly once");
    require(open_jobs == 0, "a job was not done exactly once");
}

int main(void)
{
    for (uint64_t round = 0; round < ROUNDS; round++)
        run_round(round % 3 * 10);
    return 0;
}
