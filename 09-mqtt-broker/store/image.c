/* Makes an image from a replay state, and reads it. The state's hash tables suit changes in any
 * order, but a reader wants things in their own order. So each table becomes a sorted list of the
 * same items. */
#include "store/replay_state.h"

#include "reactor/memory.h"

#include <stdlib.h>
#include <sys/mman.h>

/* A replay_queue, with lists in place of its tables. */
struct listed_queue {
    const uint8_t *record;
    uint64_t sent_end;
    struct table_link *pages;
    struct table_link *subscriptions;
    struct table_link *id_blocks;
};

struct whole_image {
    struct store_image image;
    struct replay_message *messages;
    struct listed_queue *queues;
    struct table identifier_lists;
    struct span *files;
    size_t file_count;
};

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_hash(const void *a, const void *b)
{
    return compare((*(struct table_link *const *)a)->hash, (*(struct table_link *const *)b)->hash);
}

/* Empties the table, and chains its items by rising hash. For most tables that is their number. */
static struct table_link *to_sorted_list(struct table *table)
{
    if (table->count == 0) {
        table_free(table);
        return NULL;
    }
    struct table_link **links = reactor_alloc(table->count * sizeof(struct table_link *));
    size_t count = 0;
    for (struct table_link *link = NULL; (link = table_after(table, link)) != NULL;)
        links[count++] = link;
    table_free(table);
    qsort(links, count, sizeof(struct table_link *), by_hash);

    struct table_link *first = NULL;
    while (count > 0) {
        links[--count]->next = first;
        first = links[count];
    }
    free(links);
    return first;
}

static struct listed_queue *list_queues(struct table *table, size_t *count)
{
    struct listed_queue *queues = reactor_alloc((table->count + 1) * sizeof *queues);
    for (struct table_link *link = to_sorted_list(table), *next; link != NULL; link = next) {
        next = link->next;
        struct replay_queue *queue = CONTAINER_OF(link, struct replay_queue, link);
        queues[(*count)++] = (struct listed_queue){
            .record = queue->record,
            .sent_end = queue->sent_end,
            .pages = to_sorted_list(&queue->pages),
            .subscriptions = to_sorted_list(&queue->subscriptions),
            .id_blocks = to_sorted_list(&queue->id_blocks),
        };
        replay_queue_free(queue);
    }
    return queues;
}

/* Retained messages all have id 0, so they come in the order in which they were written. */
static int by_id_and_age(const void *left, const void *right)
{
    const struct image_held *a = left;
    const struct image_held *b = right;
    return a->id != b->id ? compare(a->id, b->id) : compare(a->message, b->message);
}

static struct image_held *list_held(struct table *table, size_t *count)
{
    struct image_held *list = reactor_alloc((table->count + 1) * sizeof *list);
    for (struct table_link *link = NULL; (link = table_after(table, link)) != NULL;)
        list[(*count)++] = CONTAINER_OF(link, struct replay_held, link)->held;
    table_free_with_items(table);
    qsort(list, *count, sizeof *list, by_id_and_age);
    return list;
}

struct store_image *replay_state_to_image(struct replay_state *state, struct span *files,
                                          size_t file_count)
{
    struct whole_image *whole = reactor_alloc(sizeof *whole);
    *whole = (struct whole_image){
        .image = {.message_index_end = state->message_count,
                  .highest_id = state->highest_id,
                  .clock = state->clock},
        .messages = state->messages,
        .identifier_lists = state->identifier_lists,
        .files = files,
        .file_count = file_count,
    };
    struct store_image *image = &whole->image;
    whole->queues = list_queues(&state->queues, &image->queue_count);
    image->retained = list_held(&state->retained, &image->retained_count);
    image->delayed = list_held(&state->delayed, &image->delayed_count);
    image->wills = list_held(&state->wills, &image->will_count);
    *state = (struct replay_state){0};
    return image;
}

static const struct whole_image *whole_of(const struct store_image *image)
{
    return CONTAINER_OF(image, struct whole_image, image);
}

struct message_content image_message(const struct store_image *image, size_t index)
{
    return record_read_message(whole_of(image)->messages[index].record);
}

