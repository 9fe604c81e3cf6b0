/* Writes the replays that tests/interop/replay.sh cannot get from `make replay`.
 *
 *     witness hang|stall|long|hostile SERVER FOLDER
 *
 * While the server is still as the last step shows it, it also saves what `ss` and
 * /proc/PID/fdinfo say, for the test to compare with the page. */
#include "harness/fail.h"
#include "harness/scratch.h"
#include "harness/tcp.h"
#include "harness/wire.h"
#include "replay/kernel.h"
#include "replay/scenes.h"

#include <string.h>

static const char hostile[] = "</script><img src=x>\xe2\x80\xae";

static void save_kernel_view(const struct process *server, const char *folder)
{
    process_expect_success(process_start(
        "sh",
        WORDS("-ec", "ss -Htnp \"sport = :$1\" >\"$3/ss\"; cat /proc/$2/fdinfo/* >\"$3/fdinfo\"",
              "sh", scratch_printf("%u", server->port), scratch_printf("%d", server->pid), folder),
        NULL));
}

/* For a while after a stall, TCP's timers still move a few bytes. The first client's queues must be
 * the same after ss has run as they were when last measured. */
static bool has_moved(const struct director *director)
{
    uint16_t port = director->clients[0].port;
    struct kernel_queues now;
    if (!kernel_read_queues(director->recorder->process->port, port, &now))
        return false;
    const struct act *last = &director->acts[director->act_count - 1];
    while (last->kind != ACT_MEASURE || last->port != port)
        last--;
    return last->receive_queue != now.receive || last->send_queue != now.send;
}

static void play_stall(struct director *director)
{
    struct actor *stalled = director_connect(director, "A");
    director_connect(director, "B");
    director_close(director, director_connect(director, "C"));
    director_send_until_full(director, stalled);
}

/* 2,000 clients and over 40,000 calls, which is more than the recorder keeps. */
static void play_long(struct director *director)
{
    for (int i = 0; i < 2000; i++) {
        int fd = tcp_connect(director->recorder->process->port);
        for (int round = 0; round < 6; round++) {
            tcp_send_text(fd, "ping");
            tcp_expect_text(fd, "ping");
        }
        tcp_reset(fd);
    }
    kernel_await_idle(director->recorder->process->pid);
}

/* The PUBLISH is cut inside its header, and a PINGREQ shares a write with the rest of it. */
static void play_hostile(struct director *director)
{
    struct actor *client = director_connect(director, "A");
    struct wire wire = {0};
    wire_put_connect(&wire, (struct wire_connect){.id = hostile});
    size_t cut = wire.length + 1;
    wire_put_publish(&wire, (struct wire_message){.topic = hostile, .payload = hostile});
    wire_put_packet(&wire, WIRE_PINGREQ, NULL);
    director_send(director, client, wire.bytes, cut);
    director_send(director, client, wire.bytes + cut, wire.length - cut);
}

static size_t find_last_read(const struct recording *recording)
{
    size_t index = recording->count - 1;
    while (recording->calls[index].action != CALL_READ)
        index--;
    return index;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        harness_fail("Usage: witness hang|stall|long|hostile SERVER FOLDER");
    const char *name = argv[1], *folder = argv[3];
    bool is_hostile = strcmp(name, "hostile") == 0, is_stall = strcmp(name, "stall") == 0;
    struct director *director =
        director_start(argv[2], WORDS("--mode", is_hostile ? "mqtt" : "echo"));
    if (is_hostile)
        play_hostile(director);
    else if (is_stall)
        play_stall(director);
    else if (strcmp(name, "long") == 0)
        play_long(director);
    else
        scene_find("bulk")->play(director);

    /* All but the stall are written as a failed check writes them, from the calls alone. */
    struct replay replay = {.title = name, .run_count = 1};
    do {
        director_settle(director);
        replay.runs[0] = director_run(director, name);
        save_kernel_view(director->recorder->process, folder);
    } while (has_moved(director));
    const struct recording *recording = replay.runs[0].recording;
    const char *words = is_hostile ? hostile : name;
    if (!(is_stall ? replay_write_runs(&replay, folder)
                   : replay_write(recording, find_last_read(recording), words, words, folder)))
        harness_fail("cannot write to %s", folder);
    director_stop(director);
    return 0;
}
