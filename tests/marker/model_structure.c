/* Which thread accepts, which ones read and write, and in which call they wait. A few clients each
 * have a word echoed, and the recording is then compared with the stage. */
#include "marker/model.h"

#include "harness/harness.h"
#include "marker/evidence.h"

#include <sys/epoll.h>
#include <unistd.h>

enum {
    FEW_CLIENTS = 3,
    MANY_CLIENTS = 3 * MODEL_THREADS
};

/* How one connection was served. */
struct service {
    int fd;
    const struct call *accept, *read; /* the read of its second word */
    const struct call *wait;          /* the wait that announced that word, or NULL */
    const struct call *stranger;      /* a read or a write by another thread than `read`'s */
    const struct call *hand_back;     /* another thread's wake-up, between that read and its echo */
    bool multiplexed;
};

static const char *const models[] = {
    [1] = "Stage 01 gives each client a thread, which sleeps in its read.",
    [2] = "Stage 02 serves every client from one thread, which waits in select.",
    [3] = "Stage 03 serves every client from one thread, which waits in poll.",
    [4] = "Stage 04 serves every client from one thread, with level-triggered epoll.",
    [5] = "Stage 05 serves every client from one thread, with edge-triggered epoll.",
    [6] = "Stage 06 does everything on one thread, which waits for all clients at once.",
    [7] = "Stage 07 does all I/O on one thread, and gives the work to a pool.",
    [8] = "Stage 08 has a thread that accepts, and several loops that each keep their connections.",
    [9] =
        "Stage 09 has a thread that accepts, and several loops that each keep their connections."};

static _Noreturn void wrong(int stage, const struct call *call, const char *observation)
{
    marker_point_at(call);
    marker_accuse("wrong-model", "%s %s", models[stage], observation);
}

static void round_trip(int client, const char *word)
{
    tcp_send_text(client, word);
    tcp_expect_text(client, word);
}

static struct service examine(const struct evidence *evidence, int client)
{
    const struct connection_facts *facts = evidence_client(evidence, client);
    if (!facts || !facts->first_read)
        harness_fail(MARKER_NO_VERDICT "only some of your server's calls can be seen.");
    struct service service = {
        .fd = facts->first_read->fd, .accept = facts->accepted, .read = facts->first_read};
    for (const struct call *call = facts->first_read; call < evidence->end; call++) {
        if (evidence_connection(evidence, call) != facts || call->result <= 0 ||
            (call->action != CALL_READ && call->action != CALL_WRITE))
            continue;
        if (call->thread != facts->first_read->thread)
            service.stranger = call;
        if (call->action == CALL_READ && !call->peeking)
            service.read = call;
    }
    const int32_t thread = service.read->thread;
    for (const struct call *call = service.accept; call < service.read; call++) {
        const struct call_watch *watch =
            call_is_wait(call) ? evidence_watch(call, service.fd) : NULL;
        if (watch && (watch->ready & (EPOLLIN | EPOLLRDNORM)) && call->thread == thread)
            service.wait = call;
    }
    for (const struct call *call = service.read; facts->last_write && call < facts->last_write;
         call++) {
        if (call->action == CALL_WRITE && call->kind == DESCRIPTOR_WAKE_UP &&
            call->thread != thread)
            service.hand_back = call;
    }
    service.multiplexed = service.wait && evidence_thread(evidence, thread)->multiplexes;
    return service;
}

static const char *describe_waiting(const struct service *service)
{
    if (!service->wait)
        return scratch_printf("Yours called %s on fd %d, which no select, poll or epoll_wait of "
                              "that thread had reported%s.",
                              service->read->name, service->fd,
                              service->read->blocking ? ", and slept there" : "");
    if (service->wait->action != CALL_EPOLL_WAIT)
        return scratch_printf("Yours waited for fd %d in %s%s.", service->fd, service->wait->name,
                              service->multiplexed ? "" : ", with no other socket");
    return scratch_printf("Yours waited for fd %d in %s, and watches it with %s: that is %s.",
                          service->fd, service->wait->name,
                          call_events_name(service->read->interest),
                          service->read->interest & EPOLLET ? "edge-triggered" : "level-triggered");
}

