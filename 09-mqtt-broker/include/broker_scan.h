/* Goes through one of the broker's lists, a few rows at a time, so that a list of a million rows
 * does not stall a loop. A scan keeps no pointer to a row between steps. So clients may come and go
 * meanwhile, and a row that was there all the time is met once. */
#ifndef INCLUDE_BROKER_SCAN_H
#define INCLUDE_BROKER_SCAN_H

#include "codec/content.h"
#include "codec/packet.h"
#include "reactor/channel.h"

struct broker;

/* Each loop has its own part of a list, which only that loop may scan. The retained messages are
 * the exception: they are one list, which any thread may scan. */
enum scan_subject {
    SCAN_CLIENTS,
    SCAN_SUBSCRIPTIONS,
    SCAN_SHARED_GROUPS,
    SCAN_RETAINED,
    SCAN_DELAYED, /* a message may be missed if others arrive or fall due between two steps */
    SCAN_DROPS,   /* who has lost messages lately, even if it has gone since */
};

struct client_info {
    struct span client_id;
    struct span user;
    const struct channel *channel; /* NULL while the client is offline */
    enum mqtt_version version;     /* MQTT_UNKNOWN while it is offline */
    size_t loop_index;
    bool is_stored;
    bool is_full;    /* its queue has reached --max-queue-bytes */
    bool is_stalled; /* and it has stopped making progress */
    uint32_t subscription_count;
    uint32_t in_flight;
    uint64_t queued; /* those in flight included */
    uint64_t queued_bytes;
    uint64_t dropped;
    uint64_t offline_ms; /* since an offline client was last seen */
};

struct subscription_info {
    struct span filter;
    struct span client_id;
    uint8_t qos;
    bool is_online;
};

struct shared_group_info {
    struct span name; /* $share/GROUP/FILTER */
    uint32_t member_count;
    uint64_t waiting; /* messages that no member has been given yet */
    uint64_t in_flight;
    uint64_t dropped;
    uint64_t queued_bytes;
    bool is_full;
};

struct message_info {
    struct message_content content;
    /* Only a delayed message has these. Ids rise in the order of arrival. */
    uint64_t id;
    uint64_t due_at; /* in milliseconds since 1970 */
    uint64_t due_in_ms;
};

struct drop_info {
    struct span name; /* a client id or a shared group's name, cut at 200 bytes */
    uint64_t count;
    uint64_t ms_ago; /* these two are of the latest loss */
    const char *cause;
};

/* Only the subject's own function is called. What it is passed is on loan until it returns. */
struct scan_visitor {
    void (*client)(void *context, const struct client_info *client);
    void (*subscription)(void *context, const struct subscription_info *subscription);
    void (*shared_group)(void *context, const struct shared_group_info *group);
    void (*message)(void *context, const struct message_info *message); /* retained or delayed */
    void (*drop)(void *context, const struct drop_info *drop);
    void *context;
};

/* How far a scan has got on one loop. It starts from zeroed memory, and only the core looks in. */
struct scan_cursor {
    size_t position;
    size_t bucket_count; /* of the hash table, when the scan began */
    struct retained_search *search;
};

/* On the loop with this index. Visits the next few rows, and returns false if there are no more. */
bool broker_scan_step(struct broker *broker, size_t loop_index, enum scan_subject subject,
                      struct scan_cursor *cursor, const struct scan_visitor *visitor);

/* A step of SCAN_RETAINED that visits only the topics which match the filter. Pass the same filter
 * at each step. Unlike the whole list, this can include $SYS. */
bool broker_scan_retained(struct broker *broker, struct span filter, struct scan_cursor *cursor,
                          const struct scan_visitor *visitor);

/* Frees what the cursor holds and zeroes it, whether or not the scan got to the end. */
void broker_scan_end(struct broker *broker, struct scan_cursor *cursor);

#endif
