#include "bridge/retained_index.h"

#include "base/account.h"
#include "base/hash.h"
#include "reactor/memory.h"

uint64_t retained_digest(struct span payload)
{
    /* The extra bit keeps a real digest apart from the two special ones. */
    return payload.length > 0 ? hash_bytes(0, payload) | 2 : DIGEST_EMPTY;
}

void retained_index_init(struct retained_index *index)
{
    index->table = (struct table){0};
    list_init(&index->line);
}

void retained_index_clear(struct retained_index *index)
{
    while (!list_is_empty(&index->line))
        account_free(CONTAINER_OF(list_pop(&index->line), struct retained_entry, in_line));
    table_free(&index->table);
    retained_index_init(index);
}

struct retained_entry *retained_index_find(const struct retained_index *index, struct span topic)
{
    struct table_link *link = table_first(&index->table, hash_bytes(0, topic));
    for (; link != NULL; link = table_next(link)) {
        struct retained_entry *entry = CONTAINER_OF(link, struct retained_entry, link);
        if (span_equals(entry->topic, topic))
            return entry;
    }
    return NULL;
}

struct retained_entry *retained_index_open(struct retained_index *index, struct span topic)
{
    struct retained_entry *entry = retained_index_find(index, topic);
    if (entry != NULL)
        return entry;
    entry = account_alloc(sizeof *entry + topic.length);
    uint8_t *text = (uint8_t *)(entry + 1);
    *entry = (struct retained_entry){.topic = span_copy(&text, topic), .digest = DIGEST_UNKNOWN};
    table_insert(&index->table, &entry->link, hash_bytes(0, topic));
    list_append(&index->line, &entry->in_line);
    return entry;
}

void retained_index_remove(struct retained_index *index, struct retained_entry *entry)
{
    table_remove(&index->table, &entry->link);
    list_remove(&entry->in_line);
    account_free(entry);
}

struct retained_entry *retained_index_rotate(struct retained_index *index)
{
    if (list_is_empty(&index->line))
        return NULL;
    struct list *link = list_pop(&index->line);
    list_append(&index->line, link);
    return CONTAINER_OF(link, struct retained_entry, in_line);
}
