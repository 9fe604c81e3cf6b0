#include "core/state/tombstones.h"

#include "base/account.h"
#include "base/hash.h"
#include "reactor/memory.h"

/* It keeps only the hash of the client id. If two ids have the same hash, the worst that happens is
 * that one CONNACK waits for a sync that it did not need. */
struct tombstone {
    struct table_link link;
    struct list in_order;
    uint64_t position;
};

void tombstones_init(struct tombstones *tombstones)
{
    *tombstones = (struct tombstones){0};
    list_init(&tombstones->by_position);
}

void tombstones_free(struct tombstones *tombstones)
{
    tombstones_forget_through(tombstones, UINT64_MAX);
    table_free(&tombstones->by_client_id);
}

void tombstones_add(struct tombstones *tombstones, struct span client_id, uint64_t position)
{
    struct tombstone *tombstone = account_alloc(sizeof *tombstone);
    tombstone->position = position;
    table_insert(&tombstones->by_client_id, &tombstone->link, hash_bytes(0, client_id));
    list_append(&tombstones->by_position, &tombstone->in_order);
}

void tombstones_forget_through(struct tombstones *tombstones, uint64_t position)
{
    while (!list_is_empty(&tombstones->by_position)) {
        struct tombstone *oldest =
            CONTAINER_OF(tombstones->by_position.next, struct tombstone, in_order);
        if (oldest->position > position)
            return;
        list_pop(&tombstones->by_position);
        table_remove(&tombstones->by_client_id, &oldest->link);
        account_free(oldest);
    }
}

bool tombstones_have(const struct tombstones *tombstones, struct span client_id)
{
    return table_first(&tombstones->by_client_id, hash_bytes(0, client_id)) != NULL;
}
