/* See provoke.h. In MQTT mode a client gets its own bytes back by publishing to itself. */
#include "marker/provoke.h"

#include "harness/harness.h"
#include "marker/evidence.h"

#include <string.h>
#include <unistd.h>

enum {
    BURST = 3, /* within the smallest backlog that people use */
    LONG_INPUT_BYTES = 40000,
    PIECE_BYTES = 100,
    SHORT_WRITE_BYTES = 7,
    HAND_OFFS = 9,
    HAND_OFF_GAP_MS = 10,
    WAKE_UP_DELAY_MS = 150
};

/* Sends a client's first words, without waiting for the answer. */
static int greet(const struct recorder *server, enum provoke_mode mode)
{
    static int count;
    const int fd = tcp_connect(server->process->port);
    struct wire bytes = {0};
    if (mode == PROVOKE_MQTT)
        wire_put_connect(&bytes, (struct wire_connect){.id = scratch_printf("probe%d", ++count)});
    else
        wire_put_bytes(&bytes, "hello", strlen("hello"));
    tcp_send(fd, bytes.bytes, bytes.length);
    return fd;
}

static void expect_greeting(int fd, enum provoke_mode mode)
{
    if (mode == PROVOKE_MQTT)
        device_expect_hex(device_on(fd), "20 02 00 00");
    else
        tcp_expect_text(fd, "hello");
}

/* Returns a client to which the server will return whatever `payload_of` makes. */
static int connect_mirror(const struct recorder *server, enum provoke_mode mode)
{
    const int fd = greet(server, mode);
    expect_greeting(fd, mode);
    if (mode == PROVOKE_MQTT)
        device_subscribe(device_on(fd), "probe", 0);
    return fd;
}

/* About this many bytes, no two stretches of which are alike. */
static struct wire payload_of(enum provoke_mode mode, size_t length)
{
    struct wire bytes = {0};
    for (unsigned piece = 1; bytes.length < length; piece++) {
        struct wire text = {0};
        for (unsigned word = 1; text.length < PIECE_BYTES; word++) {
            const char *words = scratch_printf("line %u word %u. ", piece, word);
            wire_put_bytes(&text, words, strlen(words));
        }
        if (mode == PROVOKE_MQTT)
            wire_put_publish(&bytes, (struct wire_message){.topic = "probe",
                                                           .payload = text.bytes,
                                                           .length = PIECE_BYTES});
        else
            wire_put_bytes(&bytes, text.bytes, PIECE_BYTES);
    }
    return bytes;
}

/* The server has dealt with the close when this returns, so a count of descriptors may follow. */
static void leave(const struct recorder *server, const int *clients, size_t count)
{
    for (size_t i = 0; i < count; i++)
        close(clients[i]);
    marker_await_asleep(server);
}

void provoke_burst(struct recorder *server, enum provoke_mode mode)
{
    int clients[BURST];
    marker_pause(server);
    for (size_t i = 0; i < BURST; i++)
        clients[i] = greet(server, mode);
    process_resume(server->process);
    for (size_t i = 0; i < BURST; i++)
        expect_greeting(clients[i], mode);
    leave(server, clients, BURST);
}

static void send_while_paused(struct recorder *server, int fd, struct wire bytes, bool last)
{
    marker_pause(server);
    tcp_send(fd, bytes.bytes, bytes.length);
    if (last)
        tcp_half_close(fd);
    tcp_await_sent(fd);
    process_resume(server->process);
}

void provoke_long_input(struct recorder *server, enum provoke_mode mode)
{
    const int fd = connect_mirror(server, mode);
    const struct wire bytes = payload_of(mode, LONG_INPUT_BYTES);
    send_while_paused(server, fd, bytes, false);
    tcp_expect(fd, bytes.bytes, bytes.length);
    leave(server, &fd, 1);
}

void provoke_half_close(struct recorder *server, enum provoke_mode mode)
{
    const int fd = connect_mirror(server, mode);
    struct wire request = {0}, reply = {0};
    for (int i = 0; mode == PROVOKE_MQTT && i < PIECE_BYTES; i++) {
        wire_put_packet(&request, WIRE_PINGREQ, NULL);
        wire_put_packet(&reply, WIRE_PINGRESP, NULL);
    }
    if (mode == PROVOKE_ECHO)
        request = reply = payload_of(mode, 2 * PIECE_BYTES);
    recorder_shorten_writes(server, SHORT_WRITE_BYTES);
    send_while_paused(server, fd, request, true);
    tcp_expect(fd, reply.bytes, reply.length);
    recorder_shorten_writes(server, 0);
    tcp_expect_closed(fd);
    marker_await_asleep(server);
}

/* Stopping and continuing a process makes epoll_wait fail with EINTR: see signal(7). */
void provoke_interruptions(struct recorder *server)
{
    const int fd = connect_mirror(server, PROVOKE_ECHO);
    for (int round = 0; round < 3; round++) {
        marker_await_asleep(server);
        process_pause(server->process);
        process_resume(server->process);
        recorder_interrupt(server, 4);
        tcp_send_text(fd, "again");
        tcp_expect_text(fd, "again");
        const int newcomer = connect_mirror(server, PROVOKE_ECHO);
        leave(server, &newcomer, 1);
    }
    recorder_interrupt(server, 0);
    leave(server, &fd, 1);
}

