#include "app/calls.h"

#include "app/instance.h"
#include "base/account.h"
#include "codec/topic.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_UNFINISHED_BYTES = 64 * 1024 * 1024,
    LOG_LINE_SIZE = 1024,
};

enum call_kind {
    CALL_PUBLISH,
    CALL_SEND,
    CALL_DISCONNECT,
};

struct call {
    struct task task;
    struct list link; /* while it is held */
    struct ninemq *broker;
    struct event_loop *loop;
    enum call_kind kind;
    bool is_too_large; /* then its payload was not copied */
    struct span client_id;
    struct message_content content;
    ninemq_completion *completion;
    void *context;
    size_t size;
    uint8_t bytes[];
};

/* ---- On a loop */

static void complete(void *context, int result)
{
    struct call *call = context;
    struct calls *calls = &call->broker->calls;
    lock_acquire(&calls->lock);
    calls->unfinished_bytes -= call->size;
    lock_release(&calls->lock);
    if (call->completion != NULL)
        call->completion(call->context, result);
    account_adjust(-(int64_t)call->size);
    free(call);
}

static int check_message(const struct call *call)
{
    const struct span topic = call->content.topic;
    if (topic.length == 0 || topic.length > UINT16_MAX || topic_check_name(topic) != NULL ||
        topic_is_delayed(topic) || broker_check_topic(call->broker->core, topic) != NULL ||
        call->content.qos > 2)
        return -EINVAL;
    if (call->is_too_large)
        return -EMSGSIZE;
    return broker_has_room_for(call->broker->core, call->loop, &call->content) ? 0 : -ENOBUFS;
}

static void run_call(struct task *task)
{
    struct call *call = CONTAINER_OF(task, struct call, task);
    struct broker *core = call->broker->core;
    /* The caller's thread may end at any time, and would take its part of the count with it. */
    account_adjust((int64_t)call->size);
    if (call->kind == CALL_DISCONNECT) {
        complete(call, broker_disconnect(core, call->client_id));
        return;
    }
    int result = check_message(call);
    if (result == 0 && call->kind == CALL_PUBLISH)
        result = broker_publish(core, call->loop, call->content, complete, call);
    else if (result == 0)
        result = broker_send(core, call->client_id, call->content, complete, call);
    if (result < 0)
        complete(call, result);
}

/* ---- On any thread */

/* Every publish goes to the same loop, which keeps them in the order of the calls. */
static void post(struct call *call, struct broker *core)
{
    call->loop = call->kind == CALL_PUBLISH ? broker_loop(core, 0)
                                            : broker_owner_loop(core, call->client_id);
    event_loop_post(call->loop, &call->task);
}

/* The lock is held. */
static int admit(struct calls *calls, struct call *call)
{
    if (calls->phase > CALLS_OPEN)
        return -ESHUTDOWN;
    if (calls->unfinished_bytes >= MAX_UNFINISHED_BYTES ||
        calls->unfinished_bytes >= call->broker->settings.limits.memory_bytes / 8)
        return -EAGAIN;
    calls->unfinished_bytes += call->size;
    if (calls->phase == CALLS_HELD)
        list_append(&calls->held, &call->link);
    else
        post(call, call->broker->core);
    return 0;
}

/* The spans of `wanted` still point to the caller's memory. */
static void submit(struct call wanted)
{
    wanted.task.run = run_call;
    wanted.size = sizeof wanted + wanted.client_id.length + wanted.content.topic.length +
                  wanted.content.payload.length;
    struct call *call = reactor_alloc(wanted.size);
    uint8_t *cursor = call->bytes;
    *call = wanted;
    call->client_id = span_copy(&cursor, wanted.client_id);
    call->content.topic = span_copy(&cursor, wanted.content.topic);
    call->content.payload = span_copy(&cursor, wanted.content.payload);

    struct calls *calls = &wanted.broker->calls;
    lock_acquire(&calls->lock);
    const int result = admit(calls, call);
    lock_release(&calls->lock);
    if (result == 0)
        return;
    free(call);
    if (wanted.completion != NULL)
        wanted.completion(wanted.context, result);
}

static void submit_message(struct call call, const struct ninemq_message *message)
{
    const uint64_t limit = call.broker->settings.limits.packet_bytes;
    const struct span topic = span_of(message->topic != NULL ? message->topic : "");
    call.is_too_large = message->length > limit || topic.length > limit - message->length;
    call.content = (struct message_content){
        .topic = topic,
        .payload = {message->payload, call.is_too_large ? 0 : message->length},
        .qos = message->qos,
        .retain = message->retain && call.kind == CALL_PUBLISH,
    };
    submit(call);
}

void ninemq_publish(struct ninemq *broker, const struct ninemq_message *message,
                    ninemq_completion *completion, void *context)
{
    submit_message(
        (struct call){
            .broker = broker, .kind = CALL_PUBLISH, .completion = completion, .context = context},
        message);
}

void ninemq_send(struct ninemq *broker, const char *client_id, const struct ninemq_message *message,
                 ninemq_completion *completion, void *context)
{
    submit_message((struct call){.broker = broker,
                                 .kind = CALL_SEND,
                                 .client_id = span_of(client_id),
                                 .completion = completion,
                                 .context = context},
                   message);
}

void ninemq_disconnect(struct ninemq *broker, const char *client_id, ninemq_completion *completion,
                       void *context)
{
    submit((struct call){.broker = broker,
                         .kind = CALL_DISCONNECT,
                         .client_id = span_of(client_id),
                         .completion = completion,
                         .context = context});
}

/* ---- Answers to hooks' questions */

struct answer {
    struct task task;
    struct ninemq_ticket ticket;
    enum ninemq_verdict verdict;
};

static void run_answer(struct task *task)
{
    struct answer *answer = CONTAINER_OF(task, struct answer, task);
    broker_answer(answer->ticket, answer->verdict);
    free(answer);
}

void ninemq_answer(struct ninemq_ticket ticket, enum ninemq_verdict verdict)
{
    struct calls *calls = &ticket.broker->calls;
    lock_acquire(&calls->lock);
    if (calls->phase != CALLS_CLOSED) {
        struct answer *answer = reactor_alloc(sizeof *answer);
        *answer = (struct answer){.task.run = run_answer, .ticket = ticket, .verdict = verdict};
        event_loop_post(broker_ticket_loop(ticket), &answer->task);
    }
    lock_release(&calls->lock);
}

void ninemq_log(const char *format, ...)
{
    char line[LOG_LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    reactor_log_at(REACTOR_LOG_INFO, "%s", line);
}

/* ---- The phases */

void calls_init(struct calls *calls)
{
    *calls = (struct calls){.phase = CALLS_HELD};
    lock_init(&calls->lock, LOCK_CALLS);
    list_init(&calls->held);
}

void calls_open(struct calls *calls, struct broker *core)
{
    lock_acquire(&calls->lock);
    calls->phase = CALLS_OPEN;
    while (!list_is_empty(&calls->held))
        post(CONTAINER_OF(list_pop(&calls->held), struct call, link), core);
    lock_release(&calls->lock);
}

static void enter(struct calls *calls, enum calls_phase phase)
{
    lock_acquire(&calls->lock);
    calls->phase = phase;
    lock_release(&calls->lock);
}

void calls_refuse_new(struct calls *calls)
{
    enter(calls, CALLS_ANSWERS_ONLY);
}

void calls_refuse_answers(struct calls *calls)
{
    enter(calls, CALLS_CLOSED);
}
