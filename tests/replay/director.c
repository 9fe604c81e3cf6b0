#include "replay/director.h"

#include "harness/deadline.h"
#include "harness/fail.h"
#include "harness/scratch.h"
#include "harness/tcp.h"
#include "replay/kernel.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum {
    GIVE_UP_MS = 600, /* a client's wait for a server that is doing nothing */
    SLOW_WORK_MS =
        2500, /* and for one that has a thread in a timed sleep, until it has failed once */
    PIECE_BYTES = 512 * 1024,
    MOST_ROUNDS = 64,
    SIGNALLED = 128
};

static struct act *add_act(struct director *director, enum act_kind kind,
                           const struct actor *client)
{
    if (director->act_count == DIRECTOR_MOST_ACTS)
        harness_fail("the scene has more than %d acts", DIRECTOR_MOST_ACTS);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    struct act *act = &director->acts[director->act_count++];
    *act = (struct act){.kind = kind,
                        .at_ns = (int64_t)now.tv_sec * 1000000000 + now.tv_nsec,
                        .beat = director->beat,
                        .client = client ? client->name : NULL,
                        .port = client ? client->port : 0};
    return act;
}

static void add_note(struct director *director, const char *note)
{
    add_act(director, ACT_NOTE, NULL)->note = note;
}

static void notice_end(struct director *director)
{
    struct process *server = director->recorder->process;
    if (director->server_has_ended || !process_has_ended(server))
        return;
    director->server_has_ended = true;
    add_act(director, ACT_END, NULL)->note =
        server->status > SIGNALLED
            ? scratch_printf("The server has been killed by signal %d (%s).",
                             server->status - SIGNALLED, strsignal(server->status - SIGNALLED))
            : scratch_printf("The server has exited with status %d.", server->status);
}

void director_settle(struct director *director)
{
    const struct process *server = director->recorder->process;
    if (!director->holding)
        kernel_await_idle(server->pid);
    notice_end(director);
    for (size_t i = 0; i < director->client_count; i++) {
        const struct actor *client = &director->clients[i];
        struct kernel_queues queues;
        if (client->fd < 0 || !kernel_read_queues(server->port, client->port, &queues))
            continue;
        struct act *act = add_act(director, ACT_MEASURE, client);
        act->receive_queue = queues.receive;
        act->send_queue = queues.send;
    }
}

struct director *director_start(const char *path, const char *const *flags)
{
    return director_start_in(NULL, path, flags);
}

struct director *director_start_in(const char *folder, const char *path, const char *const *flags)
{
    struct director *director = scratch_allocate(sizeof *director);
    director->recorder = recorder_start(path, process_join_words(WORDS("--port", "0"), flags),
                                        &(struct process_limits){.folder = folder});
    director->recorder->process->port = process_await_port(director->recorder->process, 0);
    if (!recorder_is_loaded(director->recorder))
        harness_fail("The recorder cannot see this program. Is it linked statically?");
    director_settle(director);
    return director;
}

struct replay_run director_run(const struct director *director, const char *label)
{
    return (struct replay_run){.label = label,
                               .recording = recorder_read(director->recorder),
                               .acts = director->acts,
                               .act_count = director->act_count,
                               .opening_beat = director->opening_beat};
}

void director_stop(struct director *director)
{
    if (!process_has_ended(director->recorder->process))
        process_kill(director->recorder->process);
    for (size_t i = 0; i < director->client_count; i++)
        if (director->clients[i].fd >= 0)
            close(director->clients[i].fd);
}

static void end_connection(struct director *director, struct actor *client, enum act_kind how)
{
    add_act(director, how, client);
    close(client->fd);
    client->fd = -1;
}

struct actor *director_connect(struct director *director, const char *name)
{
    if (director->client_count == DIRECTOR_MOST_CLIENTS)
        harness_fail("the scene has more than %d clients", DIRECTOR_MOST_CLIENTS);
    director->beat++;
    struct actor *client = &director->clients[director->client_count++];
    *client = (struct actor){.name = name, .fd = -1};
    if (director->server_has_ended)
        return client;
    struct act *act = add_act(director, ACT_CONNECT, client);
    client->fd = tcp_try_connect("127.0.0.1", director->recorder->process->port);
    if (client->fd < 0)
        add_act(director, ACT_LOSE, client);
    else
        act->port = client->port = recorder_client_port(client->fd);
    director_settle(director);
    return client;
}

