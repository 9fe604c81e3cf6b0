#include "bridge/dead_letter.h"

#include "base/hash.h"
#include "core/session/session.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#define REJECTED TRUSTED_PREFIX "/rejected"

static void keeper_lost(struct link *keeper, const char *cause)
{
    if (!keeper->worker->stopping)
        reactor_log("bridge: no queue for rejected messages: %s", cause);
}

static void ignore_message(struct link *keeper, const struct packet *publish)
{
    (void)keeper; /* unacknowledged, it goes back to the queue when the keeper leaves */
    (void)publish;
}

static void check_receipt(struct waiter *waiter)
{
    struct dead_letter *dead_letter = CONTAINER_OF(waiter, struct dead_letter, waiter);
    struct worker *worker = dead_letter->keeper.worker;
    if (!receipt_is_in(worker, dead_letter->receipt)) {
        worker_wait(worker, waiter);
        return;
    }
    dead_letter->count++;
    dead_letter->stored(dead_letter);
}

void dead_letter_start(struct dead_letter *dead_letter, struct worker *worker,
                       void (*stored)(struct dead_letter *dead_letter))
{
    static const char *prefixes[] = {REJECTED};
    dead_letter->keeper = (struct link){
        .worker = worker,
        .client_id = TRUSTED_PREFIX "-rejected",
        .filter_head = "$share/rejected/",
        .prefixes = {prefixes, 1},
        .ready = link_close,
        .received = ignore_message,
        .lost = keeper_lost,
    };
    dead_letter->stored = stored;
    dead_letter->waiter.resume = check_receipt;
    list_init(&dead_letter->waiter.link);
    link_open_local(&dead_letter->keeper);
}

bool dead_letter_knows(const struct dead_letter *dead_letter, struct span topic)
{
    const uint64_t hash = hash_bytes(0, topic);
    return dead_letter->topic_hashes[hash % DEAD_LETTER_REMEMBERED_TOPICS] == hash;
}

bool dead_letter_put(struct dead_letter *dead_letter, const struct message *message)
{
    struct worker *worker = dead_letter->keeper.worker;
    struct text topic = {0};
    text_printf(&topic, REJECTED "/%.*s", SPAN_ARGUMENTS(message->topic));
    if (topic.length > UINT16_MAX) /* the longest that a topic can be */
        topic.length = strlen(REJECTED);
    struct message view = {.topic = text_span(&topic), .payload = message->payload, .qos = 1};
    const bool has_room = !full_groups_match(&worker->broker->full_groups, view.topic);
    if (has_room) {
        const uint64_t hash = hash_bytes(0, message->topic);
        dead_letter->topic_hashes[hash % DEAD_LETTER_REMEMBERED_TOPICS] = hash;
        route_publish(worker, &(struct publication){.message = &view}, NULL, &dead_letter->receipt);
        receipt_follow(&dead_letter->receipt);
        worker_wait(worker, &dead_letter->waiter);
        worker_resume_waiters(worker);
    }
    reactor_log("bridge: the far side keeps rejecting a message to \"%.*s\"; %s",
                SPAN_ARGUMENTS(message->topic),
                has_room ? "it is set aside in $share/rejected/" REJECTED "/#"
                         : "the queue of rejected messages is full, so it is tried again");
    message_end_view(&view);
    text_free(&topic);
    return has_room;
}
