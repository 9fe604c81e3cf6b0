/* Stage 08: the master-slave Reactor. A boss loop accepts, and hands each connection to one of the
 * worker loops, which does all of its reading, work and writing from then on.
 *
 * The main thread starts the loops, waits for the signal to stop, and stops them. Everything in
 * struct server is fixed before the first connection, so all threads may read it. */
#include "echo_handler.h"
#include "error_handler.h"
#include "mailbox.h"
#include "mqtt_codec.h"
#include "mqtt_handler.h"
#include "reactor/bootstrap.h"
#include "reactor/idle_state.h"
#include "reactor/log.h"
#include "slow_handler.h"
#include "support/options.h"
#include "support/process.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_POOL_JOBS = 4096,
    FLUSH_DEADLINE_MS = 1000,
};

struct server {
    struct options options;
    int pool_threads;
    int high_water;
    int nagle;
    int unpooled;
    struct event_loop_group *boss;
    struct event_loop_group *workers;
    struct business_pool *pool; /* NULL without --pool */
    struct mailboxes *mailboxes;
};

/* Netty's ChannelInitializer. Runs on the worker loop that was given the channel. */
static void build_pipeline(struct channel *channel, void *context)
{
    const struct server *server = context;
    if (server->options.slow_ms > 0)
        slow_handler_add(channel, server->options.slow_ms, server->pool);
    if (server->options.mqtt) {
        pipeline_add_last(channel, &mqtt_decoder);
        /* Behind the decoder, so that only a whole packet counts as a sign of life. */
        struct handler_context *idle = idle_state_add(channel, SESSION_PATIENCE_MS, 0);
        pipeline_add_last(channel, &mqtt_encoder);
        mqtt_handler_add(channel, server->mailboxes, idle);
    } else {
        pipeline_add_last(channel, &echo_handler);
    }
    pipeline_add_last(channel, &error_handler);
}

static void read_flags(struct server *server, int argc, char **argv)
{
    const struct stage_flag flags[] = {
        {"pool", "threads that take the slow work off the loops (0)", &server->pool_threads, 1000},
        {"high-water", "unsent bytes at which echo stops reading (65536)", &server->high_water,
         1 << 30},
        {"nagle", "leave Nagle's algorithm on", &server->nagle, 0},
        {"unpooled", "take every buffer from malloc", &server->unpooled, 0},
        {0},
    };
    const struct stage stage = {.name = "08-reactor-master-slave",
                                .threads = (int)event_loop_group_default_size(),
                                .threads_help = "worker loops",
                                .takes_slow_ms = true,
                                .trigger = TRIGGER_LEVEL,
                                .flags = flags};
    server->options = options_parse(&stage, argc, argv);
    reactor_tracing = server->options.trace;
}

static void require_threads(int result, const char *flag)
{
    if (result == 0)
        return;
    reactor_log("cannot start the threads: %s; ask for fewer with %s", strerror(-result), flag);
    exit(EXIT_FAILURE);
}

static void start_threads(struct server *server)
{
    const struct event_loop_group_options boss = {.name = "boss", .loops = 1, .unnumbered = true};
    const struct event_loop_group_options workers = {
        .name = "worker",
        .loops = (size_t)server->options.threads,
        .trigger = server->options.trigger == TRIGGER_EDGE ? EVENT_LOOP_EDGE : EVENT_LOOP_LEVEL,
        .unpooled = server->unpooled,
    };
    require_threads(event_loop_group_start(&server->boss, &boss), "--threads");
    require_threads(event_loop_group_start(&server->workers, &workers), "--threads");
    if (server->pool_threads > 0)
        require_threads(
            business_pool_start(&server->pool, (size_t)server->pool_threads, MAX_POOL_JOBS),
            "--pool");
    server->mailboxes = mailboxes_new(server->workers, &mqtt_handler_hooks);
}

/* Says where it listens, or why it cannot. */
static bool start_listening(const struct server *server, const struct channel_options *child)
{
    const struct options *options = &server->options;
    const struct server_bootstrap bootstrap = {.boss = server->boss,
                                               .workers = server->workers,
                                               .address = options->bind,
                                               .port = (uint16_t)options->port,
                                               .backlog = options->backlog,
                                               .child = child};
    char bound[CHANNEL_ADDRESS_SIZE];
    int result = bootstrap_listen(&bootstrap, bound);
    if (result == -EINVAL) {
        reactor_log("--bind takes an address such as 127.0.0.1 or ::1, not '%s'", options->bind);
    } else if (result < 0) {
        reactor_log("cannot listen on %s port %d: %s; choose another with %s", options->bind,
                    options->port, strerror(-result),
                    result == -EADDRNOTAVAIL ? "--bind" : "--port");
    } else {
        printf("listening on %s\n", bound);
        fflush(stdout);
    }
    return result == 0;
}

/* Whoever hands work to a loop stops before that loop does. */
static void stop_threads(struct server *server)
{
    event_loop_group_shutdown(server->boss, 0);
    if (server->pool != NULL)
        business_pool_stop(server->pool);
    event_loop_group_shutdown(server->workers, FLUSH_DEADLINE_MS);
    if (server->pool != NULL)
        business_pool_free(server->pool);
    mailboxes_free(server->mailboxes);
}

int main(int argc, char **argv)
{
    struct server server = {0};
    read_flags(&server, argc, argv);
    int stop_fd = process_prepare();
    start_threads(&server);

    const struct channel_options child = {
        .initialize = build_pipeline,
        .context = &server,
        .nagle = server.nagle,
        .high_water_mark = (size_t)server.high_water,
        .low_water_mark = (size_t)server.high_water / 2,
        /* Echo has no deadlines: a client may take as long as it likes over its last reply. */
        .linger_ms = server.options.mqtt ? SESSION_PATIENCE_MS : UINT32_MAX,
    };
    bool listening = start_listening(&server, &child);
    struct pollfd stop = {.fd = stop_fd, .events = POLLIN};
    while (listening && poll(&stop, 1, -1) < 0 && errno == EINTR)
        continue;

    reactor_log_prepare_exit();
    stop_threads(&server);
    return listening ? EXIT_SUCCESS : EXIT_FAILURE;
}