/* One write, which takes what fits. The act is timed first, since the server may wake before the
 * write returns. */
static size_t send_once(struct director *director, struct actor *client, const void *bytes,
                        size_t size)
{
    if (client->fd < 0)
        return 0;
    struct act *act = add_act(director, ACT_SEND, client);
    ssize_t count = send(client->fd, bytes, size, MSG_NOSIGNAL);
    if (count < 0) {
        director->act_count--;
        if (errno != EAGAIN)
            end_connection(director, client, ACT_LOSE);
        return 0;
    }
    act->size = (size_t)count;
    memcpy(act->data, bytes, act->size < ACT_DATA_BYTES ? act->size : ACT_DATA_BYTES);
    client->sent += act->size;
    director_settle(director);
    return (size_t)count;
}

void director_send(struct director *director, struct actor *client, const void *bytes, size_t size)
{
    director->beat++;
    send_once(director, client, bytes, size);
}

void director_send_until_full(struct director *director, struct actor *client)
{
    director->beat++;
    void *piece = memset(scratch_allocate(PIECE_BYTES), 'x', PIECE_BYTES);
    struct kernel_queues queues = {0};
    for (int round = 0; round < MOST_ROUNDS && queues.receive == 0; round++)
        if (send_once(director, client, piece, PIECE_BYTES) == 0 ||
            !kernel_read_queues(director->recorder->process->port, client->port, &queues))
            break;
    scratch_free(piece);
}

/* One read. The act is timed first, since the room that it makes may wake the server. */
static void receive_once(struct director *director, struct actor *client)
{
    static uint8_t bytes[PIECE_BYTES];
    struct act *act = add_act(director, ACT_RECEIVE, client);
    ssize_t count = recv(client->fd, bytes, sizeof bytes, 0);
    if (count <= 0) {
        director->act_count--;
        end_connection(director, client, ACT_LOSE);
        return;
    }
    act->size = (size_t)count;
    memcpy(act->data, bytes, ACT_DATA_BYTES);
    memcpy(client->reply, bytes, ACT_DATA_BYTES);
    client->received += act->size;
}

static bool has_timed_sleeper(const struct recorder *recorder)
{
    struct recording *recording = recorder_read(recorder);
    bool found = false;
    for (size_t i = recording->count; i-- > 0 && recording->calls[i].returned_ns == 0;)
        found |=
            recording->calls[i].action == CALL_SLEEP || recording->calls[i].action == CALL_SYNC;
    recording_free(recording);
    return found;
}

/* Time alone proves nothing on a busy machine, so the server must also be idle at the end. */
static bool more_arrives(const struct director *director, const struct actor *client)
{
    int64_t began = deadline_now_ms();
    if (tcp_readable_within(client->fd, GIVE_UP_MS))
        return true;
    do
        kernel_await_idle(director->recorder->process->pid);
    while (!director->has_given_up && has_timed_sleeper(director->recorder) &&
           !tcp_readable_within(client->fd, 50) && deadline_now_ms() - began < SLOW_WORK_MS);
    return tcp_readable_within(client->fd, 0);
}

bool director_await(struct director *director, struct actor *client, size_t size)
{
    director->beat++;
    size_t goal = client->received + size;
    for (int round = 0; round < MOST_ROUNDS && client->fd >= 0 && client->received < goal;
         round++) {
        if (!more_arrives(director, client)) {
            add_act(director, ACT_GIVE_UP, client);
            director->has_given_up = true;
            break;
        }
        kernel_await_idle(director->recorder->process->pid);
        receive_once(director, client);
        director_settle(director);
    }
    return client->received >= goal;
}

void director_close(struct director *director, struct actor *client)
{
    director->beat++;
    if (client->fd < 0)
        return;
    end_connection(director, client, ACT_CLOSE);
    director_settle(director);
}

void director_hold(struct director *director)
{
    director->beat++;
    notice_end(director);
    if (director->server_has_ended)
        return;
    add_note(director, "The scene pauses the server with SIGSTOP, so that it will find what comes "
                       "next all at once.");
    process_pause(director->recorder->process);
    director->holding = true;
}

void director_release(struct director *director)
{
    director->beat++;
    if (!director->holding)
        return;
    add_note(director, "The scene lets the server go on.");
    process_resume(director->recorder->process);
    director->holding = false;
    director_settle(director);
}

void director_open_here(struct director *director)
{
    director->opening_beat = director->beat;
}
