/* Chained buckets, doubled whenever they hold two items each on average. */
#include "base/table.h"

#include "reactor/memory.h"

#include <stdlib.h>

enum {
    FIRST_BUCKET_COUNT = 2, /* most of the store's tables only ever hold an item or two */
};

static struct table_link **bucket_of(const struct table *table, uint64_t hash)
{
    return &table->buckets[hash & (table->bucket_count - 1)];
}

static void push(struct table *table, struct table_link *link)
{
    struct table_link **bucket = bucket_of(table, link->hash);
    link->next = *bucket;
    *bucket = link;
}

static void grow(struct table *table)
{
    const struct table old = *table;
    table->bucket_count = old.bucket_count > 0 ? 2 * old.bucket_count : FIRST_BUCKET_COUNT;
    table->buckets = reactor_alloc_zeroed(table->bucket_count * sizeof(struct table_link *));
    for (size_t i = 0; i < old.bucket_count; i++) {
        for (struct table_link *link = old.buckets[i], *next; link != NULL; link = next) {
            next = link->next;
            push(table, link);
        }
    }
    free(old.buckets);
}

void table_insert(struct table *table, struct table_link *link, uint64_t hash)
{
    if (table->count == 2 * table->bucket_count)
        grow(table);
    link->hash = hash;
    push(table, link);
    table->count++;
}

void table_remove(struct table *table, struct table_link *link)
{
    struct table_link **place = bucket_of(table, link->hash);
    while (*place != link)
        place = &(*place)->next;
    *place = link->next;
    table->count--;
}

void table_free(struct table *table)
{
    free(table->buckets);
    *table = (struct table){0};
}

struct table_link *table_after(const struct table *table, const struct table_link *link)
{
    if (link != NULL && link->next != NULL)
        return link->next;
    size_t bucket = link != NULL ? (size_t)(bucket_of(table, link->hash) - table->buckets) + 1 : 0;
    while (bucket < table->bucket_count && table->buckets[bucket] == NULL)
        bucket++;
    return bucket < table->bucket_count ? table->buckets[bucket] : NULL;
}

struct table_link *table_find_or_add(struct table *table, uint64_t number, size_t item_size)
{
    struct table_link *link = table_first(table, number);
    if (link == NULL) {
        link = reactor_alloc_zeroed(item_size);
        table_insert(table, link, number);
    }
    return link;
}

void table_free_with_items(struct table *table)
{
    for (struct table_link *link = table_after(table, NULL), *next; link != NULL; link = next) {
        next = table_after(table, link);
        free(link);
    }
    table_free(table);
}