static void expect_no_blocking_write(const struct recorder *server, int client)
{
    const struct evidence *evidence = evidence_gather(recorder_read(server));
    const struct connection_facts *facts = evidence_client(evidence, client);
    const struct call *write = facts ? facts->last_write : NULL;
    const struct thread_facts *thread = write ? evidence_thread(evidence, write->thread) : NULL;
    if (!thread || !thread->multiplexes || !write->blocking)
        return;
    marker_point_at(write);
    marker_accuse("blocking-socket",
                  "fd %d is a blocking socket, and the thread that calls %s for every client "
                  "calls %s on it. When this client stops reading, that call will sleep, and "
                  "nobody will be served. Set O_NONBLOCK on each socket that you accept.",
                  write->fd, thread->last_wait->name, write->name);
}

void provoke_short_writes(struct recorder *server, enum provoke_mode mode)
{
    const int fd = connect_mirror(server, mode);
    const struct wire bytes = payload_of(mode, 1);
    recorder_shorten_writes(server, SHORT_WRITE_BYTES);
    tcp_send(fd, bytes.bytes, bytes.length);
    tcp_expect(fd, bytes.bytes, bytes.length);
    recorder_shorten_writes(server, 0);
    marker_await_asleep(server);
    expect_no_blocking_write(server, fd);
    leave(server, &fd, 1);
}

void provoke_hand_offs(struct recorder *server, enum provoke_mode mode)
{
    int clients[1 + HAND_OFFS] = {connect_mirror(server, mode)};
    provoke_burst(server, mode);
    recorder_delay_wake_ups(server, WAKE_UP_DELAY_MS);
    for (size_t i = 1; i <= HAND_OFFS; i++) {
        clients[i] = greet(server, mode);
        deadline_sleep_ms(HAND_OFF_GAP_MS);
    }
    marker_suspect("lost-wake-up",
                   "A connection was handed to a loop that was just about to read its wake-up "
                   "descriptor. That read used up the new wake-up too, and the loop went to sleep "
                   "without the connection. Read the descriptor first, and then empty the queue.");
    for (size_t i = 1; i <= HAND_OFFS; i++)
        expect_greeting(clients[i], mode);
    marker_suspect(NULL, NULL);
    recorder_delay_wake_ups(server, 0);
    deadline_sleep_ms(WAKE_UP_DELAY_MS);
    leave(server, clients, 1 + HAND_OFFS);
}

/* A reset that follows a FIN makes the very next write raise SIGPIPE. */
void provoke_broken_pipe(struct recorder *server)
{
    const int steady = connect_mirror(server, PROVOKE_ECHO);
    const int fd = connect_mirror(server, PROVOKE_ECHO);
    marker_require_sight(server);
    recorder_hold_writes(server, true);
    tcp_send_text(fd, "goodbye");
    for (struct deadline deadline = deadline_start(); !recorder_is_holding(server);)
        deadline_pause(deadline, "the server to write its echo");
    tcp_half_close(fd);
    tcp_await_sent(fd);
    tcp_reset(fd);
    recorder_hold_writes(server, false);
    marker_await_asleep(server);
    tcp_send_text(steady, "still here");
    tcp_expect_text(steady, "still here");
    leave(server, &steady, 1);
}

void provoke_split_packets(struct recorder *server)
{
    const int fd = connect_mirror(server, PROVOKE_MQTT);
    const struct wire one = payload_of(PROVOKE_MQTT, 1);
    tcp_send(fd, one.bytes, one.length);
    tcp_expect(fd, one.bytes, one.length);

    marker_suspect("message-boundary",
                   "A PUBLISH is handled when it arrives whole, and not when it arrives in pieces. "
                   "TCP delivers a stream of bytes, and a read may end anywhere in a packet. Keep "
                   "what you have, and decode it when the rest has come.");
    const size_t cuts[] = {0, 1, 2, one.length / 2, one.length};
    for (size_t i = 1; i < sizeof cuts / sizeof *cuts; i++) {
        tcp_send(fd, one.bytes + cuts[i - 1], cuts[i] - cuts[i - 1]);
        marker_await_asleep(server);
    }
    tcp_expect(fd, one.bytes, one.length);

    marker_suspect(
        "message-boundary",
        "A PUBLISH is handled when it arrives alone, and not when three arrive together. "
        "TCP delivers a stream of bytes, and one read may hold several packets. Go on "
        "decoding until no whole packet is left.");
    const struct wire three = payload_of(PROVOKE_MQTT, 3 * PIECE_BYTES);
    tcp_send(fd, three.bytes, three.length);
    tcp_expect(fd, three.bytes, three.length);
    marker_suspect(NULL, NULL);
    leave(server, &fd, 1);
}
