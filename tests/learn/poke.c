/* A client for trying a server by hand. It connects to a port of 127.0.0.1, and then does what its
 * arguments say, in order: `build/poke 9000 say hello hear`. The steps' pages use it for what nc
 * cannot do on every system, such as a reset, a half-close or bytes that are not text. */
#include "harness/deadline.h"
#include "harness/fail.h"
#include "harness/scratch.h"
#include "harness/tcp.h"
#include "harness/wire.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

enum {
    QUIET_MS = 500,
    CHUNK_BYTES = 64 * 1024,
    MOST_NUMBER = 2000000000,
    MOST_CROWD = 20000
};

static uint16_t port;
static int fd;
static bool is_text; /* the last thing sent was text, so what comes back is shown as text too */
static uint8_t chunk[CHUNK_BYTES];

static double parse_number(const char *text, double most)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end != '\0' || !(number >= 0 && number <= most))
        harness_fail("poke: \"%s\" is not a number from 0 to %.0f", text, most);
    return number;
}

static void send_bytes(const void *bytes, size_t length)
{
    if (!tcp_try_send(fd, bytes, length))
        harness_fail("the server closed the connection");
}

static void say(char **words)
{
    is_text = true;
    send_bytes(words[0], strlen(words[0]));
    printf("sent \"%s\"\n", words[0]);
}

static void send_wire(const struct wire *wire)
{
    is_text = false;
    send_bytes(wire->bytes, wire->length);
    printf("sent %s\n", wire_show(wire->bytes, wire->length));
}

static void hex(char **words)
{
    struct wire wire = {0};
    wire_put_hex(&wire, words[0]);
    send_wire(&wire);
}

static void connect_as(char **words)
{
    struct wire wire = {0};
    wire_put_connect(&wire, (struct wire_connect){.id = words[0]});
    send_wire(&wire);
}

static void repeat(char **words)
{
    size_t count = (size_t)parse_number(words[0], MOST_NUMBER);
    struct wire wire = {0};
    for (size_t i = 1; i <= count; i++) {
        wire_put_hex(&wire, words[1]);
        if (wire.length >= CHUNK_BYTES || i == count) {
            send_bytes(wire.bytes, wire.length);
            wire.length = 0;
        }
    }
    is_text = false;
    printf("sent that %zu times\n", count);
}

static void flood(char **words)
{
    size_t wanted = (size_t)parse_number(words[0], MOST_NUMBER), sent = 0;
    memset(chunk, 'x', sizeof chunk);
    struct pollfd watch = {.fd = fd, .events = POLLOUT};
    while (sent < wanted && poll(&watch, 1, 2 * QUIET_MS) > 0) {
        size_t length = wanted - sent < sizeof chunk ? wanted - sent : sizeof chunk;
        ssize_t count = send(fd, chunk, length, MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN)
            harness_fail("sent %zu bytes, and then the server closed the connection", sent);
        sent += count > 0 ? (size_t)count : 0;
    }
    printf("sent %zu bytes%s\n", sent, sent < wanted ? ", and the server takes no more" : "");
}

static void hear(char **words)
{
    (void)words;
    bool heard = false;
    for (; tcp_readable_within(fd, QUIET_MS); heard = true) {
        size_t count = tcp_receive_some(fd, chunk, sizeof chunk);
        if (count == 0) {
            puts("the server closed the connection");
            return;
        }
        if (is_text)
            printf("heard \"%.*s\"\n", (int)count, (const char *)chunk);
        else
            printf("heard %s\n", wire_show(chunk, count));
    }
    if (!heard)
        puts("heard nothing");
}

static void count_input(char **words)
{
    (void)words;
    size_t total = 0, count = 1;
    while (count > 0 && tcp_readable_within(fd, 2 * QUIET_MS))
        total += count = tcp_receive_some(fd, chunk, sizeof chunk);
    printf("heard %zu bytes%s\n", total, count ? "" : ", and the server closed the connection");
}

