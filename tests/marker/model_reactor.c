/* What stages 06 and 07 add to an event loop: a read budget, and a pool. */
#include "marker/model.h"

#include "harness/harness.h"
#include "marker/evidence.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 64 * 1024,
    STEP_BYTES = 16 * 1024,
    LARGEST_BUDGET = 4 << 20,
    ATTEMPTS = 8,
    SLOW_CLIENTS = 12,
    SPARE_THREADS = 4, /* the I/O thread, and such helpers as one for signals or a log */
    SLOW_MS = 300,
    WAKE_UP_DELAY_MS = 350
};

static int connect_and_greet(const struct recorder *server)
{
    const int client = tcp_connect(server->process->port);
    tcp_send_text(client, "hello");
    tcp_expect_text(client, "hello");
    return client;
}

/* ---- The budget */

struct flood {
    int fd;
    uint64_t sent, echoed;
};

static void take_echo(struct flood *flood)
{
    static uint8_t chunk[CHUNK_BYTES];
    while (tcp_readable_within(flood->fd, 0)) {
        const size_t count = tcp_receive_some(flood->fd, chunk, sizeof chunk);
        if (count == 0)
            harness_fail("the server closed the connection of a client that sends fast");
        flood->echoed += count;
    }
}

/* Fills the way to the server and empties the way back, so that neither makes it stop. */
static void top_up(struct flood *flood)
{
    static uint8_t chunk[CHUNK_BYTES];
    memset(chunk, 'x', sizeof chunk);
    take_echo(flood);
    for (size_t count; (count = tcp_send_some(flood->fd, chunk, sizeof chunk)) > 0;)
        flood->sent += count;
}

/* Lets the server read a step at a time, until the quiet client has its answer. */
static void flood_until_answered(struct recorder *server, struct flood *flood, int quiet)
{
    const uint64_t before = flood->echoed;
    for (uint64_t steps = 0; !tcp_readable_within(quiet, 0); steps++) {
        if (flood->echoed - before > LARGEST_BUDGET || steps > 2 * LARGEST_BUDGET / STEP_BYTES) {
            recorder_hold_reads(server, false);
            marker_accuse("wrong-model",
                          "Stage 06 gives each connection a budget of reads in one turn. Yours "
                          "echoed %s bytes for a client that never stops sending, while another "
                          "client's one word went unanswered.",
                          evidence_number(flood->echoed - before));
        }
        recorder_allow_reads(server, STEP_BYTES);
        for (struct deadline deadline = deadline_start();
             !recorder_is_holding(server) && !tcp_readable_within(quiet, 0); take_echo(flood))
            deadline_pause(deadline, "the server to read from a client that keeps sending");
        top_up(flood);
    }
}

/* Whether the server left the flood by choice: with input waiting, and with room for its output. */
static bool chose_to_leave(const struct recorder *server, int flood, int quiet)
{
    const struct evidence *evidence = evidence_gather(recorder_read(server));
    const struct connection_facts *flooded = evidence_client(evidence, flood);
    const struct connection_facts *waited = evidence_client(evidence, quiet);
    const struct call *read = NULL, *write = NULL;
    bool chose = false;
    for (const struct call *call = evidence->calls; call < evidence->end; call++) {
        const struct connection_facts *facts = evidence_connection(evidence, call);
        if (facts == flooded && call->action == CALL_READ)
            read = call;
        else if (facts == flooded && call->action == CALL_WRITE)
            write = call;
        else if (facts == waited && call->action == CALL_READ && call->result > 0)
            chose = read && write && read->result == (int64_t)read->size &&
                    write->result == (int64_t)write->size;
    }
    return chose;
}

void model_expect_read_budget(struct recorder *server)
{
    struct flood flood = {.fd = connect_and_greet(server)};
    const int quiet = connect_and_greet(server);
    marker_require_sight(server);
    recorder_hold_reads(server, true);

    /* A server with a very large buffer empties the socket every time, which is a budget too. */
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        top_up(&flood);
        for (struct deadline deadline = deadline_start(); !recorder_is_holding(server);
             take_echo(&flood))
            deadline_pause(deadline, "the server to read from a client that keeps sending");
        tcp_send_text(quiet, "?");
        flood_until_answered(server, &flood, quiet);
        tcp_expect_text(quiet, "?");
        if (chose_to_leave(server, flood.fd, quiet))
            break;
    }

    /* No new edge announces what a turn has left, so the server must come back by itself. */
    recorder_hold_reads(server, false);
    for (; flood.echoed < flood.sent; take_echo(&flood))
        tcp_await(flood.fd, POLLIN, "the rest of the echo for the client that sent fast");
    close(flood.fd);
    close(quiet);
}

/* ---- The pool */

/* Returns once the server has read the word, so that whatever is sent next is another request. */
static void send_request(const struct recorder *server, int client, const char *word)
{
    const struct connection_facts *facts =
        evidence_client(evidence_gather(recorder_read(server)), client);
    const uint64_t before = facts ? facts->total_read : 0;
    tcp_send_text(client, word);
    for (struct deadline deadline = deadline_start(); !facts || facts->total_read == before;) {
        deadline_pause(deadline, scratch_printf("the server to read \"%s\"", word));
        facts = evidence_client(evidence_gather(recorder_read(server)), client);
    }
}

