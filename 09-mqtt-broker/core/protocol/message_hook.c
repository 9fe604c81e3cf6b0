#include "core/protocol/message_hook.h"

#include "base/account.h"
#include "codec/decode.h"
#include "core/client/waiting.h"
#include "core/session/session.h"
#include "core/shard/broker.h"
#include "core/shard/hooks.h"
#include "core/shard/upcalls.h"
#include "reactor/log.h"
#include "reactor/memory.h"

enum {
    DEFAULT_TIMEOUT_MS = 10000,
};

/* A PUBLISH that waits for its answer. The connection's `waiting` owns it. */
struct held_publish {
    struct question question; /* first, so that waiting.c can free the whole */
    struct connection *connection;
    message_hook_done *done;
    struct span packet;
    struct span topic;
    uint8_t bytes[];
};

static void answered(struct question *question, enum ninemq_verdict verdict)
{
    struct held_publish *held = CONTAINER_OF(question, struct held_publish, question);
    struct connection *connection = held->connection;
    struct packet packet;
    REACTOR_TRACE("hook", "\"%.*s\": answered", SPAN_ARGUMENTS(held->topic));
    waiting_set_question(connection, NULL);
    /* It cannot fail, since the same bytes were decoded when they arrived. */
    decode_packet(held->packet, connection->version, &packet);
    held->done(connection, &packet, held->topic, verdict);
    account_free(held);
    connection_resume(connection);
}

void message_hook_ask(struct connection *connection, const struct packet *packet,
                      const struct message_content *content, message_hook_done *done)
{
    struct worker *worker = connection->worker;
    const struct ninemq_ticket ticket = question_new_ticket(worker);
    const enum ninemq_verdict verdict =
        hooks_ask_message(worker, ticket, session_identity(connection->session), content);
    REACTOR_TRACE("hook", "\"%.*s\": %s", SPAN_ARGUMENTS(content->topic),
                  verdict == NINEMQ_LATER ? "the answer will come later" : "answered at once");
    if (verdict != NINEMQ_LATER) {
        done(connection, packet, content->topic, verdict);
        return;
    }
    const size_t size = sizeof(struct held_publish) + packet->bytes.length + content->topic.length;
    struct held_publish *held = account_alloc(size);
    *held = (struct held_publish){
        .question = {.answered = answered, .delays_shutdown = true, .bytes = size},
        .connection = connection,
        .done = done,
    };
    uint8_t *cursor = held->bytes;
    held->packet = span_copy(&cursor, packet->bytes);
    held->topic = span_copy(&cursor, content->topic);
    waiting_set_question(connection, &held->question);
    const uint32_t timeout_ms = worker->broker->hooks.message_timeout_ms;
    question_await(worker, &held->question, ticket,
                   timeout_ms != 0 ? timeout_ms : DEFAULT_TIMEOUT_MS);
}