static void time_echo(char **words)
{
    (void)words;
    int64_t began = deadline_now_ms(), count = 0;
    do {
        send_bytes("x", 1);
        tcp_expect_text(fd, "x");
        count++;
    } while (deadline_now_ms() - began < QUIET_MS);
    int64_t microseconds = (deadline_now_ms() - began) * 1000;
    printf("one echo takes %.0f microseconds\n", (double)microseconds / (double)count);
}

static void rest(char **words)
{
    deadline_sleep_ms((int)(parse_number(words[0], 3600) * 1000));
}

static void half_close(char **words)
{
    (void)words;
    tcp_half_close(fd);
}

static void reset(char **words)
{
    (void)words;
    tcp_reset(fd);
    exit(0);
}

static void crowd(char **words)
{
    size_t count = (size_t)parse_number(words[0], MOST_CROWD);
    if (!tcp_make_room(count))
        harness_fail("poke: `ulimit -Hn` is too low for %zu connections", count);
    int *members = scratch_allocate(count * sizeof *members);
    for (size_t i = 0; i < count; i++) {
        members[i] = tcp_connect(port);
        tcp_try_send(members[i], "hi", 2);
    }
    size_t answered = 0, closed = 0;
    for (size_t i = 0; i < count; i++) {
        bool all_have_spoken = answered + closed == i;
        if (!tcp_readable_within(members[i], all_have_spoken ? 4 * QUIET_MS : 0))
            continue;
        if (tcp_receive_some(members[i], chunk, sizeof chunk) > 0)
            answered++;
        else
            closed++;
    }
    printf("of %zu more clients, %zu were answered, %zu were closed and %zu still wait\n", count,
           answered, closed, count - answered - closed);
}

static const struct action {
    const char *name;
    int word_count;
    void (*run)(char **words);
    const char *help;
} actions[] = {
    {"say", 1, say, "say TEXT         sends the text"},
    {"hex", 1, hex, "hex BYTES        sends bytes, written like \"30 05 00 01 'a' 'hi'\""},
    {"connect", 1, connect_as, "connect ID       sends MQTT's CONNECT, with this client id"},
    {"repeat", 2, repeat, "repeat N BYTES   sends those bytes N times over, without a pause"},
    {"flood", 1, flood, "flood N          sends N bytes, or as many as the server takes"},
    {"hear", 0, hear, "hear             prints what comes, until half a second is quiet"},
    {"count", 0, count_input, "count            counts what comes, until a second is quiet"},
    {"time-echo", 0, time_echo,
     "time-echo        has one byte echoed over and over, and prints the mean time"},
    {"sleep", 1, rest, "sleep SECONDS    does nothing, and reads nothing"},
    {"half-close", 0, half_close, "half-close       says that it will send no more"},
    {"reset", 0, reset, "reset            breaks the connection off, and ends"},
    {"crowd", 1, crowd, "crowd N          opens N more connections, each of which says hi"},
    {NULL, 0, NULL, NULL},
};

static _Noreturn void explain(void)
{
    fputs("usage: build/poke PORT ACTION...\n", stderr);
    for (const struct action *action = actions; action->name; action++)
        fprintf(stderr, "  %s\n", action->help);
    exit(2);
}

static const struct action *find_action(char **words, int count)
{
    for (const struct action *action = actions; action->name; action++) {
        if (strcmp(action->name, words[0]) == 0 && action->word_count < count)
            return action;
    }
    explain();
}

int main(int argc, char **argv)
{
    if (argc < 2 || argv[1][0] == '-')
        explain();
    for (int i = 2; i < argc; i++)
        i += find_action(argv + i, argc - i)->word_count;
    setvbuf(stdout, NULL, _IOLBF, 0);
    port = (uint16_t)parse_number(argv[1], UINT16_MAX);
    fd = tcp_try_connect("127.0.0.1", port);
    if (fd < 0)
        harness_fail("cannot connect to port %u: %s", port, strerror(-fd));
    puts("connected");
    for (int i = 2; i < argc; i++) {
        const struct action *action = find_action(argv + i, argc - i);
        action->run(argv + i + 1);
        i += action->word_count;
    }
    return 0;
}
