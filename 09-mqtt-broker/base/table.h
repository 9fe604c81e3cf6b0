/* A hash table whose links live inside its items. It knows hashes only: the caller walks the links
 * that have a hash and compares its own keys. Starts from zeroed memory. Not thread-safe. */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <stddef.h>
#include <stdint.h>

struct table_link {
    struct table_link *next;
    uint64_t hash;
};

struct table {
    struct table_link **buckets;
    size_t bucket_count; /* 0 or a power of two */
    size_t count;
};

void table_insert(struct table *table, struct table_link *link, uint64_t hash);
void table_remove(struct table *table, struct table_link *link);
void table_free(struct table *table); /* not the items */

/* Walks all the links, in no order: the first if `link` is NULL, else the one after it, and NULL at
 * the end. A link may be removed once the one after it has been found. */
struct table_link *table_after(const struct table *table, const struct table_link *link);

/* These two are for items that come from reactor_alloc and start with their link. The first is for
 * a table whose keys are numbers and serve as their own hashes. It adds a zeroed item if
 * need be. */
struct table_link *table_find_or_add(struct table *table, uint64_t number, size_t item_size);
void table_free_with_items(struct table *table);

static inline struct table_link *table_skip_to(struct table_link *link, uint64_t hash)
{
    while (link != NULL && link->hash != hash)
        link = link->next;
    return link;
}

/* The first link with this hash, or NULL. */
static inline struct table_link *table_first(const struct table *table, uint64_t hash)
{
    if (table->count == 0)
        return NULL;
    return table_skip_to(table->buckets[hash & (table->bucket_count - 1)], hash);
}

/* The next link with the same hash, or NULL. */
static inline struct table_link *table_next(const struct table_link *link)
{
    return table_skip_to(link->next, link->hash);
}

#endif
