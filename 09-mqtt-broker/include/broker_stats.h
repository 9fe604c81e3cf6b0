/* The broker's figures. They are all atomic, so any thread may read them and no loop is asked. */
#ifndef INCLUDE_BROKER_STATS_H
#define INCLUDE_BROKER_STATS_H

#include <stdbool.h>
#include <stdint.h>

struct broker;

enum counter {
    /* Since the start. */
    COUNT_CONNECTS,
    COUNT_PACKETS_RECEIVED,
    COUNT_REPLIES_SENT, /* every packet but PUBLISH */
    COUNT_PUBLISHES_RECEIVED,
    COUNT_PUBLISHES_SENT,
    COUNT_PAYLOAD_BYTES_RECEIVED,
    COUNT_PAYLOAD_BYTES_SENT,
    COUNT_DROPPED,
    COUNT_RETAINED_DROPPED_BY_GROUPS, /* a shared group dropped a retained change, or it expired */
    COUNT_REFUSED,
    COUNT_MESSAGES_EXPIRED,
    COUNT_SESSIONS_EXPIRED,
    /* At present. */
    COUNT_CONNECTED,
    COUNT_SESSIONS,
    COUNT_SUBSCRIPTIONS,
    COUNT_SHARED_SUBSCRIPTIONS, /* among the above */
    COUNT_QUEUED,               /* in sessions and groups, those in flight included */
    COUNTER_KINDS,
};

/* The sum over all loops. */
uint64_t broker_total(const struct broker *broker, enum counter counter);

/* The figures that belong to no one loop. */
struct broker_stats {
    uint64_t uptime_ms;
    uint64_t retained_count; /* these two leave out $SYS */
    uint64_t retained_bytes;
    uint64_t delayed_count;
    uint64_t memory_bytes; /* what --max-memory counts */
};

struct broker_stats broker_stats(const struct broker *broker);

struct broker_store_stats {
    bool has_store; /* without --data-dir it is false, and the rest is 0 */
    uint64_t disk_bytes;
    uint64_t pending_bytes; /* of records that wait for the disk */
    uint64_t records;
    uint64_t syncs;
    uint64_t compactions;
};

struct broker_store_stats broker_store_stats(const struct broker *broker);

#endif