static bool waits_as_its_stage(int stage, const struct service *service)
{
    if (stage == 1)
        return !service->multiplexed && (service->wait || service->read->blocking);
    if (!service->wait || (stage <= 7 && !service->multiplexed))
        return false;
    if (stage == 2 || stage == 3)
        return service->wait->action == (stage == 2 ? CALL_SELECT : CALL_POLL);
    if (stage == 4 || stage == 5)
        return service->wait->action == CALL_EPOLL_WAIT &&
               ((service->read->interest & EPOLLET) != 0) == (stage == 5);
    return true;
}

static void judge_one(int stage, const struct service *service)
{
    if (!waits_as_its_stage(stage, service))
        wrong(stage, service->wait ? service->wait : service->read, describe_waiting(service));
    if (stage == 1)
        return;
    if (service->stranger)
        wrong(stage, service->stranger,
              scratch_printf("In yours, one thread read fd %d and another called %s on it.",
                             service->fd, service->stranger->name));
    if (stage <= 7 && service->accept->thread != service->read->thread)
        wrong(stage, service->read,
              scratch_printf("In yours, one thread accepted fd %d and another read it.",
                             service->fd));
    if (stage <= 6 && service->hand_back)
        wrong(stage, service->hand_back,
              scratch_printf("In yours, the reply for fd %d came back from another thread.",
                             service->fd));
    if (stage >= 8 && service->accept->thread == service->read->thread)
        wrong(
            stage, service->read,
            scratch_printf("In yours, the thread that accepted fd %d also reads it.", service->fd));
}

static void judge_together(int stage, const struct service *services, size_t count)
{
    size_t threads = 0;
    for (size_t i = 0; i < count; i++) {
        const struct call *read = services[i].read;
        bool is_new = true;
        for (size_t j = 0; j < i; j++) {
            const struct call *other = services[j].read;
            is_new &= other->thread != read->thread;
            if (stage >= 8 && other->thread != read->thread && read->epoll >= 0 &&
                other->epoll == read->epoll && other->process == read->process)
                wrong(stage, read,
                      "In yours, several threads share one epoll, so any of them may get "
                      "any connection.");
        }
        threads += is_new;
    }
    const bool fits = stage == 1   ? threads == count
                      : stage <= 7 ? threads == 1
                                   : threads >= 2 && threads <= MODEL_THREADS;
    if (!fits)
        wrong(stage, services[count - 1].read,
              scratch_printf("In yours, %zu thread%s read from %zu clients%s.", threads,
                             threads == 1 ? "" : "s", count,
                             stage >= 8 ? ", with --threads 3" : ""));
}

/* The second word comes when the server is asleep, so that only a wait can have told it of that. */
static int connect_and_talk(const struct recorder *server)
{
    const int client = tcp_connect(server->process->port);
    round_trip(client, "one");
    marker_await_asleep(server);
    round_trip(client, "two");
    return client;
}

void model_expect_structure(struct recorder *server, int stage)
{
    int clients[MANY_CLIENTS] = {connect_and_talk(server)};
    marker_require_sight(server);
    struct service services[MANY_CLIENTS];
    services[0] = examine(evidence_gather(recorder_read(server)), clients[0]);
    judge_one(stage, &services[0]);

    const size_t count = stage >= 8 ? MANY_CLIENTS : FEW_CLIENTS;
    if (stage == 1)
        marker_suspect("wrong-model",
                       scratch_printf("%s Yours does not serve a new client while the earlier ones "
                                      "stay connected.",
                                      models[stage]));
    for (size_t i = 1; i < count; i++)
        clients[i] = connect_and_talk(server);
    marker_suspect(NULL, NULL);
    marker_await_asleep(server);

    const struct evidence *evidence = evidence_gather(recorder_read(server));
    for (size_t i = 0; i < count; i++) {
        services[i] = examine(evidence, clients[i]);
        judge_one(stage, &services[i]);
    }
    judge_together(stage, services, count);
    for (size_t i = 0; i < count; i++)
        close(clients[i]);
    marker_await_asleep(server);
}
