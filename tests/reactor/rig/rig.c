/* The loops and the channel under test. Each test is a process of its own, so these are globals. */
#include "rig.h"

#include <fcntl.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    LOOPS = 2,
    QUIET_MS = 10,
    SMALL_SEND_BUFFER = 32 << 10,
};

struct channel_options rig_options;

static struct event_loop_group *group;
static void (*build_pipeline)(struct channel *channel);
static struct channel_handle handle;
static sem_t held;
static sem_t released;

const char *rig_trigger_name(void)
{
    const char *run = getenv("NINESTEP_RUN");
    return run != NULL && strcmp(run, "edge") == 0 ? "edge" : "level";
}

enum event_loop_trigger rig_trigger(void)
{
    return strcmp(rig_trigger_name(), "edge") == 0 ? EVENT_LOOP_EDGE : EVENT_LOOP_LEVEL;
}

void rig_start(void)
{
    struct event_loop_group_options options = {"worker", LOOPS, .trigger = rig_trigger()};
    if (event_loop_group_start(&group, &options) < 0)
        harness_fail("the loops did not start");
    harness_must(sem_init(&held, 0, 0), "sem_init");
    harness_must(sem_init(&released, 0, 0), "sem_init");
}

void rig_shut_down(uint64_t deadline_ms)
{
    if (group != NULL)
        event_loop_group_shutdown(group, deadline_ms);
    group = NULL;
}

void rig_stop(void)
{
    rig_release();
    rig_shut_down(0);
}

struct event_loop_group *rig_group(void)
{
    return group;
}

struct event_loop *rig_loop(size_t index)
{
    return event_loop_group_at(group, index);
}

static void stay(struct task *task)
{
    (void)task;
    sem_post(&held);
    sem_wait(&released);
}

void rig_hold(struct event_loop *loop)
{
    static struct task task = {.run = stay};
    event_loop_post(loop, &task);
    harness_must(sem_wait(&held), "sem_wait");
}

void rig_release(void)
{
    harness_must(sem_post(&released), "sem_post");
}

static void get_thread_id(void *id)
{
    *(pid_t *)id = gettid();
}

/* A thread that spins is always runnable, even while a busy machine gives it no turns. */
static bool is_asleep(pid_t thread)
{
    struct proc_thread status;
    return proc_read_thread(getpid(), thread, &status) && status.state == 'S';
}

static uint64_t total_turns(void)
{
    return event_loop_stats(rig_loop(0)).turns + event_loop_stats(rig_loop(1)).turns;
}

void rig_await_sleep(void)
{
    pid_t threads[LOOPS];
    for (size_t i = 0; i < LOOPS; i++)
        event_loop_call(rig_loop(i), get_thread_id, &threads[i]);
    for (struct deadline deadline = deadline_start();;) {
        uint64_t before = total_turns();
        deadline_sleep_ms(QUIET_MS);
        if (is_asleep(threads[0]) && is_asleep(threads[1]) && total_turns() == before)
            return;
        deadline_pause(deadline, "the loops to sleep");
    }
}

struct rig_pair rig_pair(void)
{
    uint16_t port;
    int listener = tcp_listen(&port);
    struct rig_pair pair = {.peer = tcp_connect_narrow(port)};
    pair.fd = tcp_accept(listener);
    close(listener);
    int size = SMALL_SEND_BUFFER;
    harness_must(setsockopt(pair.fd, SOL_SOCKET, SO_SNDBUF, &size, sizeof size), "SO_SNDBUF");
    return pair;
}

struct rig_pair rig_local_pair(int room)
{
    int ends[2];
    harness_must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), "socketpair");
    harness_must(setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &room, sizeof room), "SO_SNDBUF");
    return (struct rig_pair){ends[0], ends[1]};
}

static void initialize(struct channel *channel, void *context)
{
    (void)context;
    handle = channel_handle(channel);
    build_pipeline(channel);
}

void rig_adopt(int fd, void (*build)(struct channel *channel))
{
    build_pipeline = build;
    rig_options.initialize = initialize;
    bootstrap_adopt(rig_loop(0), fd, &rig_options);
}

int rig_open(void (*build)(struct channel *channel))
{
    struct rig_pair pair = rig_pair();
    rig_adopt(pair.fd, build);
    rig_expect("active");
    return pair.peer;
}

struct channel_handle rig_handle(void)
{
    return handle;
}

struct errand {
    void (*action)(struct channel *channel);
    bool found;
};

static void run_errand(void *context)
{
    struct errand *errand = context;
    struct channel *channel = channel_from_handle(handle);
    errand->found = channel != NULL;
    if (errand->found)
        errand->action(channel);
}

void rig_do(void (*action)(struct channel *channel))
{
    struct errand errand = {.action = action};
    event_loop_call(handle.loop, run_errand, &errand);
    if (!errand.found)
        harness_fail("the channel under test is gone");
}

struct pipeline_message rig_text(const char *text)
{
    return (struct pipeline_message){PIPELINE_BYTES,
                                     .bytes = {(const uint8_t *)text, strlen(text), NULL}};
}

void rig_write(struct channel *channel, const char *text, struct future *future)
{
    struct pipeline_message message = rig_text(text);
    channel_write(channel, &message, future);
}

bool rig_is(const struct pipeline_message *message, const char *text)
{
    return message->bytes.length == strlen(text) &&
           memcmp(message->bytes.data, text, message->bytes.length) == 0;
}

const uint8_t *rig_flood_bytes(void)
{
    return random_bytes(1, RIG_FLOOD);
}

void rig_flood(struct channel *channel)
{
    struct pipeline_message flood = {PIPELINE_BYTES, .bytes = {rig_flood_bytes(), RIG_FLOOD, NULL}};
    channel_write(channel, &flood, rig_future("flood"));
}

const char *rig_capture_log(void)
{
    const char *path = scratch_file("");
    int fd = (int)harness_must(open(path, O_WRONLY | O_APPEND), "open");
    harness_must(dup2(fd, STDERR_FILENO), "dup2");
    close(fd);
    return path;
}