static void expect_no_answer_yet(int client)
{
    if (tcp_readable_within(client, 0))
        harness_fail("we sent \"slow\" and expected no answer before --slow-ms had passed, but one "
                     "came. Input with that word must take so much longer");
}

void model_expect_bounded_pool(struct recorder *server)
{
    int slow[SLOW_CLIENTS];
    for (size_t i = 0; i < SLOW_CLIENTS; i++)
        slow[i] = connect_and_greet(server);
    const int quick = connect_and_greet(server);
    marker_require_sight(server);

    send_request(server, slow[0], "slow");
    marker_suspect("wrong-model", "Stage 07 does all I/O on one thread, and gives the work to a "
                                  "pool. In yours, one client's slow request keeps another client "
                                  "from being served.");
    tcp_send_text(quick, "quick");
    tcp_expect_text(quick, "quick");
    marker_suspect(NULL, NULL);
    marker_await_asleep(server);
    expect_no_answer_yet(slow[0]);

    for (size_t i = 1; i < SLOW_CLIENTS; i++)
        tcp_send_text(slow[i], "slow");
    marker_await_asleep(server);
    const size_t threads = evidence_gather(recorder_read(server))->thread_count;
    if (threads == 1 || threads > MODEL_THREADS + SPARE_THREADS)
        marker_accuse("wrong-model",
                      "Stage 07 gives the work to a pool of a fixed size. With --threads %d and %d "
                      "slow requests, yours has used %zu thread%s in all.",
                      MODEL_THREADS, SLOW_CLIENTS, threads, threads == 1 ? "" : "s");
}

void model_expect_ordered_replies(struct recorder *server)
{
    const int client = connect_and_greet(server);
    const int64_t began = deadline_now_ms();
    if (marker_can_see(server)) {
        send_request(server, client, "slow ");
    } else {
        tcp_send_text(client, "slow ");
        marker_await_asleep(server);
    }
    tcp_send_text(client, "quick");
    char reply[sizeof "slow quick"] = "";
    tcp_receive(client, reply, sizeof reply - 1);
    if (strcmp(reply, "quickslow ") == 0)
        marker_accuse("unordered-replies",
                      "We sent \"slow \" and then \"quick\" on one connection, and \"quick\" came "
                      "back first. Two workers had its requests at once. Give a connection one job "
                      "at a time, or put the replies back in order.");
    if (strcmp(reply, "slow quick") != 0)
        harness_fail("expected \"slow quick\", but received %s",
                     wire_show(reply, sizeof reply - 1));
    if (deadline_now_ms() - began < SLOW_MS)
        harness_fail("we sent \"slow \", and its echo came before --slow-ms had passed");
    close(client);
}

/* A server that looks at its queue whenever a timeout ends gets its replies out, but late. */
static void expect_woken_for_reply(const struct recorder *server, int client)
{
    marker_await_asleep(server);
    const struct evidence *evidence = evidence_gather(recorder_read(server));
    const struct connection_facts *facts = evidence_client(evidence, client);
    const struct call *write = facts->last_write, *wait = NULL;
    for (const struct call *call = write; call > facts->first_read; call--) {
        if (call->action == CALL_READ && call->result > 0 && call->connection == write->connection)
            break;
        if (call->thread != write->thread &&
            (call->action == CALL_WRITE || call->action == CALL_EPOLL_CTL))
            return;
        if (!wait && call->thread == write->thread && call_is_wait(call))
            wait = call;
    }
    if (!wait || wait->error == EINTR || evidence->thread_count == 1)
        return;
    marker_point_at(wait);
    marker_accuse("lost-wake-up",
                  "A worker finished the request from fd %d and woke nobody. The reply left "
                  "only because %s returned for another reason. Write to an eventfd after you "
                  "hand a result back.",
                  write->fd, wait->name);
}

void model_expect_pool_wake_ups(struct recorder *server)
{
    const int first = connect_and_greet(server), second = connect_and_greet(server);
    marker_require_sight(server);
    tcp_send_text(first, "slow");
    tcp_expect_text(first, "slow");
    expect_woken_for_reply(server, first);

    /* The second job ends while the I/O thread is held up at the first one's wake-up. */
    recorder_delay_wake_ups(server, WAKE_UP_DELAY_MS);
    send_request(server, first, "slow");
    deadline_sleep_ms(SLOW_MS / 2);
    tcp_send_text(second, "slow");
    marker_suspect("lost-wake-up",
                   "A job finished just before your I/O thread read its wake-up descriptor. That "
                   "read used up the job's wake-up too, and the thread went to sleep without its "
                   "reply. Read the descriptor first, and then take the finished jobs.");
    tcp_expect_text(first, "slow");
    tcp_expect_text(second, "slow");
    marker_suspect(NULL, NULL);
    recorder_delay_wake_ups(server, 0);
    close(first);
    close(second);
}
