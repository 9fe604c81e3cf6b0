/* A client id is known by its hash alone: a collision only makes somebody wait for one sync. */
#include "core/state/tombstones.h"

#include "base/account.h"
#include "base/hash.h"
#include "core/shard/worker.h"
#include "reactor/memory.h"

struct ending {
    struct table_link link;
    struct list in_order;
    uint64_t position;
};

static void forget_through(struct endings *endings, uint64_t position)
{
    while (!list_is_empty(&endings->by_position)) {
        struct ending *oldest = CONTAINER_OF(endings->by_position.next, struct ending, in_order);
        if (oldest->position > position)
            return;
        list_pop(&endings->by_position);
        table_remove(&endings->by_client_id, &oldest->link);
        account_free(oldest);
    }
}

void endings_add(struct worker *worker, struct span client_id, uint64_t position)
{
    forget_through(&worker->endings, store_durable(worker->store));
    struct ending *ending = account_alloc(sizeof *ending);
    ending->position = position;
    table_insert(&worker->endings.by_client_id, &ending->link, hash_bytes(0, client_id));
    list_append(&worker->endings.by_position, &ending->in_order);
}

bool endings_are_pending(struct worker *worker, struct span client_id)
{
    if (worker->store == NULL)
        return false;
    forget_through(&worker->endings, store_durable(worker->store));
    return table_first(&worker->endings.by_client_id, hash_bytes(0, client_id)) != NULL;
}

void endings_free(struct endings *endings)
{
    forget_through(endings, UINT64_MAX);
    table_free(&endings->by_client_id);
}
