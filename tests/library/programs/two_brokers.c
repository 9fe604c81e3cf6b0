/* Two brokers in one process. The first is stopped while threads call into it and its pools have
 * work. Exits 0 if every call completed exactly once, the second broker was not disturbed, and the
 * library left the process's signals alone. */
#include "harness/harness.h"
#include "harness/peer.h"

#include <ninemq.h>

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CALLERS = 3,
    CALLS = 3000,
    PUBLISHERS = 8,
};

struct caller {
    pthread_t thread;
    struct ninemq *broker;
    atomic_int completions[CALLS];
};

static atomic_int succeeded;
static atomic_int shut_out;
static atomic_bool has_stopped;

/* The library must not export names like these, which it uses inside. */
int flags, table_insert, sha512;

static void require(bool condition, const char *what)
{
    if (!condition)
        harness_fail("%s", what);
}

static void completed(void *context, int result)
{
    ++*(atomic_int *)context;
    succeeded += result == 0;
    shut_out += result == -ESHUTDOWN;
}

static void *make_calls(void *context)
{
    struct caller *caller = context;
    const struct ninemq_message message = {"down/x", "text", 4, 1, false};
    for (size_t i = 0; i < CALLS; i++) {
        while (i == CALLS - 1 && !has_stopped) /* so that some calls surely come too late */
            usleep(1000);
        if (i % 3 == 0)
            ninemq_publish(caller->broker, &message, completed, &caller->completions[i]);
        else if (i % 3 == 1)
            ninemq_send(caller->broker, "away", &message, completed, &caller->completions[i]);
        else
            ninemq_disconnect(caller->broker, "p0", completed, &caller->completions[i]);
        if (i % 16 == 0)
            usleep(200);
    }
    return NULL;
}

static enum ninemq_verdict slow_work(void *context, const struct ninemq_publication *publication)
{
    (void)context;
    require(strcmp(publication->message.topic, "up/x") == 0, "the pool's copy is wrong");
    usleep(500);
    require(!has_stopped, "a hook ran after ninemq_stop");
    return NINEMQ_ACCEPT;
}

static enum ninemq_verdict on_message(void *context, const struct ninemq_publication *publication)
{
    (void)context;
    return ninemq_message_on_pool(publication, slow_work);
}

static uint16_t port_of(const struct ninemq *broker)
{
    return (uint16_t)strtoul(strrchr(ninemq_listener(broker, 0), ':') + 1, NULL, 10);
}

static struct ninemq *start(const struct ninemq_hooks *hooks)
{
    char *words[] = {"two",         "--port=0",
                     "--threads=2", "--shutdown-seconds=0",
                     "--data-dir",  (char *)scratch_folder()};
    struct ninemq *broker;
    require(ninemq_start(&broker, sizeof words / sizeof words[0], words, hooks) == 0, "no start");
    return broker;
}

/* Half of them reset their connections while their messages wait for the pool. */
static void start_publishers(uint16_t port)
{
    for (int i = 0; i < PUBLISHERS; i++) {
        struct peer *peer = peer_connect(
            port, (struct wire_connect){.id = scratch_printf("p%d", i), .will.topic = "up/x"});
        for (int count = 0; count < 300; count++)
            peer_send_publish(peer,
                              (struct wire_message){.topic = "up/x", .qos = (uint8_t)(i % 3)});
        if (i % 2 == 1)
            tcp_reset(peer->fd);
    }
}

static void stop_under_load(struct ninemq *broker)
{
    static struct caller callers[CALLERS];
    peer_disconnect(peer_connect(
        port_of(broker),
        (struct wire_connect){.id = "away", .level = WIRE_MQTT_311, .keep_session = true}));
    start_publishers(port_of(broker));
    for (struct caller *caller = callers; caller < callers + CALLERS; caller++) {
        caller->broker = broker;
        require(pthread_create(&caller->thread, NULL, make_calls, caller) == 0, "no thread");
    }
    while (succeeded < 100)
        usleep(1000);
    require(ninemq_stop(broker) == 0, "the stop failed");
    has_stopped = true;
    for (struct caller *caller = callers; caller < callers + CALLERS; caller++) {
        pthread_join(caller->thread, NULL);
        for (size_t i = 0; i < CALLS; i++)
            require(caller->completions[i] == 1, "a call did not complete exactly once");
    }
    require(shut_out >= CALLERS, "a call after the stop did not get -ESHUTDOWN");
    ninemq_free(broker);
}

static sem_t loop_may_go_on;
static atomic_int last_result;

static void block_the_loop(void *context, int result)
{
    (void)context;
    last_result = result;
    sem_wait(&loop_may_go_on);
}

static void count_refusal(void *refusals, int result)
{
    *(atomic_int *)refusals += result == -EAGAIN;
}

/* The first call is too large, and its completion stops the loop, so the others pile up
 * behind it. */
static void overload(struct ninemq *broker)
{
    enum {
        MEBIBYTE = 1 << 20
    };
    static atomic_int refusals;
    struct ninemq_message message = {"$big", scratch_allocate(17 * (size_t)MEBIBYTE),
                                     17 * (size_t)MEBIBYTE, 0, false};
    sem_init(&loop_may_go_on, 0, 0);
    ninemq_publish(broker, &message, block_the_loop, NULL);
    while (last_result == 0)
        usleep(1000);
    require(last_result == -EMSGSIZE, "a message past --max-packet-size did not get -EMSGSIZE");
    message.length = MEBIBYTE;
    for (int i = 0; i < 66; i++)
        ninemq_publish(broker, &message, count_refusal, &refusals);
    require(refusals == 2, "calls past 64 MiB did not get -EAGAIN");
    sem_post(&loop_may_go_on);
}

static void require_untouched_signals(void)
{
    const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGUSR1};
    sigset_t blocked;
    pthread_sigmask(SIG_SETMASK, NULL, &blocked);
    for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
        struct sigaction action;
        harness_must(sigaction(numbers[i], NULL, &action), "sigaction");
        require((action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) &&
                    !sigismember(&blocked, numbers[i]),
                "the library touched a signal");
    }
}

int main(void)
{
    static const char *const filters[] = {"up/#", NULL};
    static const char *const bad_filters[] = {"up/#/x", NULL};
    struct ninemq_hooks hooks = {.message = on_message, .message_filters = bad_filters};
    struct ninemq *none;
    require(ninemq_start(&none, 2, (char *[]){"two", "--bad"}, NULL) == 2 && !none, "a bad flag");
    require(ninemq_start(&none, 2, (char *[]){"two", "--version"}, NULL) == 0 && !none,
            "--version");
    require(ninemq_start(&none, 2, (char *[]){"two", "--port=0"}, &hooks) == 2, "a bad filter");

    hooks.message_filters = filters;
    struct ninemq *first = start(&hooks);
    struct peer *early = peer_connect(port_of(first), (struct wire_connect){.id = "same"});
    struct ninemq *second = start(NULL);
    struct peer *bystander = peer_connect(port_of(second), (struct wire_connect){.id = "same"});
    peer_subscribe(bystander, "#", 1);
    peer_ping(early);
    peer_connect(port_of(first), (struct wire_connect){.id = "same"});
    peer_expect_closed(early, 0x8e); /* the second start has not upset the first one's tables */
    require_untouched_signals();

    stop_under_load(first);
    peer_expect_quiet(bystander);
    ninemq_publish(second, &(struct ninemq_message){"still", "here", 4, 1, false}, NULL, NULL);
    peer_take(bystander, "still", "here");
    overload(second);
    require(ninemq_stop(second) == 0, "the second stop failed");
    ninemq_free(second);
    return 0;
}
