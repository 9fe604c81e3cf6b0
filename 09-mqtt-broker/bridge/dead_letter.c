#include "bridge/dead_letter.h"

#include "base/hash.h"
#include "bridge/names.h"
#include "reactor/log.h"

#define GROUP_HEAD "$share/rejected/"

static void keeper_connected(struct link *keeper)
{
    static const char *filters[] = {BRIDGE_DEAD_LETTERS "/#"};
    link_subscribe(keeper, &(struct client_subscription){GROUP_HEAD, {filters, 1}, .options = 1});
}

/* Any message that it has been sent meanwhile is unacknowledged, and goes back to the queue. */
static void keeper_subscribed(struct link *keeper, uint8_t reason)
{
    if (reason >= REASON_UNSPECIFIED)
        link_fail(keeper, "our own broker refused the subscription");
    else
        link_close(keeper);
}

static void keeper_lost(struct link *keeper, const char *cause)
{
    if (!broker_is_stopping(keeper->broker))
        reactor_log("bridge: cannot set up the queue of dead letters: %s", cause);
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
    dead_letter->keeper = (struct link){
        .broker = remote->broker,
        .loop = remote->loop,
        .login = {.client_id = BRIDGE_PREFIX "-rejected"},
        .connected = keeper_connected,
        .subscribed = keeper_subscribed,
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

/* Only a topic's first dead letter is logged, and only the first time in a row that none fits. */
static void note_result(struct dead_letter *dead_letter, struct span topic, const char *cause,
                        bool has_room)
{
    if (has_room ? !dead_letter_knows(dead_letter, topic) : !dead_letter->was_full)
        reactor_log_at(REACTOR_LOG_WARNING,
                       "bridge: the remote broker rejects a message to \"%.*s\": %s; %s",
                       SPAN_ARGUMENTS(topic), cause,
                       has_room ? "it is now a dead letter in " GROUP_HEAD BRIDGE_DEAD_LETTERS "/#"
                                : "the queue of dead letters is full, so it is tried again");
    dead_letter->was_full = !has_room;
    if (has_room) {
        const uint64_t hash = hash_bytes(0, topic);
        dead_letter->topic_hashes[hash % DEAD_LETTER_REMEMBERED_TOPICS] = hash;
    }
}

bool dead_letter_put(struct dead_letter *dead_letter, const struct message_content *message,
                     const char *cause)
{
    const struct link *keeper = &dead_letter->keeper;
    struct text topic = {0};
    text_printf(&topic, BRIDGE_DEAD_LETTERS "/%.*s", SPAN_ARGUMENTS(message->topic));
    if (topic.length > UINT16_MAX) /* no topic can be this long, so leave out the original one */
        topic.length = strlen(BRIDGE_DEAD_LETTERS);
    const struct message_content letter = {.topic = text_span(&topic),
                                           .properties = message->properties,
                                           .payload = message->payload,
                                           .qos = 1};
    const bool has_room =
        broker_publish(keeper->broker, keeper->loop, letter, published, dead_letter) == 0;
    note_result(dead_letter, message->topic, cause, has_room);
    text_free(&topic);
    return has_room;
}
