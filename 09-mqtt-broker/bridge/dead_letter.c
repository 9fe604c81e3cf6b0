#include "bridge/dead_letter.h"

#include "base/hash.h"
#include "base/text.h"
#include "reactor/log.h"

#define REJECTED BRIDGE_PREFIX "/rejected"

static void keeper_lost(struct link *keeper, const char *cause)
{
    if (!broker_is_stopping(keeper->broker))
        reactor_log("bridge: no queue for rejected messages: %s", cause);
}

static void ignore_message(struct link *keeper, const struct packet *publish)
{
    (void)keeper; /* unacknowledged, it goes back to the queue when the keeper leaves */
    (void)publish;
}

/* It fails only at a shutdown. The message then stays in the bridge's own queue. */
static void published(void *context, int result)
{
    struct dead_letter *dead_letter = context;
    if (result < 0)
        return;
    dead_letter->count++;
    dead_letter->stored(dead_letter);
}

void dead_letter_start(struct dead_letter *dead_letter, const struct link *remote,
                       void (*stored)(struct dead_letter *dead_letter))
{
    static const char *prefixes[] = {REJECTED};
    dead_letter->keeper = (struct link){
        .broker = remote->broker,
        .loop = remote->loop,
        .client_id = BRIDGE_PREFIX "-rejected",
        .filter_head = "$share/rejected/",
        .prefixes = {prefixes, 1},
        .ready = link_close,
        .received = ignore_message,
        .lost = keeper_lost,
    };
    dead_letter->stored = stored;
    link_open_local(&dead_letter->keeper);
}

bool dead_letter_knows(const struct dead_letter *dead_letter, struct span topic)
{
    const uint64_t hash = hash_bytes(0, topic);
    return dead_letter->topic_hashes[hash % DEAD_LETTER_REMEMBERED_TOPICS] == hash;
}

bool dead_letter_put(struct dead_letter *dead_letter, const struct message_content *message)
{
    const struct link *keeper = &dead_letter->keeper;
    struct text topic = {0};
    text_printf(&topic, REJECTED "/%.*s", SPAN_ARGUMENTS(message->topic));
    if (topic.length > UINT16_MAX) /* the longest that a topic can be */
        topic.length = strlen(REJECTED);
    const struct message_content letter = {
        .topic = text_span(&topic), .payload = message->payload, .qos = 1};
    const bool has_room =
        broker_publish(keeper->broker, keeper->loop, letter, published, dead_letter) == 0;
    if (has_room) {
        const uint64_t hash = hash_bytes(0, message->topic);
        dead_letter->topic_hashes[hash % DEAD_LETTER_REMEMBERED_TOPICS] = hash;
    }
    reactor_log("bridge: the far side keeps rejecting a message to \"%.*s\"; %s",
                SPAN_ARGUMENTS(message->topic),
                has_room ? "it is set aside in $share/rejected/" REJECTED "/#"
                         : "the queue of rejected messages is full, so it is tried again");
    text_free(&topic);
    return has_room;
}
