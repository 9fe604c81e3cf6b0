/* Each change takes constant time. */
#include "store/replay_queue.h"

#include "base/hash.h"
#include "reactor/memory.h"

#include <stdlib.h>

/* The page that holds this entry, or NULL if there is no such entry. */
static struct entry_page *page_with(const struct replay_queue *queue, uint64_t number)
{
    struct table_link *link = table_first(&queue->pages, number / PAGE_ENTRIES);
    if (link == NULL)
        return NULL;
    struct entry_page *page = CONTAINER_OF(link, struct entry_page, link);
    return page->flags[number % PAGE_ENTRIES] != 0 ? page : NULL;
}

bool replay_queue_find(const struct replay_queue *queue, uint64_t number, uint32_t *message)
{
    const struct entry_page *page = page_with(queue, number);
    if (page != NULL)
        *message = page->messages[number % PAGE_ENTRIES];
    return page != NULL;
}

static void fill_entry(struct replay_queue *queue, const struct store_entry *entry,
                       const struct filling *filling)
{
    struct entry_page *page = CONTAINER_OF(
        table_find_or_add(&queue->pages, entry->number / PAGE_ENTRIES, sizeof(struct entry_page)),
        struct entry_page, link);
    const size_t slot = (size_t)(entry->number % PAGE_ENTRIES);
    page->filled_count += page->flags[slot] == 0;
    page->messages[slot] = filling->message;
    page->flags[slot] =
        (uint8_t)(ENTRY_IS_FILLED | entry->qos | (entry->retain ? RECORD_RETAIN_BIT : 0));
    if (filling->identifiers != NULL && page->identifiers == NULL)
        page->identifiers = reactor_alloc_zeroed(PAGE_ENTRIES * sizeof(struct identifiers *));
    if (page->identifiers != NULL)
        page->identifiers[slot] = filling->identifiers;
}

void entry_page_free(struct entry_page *page)
{
    free(page->identifiers);
    free(page);
}

static void change_entry(struct replay_queue *queue, const struct change *change,
                         const struct filling *filling)
{
    if (change->kind == CHANGE_FILL) {
        fill_entry(queue, change->entry, filling);
        return;
    }
    struct entry_page *page = page_with(queue, change->number);
    if (page == NULL)
        return;
    uint8_t *flags = &page->flags[change->number % PAGE_ENTRIES];
    if (change->kind == CHANGE_MARK_RECEIVED) {
        *flags |= ENTRY_IS_RECEIVED;
        return;
    }
    *flags = 0;
    if (--page->filled_count == 0) {
        table_remove(&queue->pages, &page->link);
        entry_page_free(page);
    }
}

static void change_received_id(struct replay_queue *queue, const struct change *change)
{
    struct id_block *block = CONTAINER_OF(
        table_find_or_add(&queue->id_blocks, change->number / BLOCK_IDS, sizeof(struct id_block)),
        struct id_block, link);
    const uint64_t bit = (uint64_t)1 << (change->number % BLOCK_IDS);
    block->bits = change->kind == CHANGE_FILL ? block->bits | bit : block->bits & ~bit;
    if (block->bits == 0) {
        table_remove(&queue->id_blocks, &block->link);
        free(block);
    }
}

static void change_subscription(struct replay_queue *queue, const struct change *change,
                                const struct filling *filling)
{
    const uint64_t hash = hash_bytes(0, change->name);
    for (struct table_link *link = table_first(&queue->subscriptions, hash); link != NULL;
         link = table_next(link)) {
        struct replay_subscription *old = CONTAINER_OF(link, struct replay_subscription, link);
        if (span_equals(record_read_subscription(old->record).filter, change->name)) {
            table_remove(&queue->subscriptions, link);
            free(old);
            break;
        }
    }
    if (change->kind == CHANGE_FILL) {
        struct replay_subscription *subscription = reactor_alloc(sizeof *subscription);
        subscription->record = filling->record;
        table_insert(&queue->subscriptions, &subscription->link, hash);
    }
}

void replay_queue_apply(struct replay_queue *queue, const struct change *change,
                        const struct filling *filling)
{
    if (change->place == PLACE_ENTRY)
        change_entry(queue, change, filling);
    else if (change->place == PLACE_RECEIVED_ID)
        change_received_id(queue, change);
    else if (change->place == PLACE_SUBSCRIPTION)
        change_subscription(queue, change, filling);
    else if (change->kind == CHANGE_FILL)
        queue->record = filling->record;
    else if (change->kind == CHANGE_MARK_SENT && change->number > queue->sent_end)
        queue->sent_end = change->number;
}

void replay_queue_free(struct replay_queue *queue)
{
    for (struct table_link *link = NULL; (link = table_after(&queue->pages, link)) != NULL;)
        free(CONTAINER_OF(link, struct entry_page, link)->identifiers);
    table_free_with_items(&queue->pages);
    table_free_with_items(&queue->subscriptions);
    table_free_with_items(&queue->id_blocks);
    free(queue);
}
