#include "soak/broker.h"

#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SAMPLE_MS = 5,
    PAUSE_MS = 3300, /* longer than the bystander's keep-alive allows */
    FIXED_ALLOWANCE = 32 * MIB,
};

/* SOAK_PASSWORD, as mosquitto_passwd hashes it. */
static const char passwords[] =
    SOAK_USER ":$7$101$QwtUWdfF0rzgvWR7$3L6syhWqa/D0XYIzASEVCS35DYGxkzz"
              "AVYqm54o38Q3jihw1X8vzApwfUXon++bOCcR82lgTVH0dILRSjZdIhg==\n";
static const char rules[] = "topic #\ntopic read $SYS/#\nuser " SOAK_USER "\ntopic #\n";

static struct process *broker, *far_broker;
static const char *const *lasting_flags;
static const char *acl_path;
static size_t peak;

/* The socket stays open and never listens. It keeps the port ours while the broker is down, so a
 * client that is trying to reconnect cannot reach some other program. */
static const char *reserve_port(uint16_t *port)
{
    const int fd = (int)harness_must(socket(AF_INET, SOCK_STREAM, 0), "socket");
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    harness_must(bind(fd, (struct sockaddr *)&address, size), "bind");
    harness_must(setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)), "setsockopt");
    harness_must(getsockname(fd, (struct sockaddr *)&address, &size), "getsockname");
    *port = ntohs(address.sin_port);
    return scratch_printf("%u", *port);
}

/* 0 under a sanitizer, whose own memory would hide the broker's. */
static size_t resident(void)
{
    const double kib = proc_number(broker->pid, "status", "RssAnon");
    return kib > 0 && !stage_is_sanitized() ? (size_t)kib * KIB : 0;
}

static void sample(void)
{
    const size_t now = resident();
    const size_t promised = world->limit / 2 * 3 + FIXED_ALLOWANCE;
    if (now > peak)
        peak = now;
    if (now > promised)
        harness_fail("the broker has passed its promise of %zu MiB", promised / MIB);
    deadline_sleep_ms(SAMPLE_MS);
}

void broker_watch(int milliseconds)
{
    for (const int64_t end = deadline_now_ms() + milliseconds; deadline_now_ms() < end; sample()) {
        if (process_has_ended(broker))
            harness_fail("the broker ended by itself");
    }
}

size_t broker_take_peak(void)
{
    const size_t taken = peak;
    peak = 0;
    return taken;
}

/* The promise covers the start too, so this keeps measuring while it waits. */
static void start(struct random *random)
{
    const char *const *flags =
        WORDS("--threads", scratch_printf("%zu", random_between(random, 1, 4)), "--trigger",
              random_below(random, 2) ? "edge" : "level");
    broker = process_start(stage_server_path(9), process_join_words(lasting_flags, flags), NULL);
    for (struct deadline deadline = deadline_start();; broker_watch(SAMPLE_MS)) {
        char *output = process_output(broker);
        const bool listens = strstr(output, "listening") != NULL;
        scratch_free(output);
        if (listens)
            return;
        deadline_pause(deadline, "the broker to start");
    }
}

static void await_bridge(void)
{
    struct peer *here = peer_connect(world->port, (struct wire_connect){0});
    struct peer *there = peer_connect(world->far_port, (struct wire_connect){0});
    peer_subscribe(here, "down/ready", 0);
    for (struct deadline deadline = deadline_start(); here->messages.count == 0;) {
        peer_publish(there, "down/ready", "", 1);
        peer_exchange(here, SAMPLE_MS);
        deadline_pause(deadline, "the bridge to subscribe");
    }
    peer_disconnect(here);
    peer_disconnect(there);
}

void broker_begin(struct random *random)
{
    far_broker = stage_start(9, WORDS("--threads", "1"));
    world->far_port = far_broker->port;
    acl_path = scratch_file(rules);
    lasting_flags = process_join_words(
        WORDS("--max-memory", scratch_printf("%zu", world->limit), "--data-dir", scratch_folder(),
              "--stall-seconds", "2", "--shutdown-seconds", "1", "--sys-interval", "1",
              "--password-file", scratch_file(passwords), "--acl-file", acl_path,
              "--allow-anonymous"),
        WORDS("--port", reserve_port(&world->port), "--ws-port", reserve_port(&world->ws_port),
              "--proxy-port", reserve_port(&world->proxy_port), "--http-port",
              reserve_port(&world->http_port), "--bridge-address",
              scratch_printf("127.0.0.1:%u", world->far_port), "--bridge-client-id", "near",
              "--bridge-up", "up", "--bridge-down", "down"));
    start(random);
    await_bridge();
}

void broker_end(void)
{
    process_stop(broker);
    process_stop(far_broker);
}

static void restart(struct random *random, int signal_number)
{
    world->restarts++;
    process_signal(broker, signal_number);
    for (struct deadline deadline = deadline_start(); !process_has_ended(broker); sample())
        deadline_pause(deadline, "the broker to end");
    if (signal_number == SIGTERM)
        process_expect_success(broker);
    harness_must(truncate(broker->log_path, 0), "truncate"); /* a long soak would fill the disk */
    start(random);
    world->restarts++;
}

void broker_crash(struct random *random)
{
    restart(random, SIGKILL);
}

static void pause_for_a_while(void)
{
    world->pauses++;
    process_pause(broker);
    deadline_sleep_ms(PAUSE_MS);
    process_resume(broker);
    world->pauses++;
}

static void reload(void)
{
    const char *changed = scratch_printf("%stopic deny unused/%u\n", rules, world->round);
    harness_must(rename(scratch_file(changed), acl_path), "rename");
    process_signal(broker, SIGHUP);
}

const char *broker_disturb(struct random *random)
{
    switch (random_below(random, 5)) {
    case 0:
        restart(random, SIGTERM);
        return "restart";
    case 1:
        pause_for_a_while();
        return "pause";
    case 2:
        reload();
        return "reload";
    default:
        broker_crash(random);
        return "kill";
    }
}

/* Over HTTP, which answers even when a new MQTT client would be refused. */
static size_t metric(const char *name_between_blanks)
{
    const int fd = tcp_connect(world->http_port);
    tcp_send_text(fd, "GET /metrics HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
    char *page = tcp_receive_all(fd, NULL);
    const char *line = strstr(page, name_between_blanks);
    if (line == NULL)
        harness_fail("/metrics lacks%s", name_between_blanks);
    const size_t value = (size_t)strtod(line + strlen(name_between_blanks), NULL);
    scratch_free(page);
    close(fd);
    return value;
}

void broker_await_recovery(void)
{
    for (struct deadline deadline = deadline_start();; broker_watch(100)) {
        const size_t counted = metric("\nninemq_memory_bytes ");
        const size_t delayed = metric("\nninemq_delayed_messages ");
        const size_t held = resident();
        if (counted < world->limit / 4 && delayed == 0 && held < counted + FIXED_ALLOWANCE)
            return;
        if (deadline_left_ms(deadline) == 0)
            harness_fail("all has expired or been taken, but the broker counts %zu MiB, has %zu "
                         "MiB, and delays %zu messages",
                         counted / MIB, held / MIB, delayed);
    }
}