/* A client that the log shows as connected was still there at the latest clock mark. */
static uint64_t last_seen_of(const struct store_image *image, const struct store_queue *facts)
{
    if (facts->offline_since == 0)
        return image->clock.steady_ms;
    return facts->last_seen != 0 ? facts->last_seen : facts->offline_since;
}

struct image_queue image_queue(const struct store_image *image, size_t index)
{
    const struct listed_queue *queue = &whole_of(image)->queues[index];
    const struct store_queue facts = record_read_queue(queue->record);
    return (struct image_queue){
        .facts = facts,
        .last_seen = last_seen_of(image, &facts),
        .sent_end = queue->sent_end,
        .subscription = queue->subscriptions,
        .page = queue->pages,
        .received_ids = queue->id_blocks,
    };
}

static struct image_entry entry_in(const struct entry_page *page, unsigned slot, uint64_t key)
{
    const struct identifiers *identifiers = page->identifiers ? page->identifiers[slot] : NULL;
    return (struct image_entry){
        .entry = {.key = key,
                  .number = page->link.hash * PAGE_ENTRIES + slot,
                  .qos = page->flags[slot] & RECORD_QOS_BITS,
                  .retain = page->flags[slot] & RECORD_RETAIN_BIT,
                  .identifier_count = identifiers != NULL ? identifiers->count : 0,
                  .identifiers = identifiers != NULL ? identifiers->values : NULL},
        .message = page->messages[slot],
        .received = page->flags[slot] & ENTRY_IS_RECEIVED,
    };
}

bool image_next_entry(struct image_queue *queue, struct image_entry *entry)
{
    for (; queue->page != NULL; queue->page = queue->page->next, queue->entries_read = 0) {
        const struct entry_page *page = CONTAINER_OF(queue->page, struct entry_page, link);
        while (queue->entries_read < PAGE_ENTRIES) {
            const unsigned slot = queue->entries_read++;
            if (page->flags[slot] != 0) {
                *entry = entry_in(page, slot, queue->facts.key);
                return true;
            }
        }
    }
    return false;
}

bool image_next_subscription(struct image_queue *queue, struct store_subscription *subscription)
{
    if (queue->subscription == NULL)
        return false;
    *subscription = record_read_subscription(
        CONTAINER_OF(queue->subscription, struct replay_subscription, link)->record);
    queue->subscription = queue->subscription->next;
    return true;
}

bool image_next_received_id(struct image_queue *queue, uint16_t *packet_id)
{
    while (queue->received_ids != NULL) {
        const struct id_block *block = CONTAINER_OF(queue->received_ids, struct id_block, link);
        while (queue->ids_read < BLOCK_IDS) {
            const unsigned bit = queue->ids_read++;
            if (block->bits >> bit & 1) {
                *packet_id = (uint16_t)(block->link.hash * BLOCK_IDS + bit);
                return true;
            }
        }
        queue->received_ids = queue->received_ids->next;
        queue->ids_read = 0;
    }
    return false;
}

/* Each item starts with its link, so the link's address is the item's. */
static void free_list(struct table_link *link)
{
    for (struct table_link *next; link != NULL; link = next) {
        next = link->next;
        free(link);
    }
}

void store_image_free(struct store_image *image)
{
    if (image == NULL)
        return;
    struct whole_image *whole = CONTAINER_OF(image, struct whole_image, image);
    for (size_t i = 0; i < image->queue_count; i++) {
        const struct listed_queue *queue = &whole->queues[i];
        for (struct table_link *link = queue->pages, *next; link != NULL; link = next) {
            next = link->next;
            entry_page_free(CONTAINER_OF(link, struct entry_page, link));
        }
        free_list(queue->subscriptions);
        free_list(queue->id_blocks);
    }
    /* munmap fails only for a range that mmap did not give. */
    for (size_t i = 0; i < whole->file_count; i++)
        (void)munmap((uint8_t *)whole->files[i].data, whole->files[i].length);
    table_free_with_items(&whole->identifier_lists);
    free(whole->files);
    free(whole->messages);
    free(whole->queues);
    free(image->retained);
    free(image->delayed);
    free(image->wills);
    free(whole);
}
