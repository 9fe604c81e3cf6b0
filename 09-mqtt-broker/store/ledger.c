/* Applies records to the ledger, each in constant time for each thing that it names. */
#include "store/ledger.h"

#include "reactor/memory.h"

#include <stdlib.h>

void ledger_init(struct ledger *ledger)
{
    *ledger = (struct ledger){0};
    item_set_init(&ledger->queues);
    item_set_init(&ledger->retained);
    item_set_init(&ledger->delayed);
    item_set_init(&ledger->wills);
}

static struct ledger_queue *find_queue(const struct ledger *ledger, uint64_t key)
{
    return (struct ledger_queue *)item_set_find(&ledger->queues, item_number(key));
}

static void note_id(struct ledger *ledger, uint64_t id)
{
    if (id > ledger->highest_id)
        ledger->highest_id = id;
}

static void put_queue(struct ledger *ledger, const struct store_queue *facts)
{
    struct ledger_queue *queue = find_queue(ledger, facts->key);
    if (queue == NULL) {
        queue = (struct ledger_queue *)item_set_put(&ledger->queues, item_number(facts->key),
                                                    sizeof *queue);
        item_set_init(&queue->pages);
        item_set_init(&queue->subscriptions);
        item_set_init(&queue->inbound_ids);
    }
    queue->queue = *facts;
    note_id(ledger, facts->key);
}

static void empty_queue(struct ledger_queue *queue)
{
    for (struct item *item = NULL; (item = item_set_next(&queue->pages, item)) != NULL;) {
        const struct ledger_page *page = (struct ledger_page *)item;
        for (size_t i = 0; i < LEDGER_PAGE_ENTRIES; i++)
            free((uint32_t *)page->entries[i].identifiers);
    }
    item_set_free(&queue->pages);
    item_set_free(&queue->subscriptions);
    item_set_free(&queue->inbound_ids);
}

static void subscribe(struct ledger_queue *queue, const struct store_subscription *subscription)
{
    struct item *item = item_set_put(&queue->subscriptions, item_name(subscription->filter),
                                     sizeof(struct ledger_subscription));
    ((struct ledger_subscription *)item)->subscription = *subscription;
}

static struct item_id page_id(uint64_t number)
{
    return item_number(number / LEDGER_PAGE_ENTRIES);
}

static unsigned page_bit(uint64_t number)
{
    return 1U << (number % LEDGER_PAGE_ENTRIES);
}

/* The page that holds this entry, or NULL if there is no such entry. */
static struct ledger_page *page_with(const struct ledger_queue *queue, uint64_t number)
{
    struct ledger_page *page = (struct ledger_page *)item_set_find(&queue->pages, page_id(number));
    return page != NULL && (page->filled & page_bit(number)) ? page : NULL;
}

static uint32_t *copy_identifiers(const struct store_entry *entry)
{
    const size_t size = entry->identifier_count * sizeof(uint32_t);
    return size > 0 ? memcpy(reactor_alloc(size), entry->identifiers, size) : NULL;
}

static void put_entry(struct ledger_queue *queue, const struct store_entry *entry, size_t message)
{
    struct ledger_page *page =
        (struct ledger_page *)item_set_put(&queue->pages, page_id(entry->number), sizeof *page);
    if (!(page->filled & page_bit(entry->number)))
        queue->entry_count++;
    page->filled |= page_bit(entry->number);

    struct image_entry *slot = &page->entries[entry->number % LEDGER_PAGE_ENTRIES];
    free((uint32_t *)slot->identifiers);
    *slot = (struct image_entry){
        .number = entry->number,
        .message = message,
        .identifiers = copy_identifiers(entry),
        .identifier_count = entry->identifier_count,
        .qos = entry->qos,
        .retain = entry->retain,
    };
}

static void mark_received(struct ledger_queue *queue, uint64_t number)
{
    struct ledger_page *page = page_with(queue, number);
    if (page != NULL)
        page->entries[number % LEDGER_PAGE_ENTRIES].received = true;
}

static void remove_entry(struct ledger_queue *queue, uint64_t number)
{
    struct ledger_page *page = page_with(queue, number);
    if (page == NULL)
        return;
    struct image_entry *slot = &page->entries[number % LEDGER_PAGE_ENTRIES];
    free((uint32_t *)slot->identifiers);
    slot->identifiers = NULL;
    queue->entry_count--;
    page->filled &= ~page_bit(number);
    if (page->filled == 0)
        item_set_drop(&queue->pages, page_id(number));
}

static size_t add_message(struct ledger *ledger, const struct message_content *message)
{
    if (ledger->message_count == ledger->message_capacity) {
        ledger->message_capacity = 2 * ledger->message_capacity + 1;
        ledger->messages =
            reactor_realloc(ledger->messages, ledger->message_capacity * sizeof *message);
    }
    ledger->messages[ledger->message_count] = *message;
    return ledger->message_count++;
}

static void hold(struct item_set *set, struct item_id id, size_t message, uint64_t due_at)
{
    struct ledger_held *held = (struct ledger_held *)item_set_put(set, id, sizeof *held);
    held->message = message;
    held->due_at = due_at;
}

static void retain(struct ledger *ledger, const struct message_content *message)
{
    if (message->payload.length == 0)
        item_set_drop(&ledger->retained, item_name(message->topic));
    else
        hold(&ledger->retained, item_name(message->topic), add_message(ledger, message), 0);
}

/* Takes the message out of the place where it waited, if it comes from one. */
static void end_source(struct ledger *ledger, const struct store_publish *publish)
{
    if (publish->ends_delay_id != 0)
        item_set_drop(&ledger->delayed, item_number(publish->ends_delay_id));
    if (publish->ends_will_key != 0)
        item_set_drop(&ledger->wills, item_number(publish->ends_will_key));
    struct ledger_queue *group = publish->moved_key ? find_queue(ledger, publish->moved_key) : NULL;
    if (group != NULL)
        remove_entry(group, publish->moved_number);
}

static void apply_publish(struct ledger *ledger, const struct store_publish *publish)
{
    end_source(ledger, publish);
    const size_t message = add_message(ledger, &publish->message);
    for (size_t i = 0; i < publish->entry_count; i++) {
        struct ledger_queue *queue = find_queue(ledger, publish->entries[i].key);
        if (queue != NULL)
            put_entry(queue, &publish->entries[i], message);
    }
    if (publish->delay_id != 0) {
        hold(&ledger->delayed, item_number(publish->delay_id), message, publish->due_at);
        note_id(ledger, publish->delay_id);
    }
    struct ledger_queue *sender =
        publish->inbound_key ? find_queue(ledger, publish->inbound_key) : NULL;
    if (sender != NULL)
        item_set_put(&sender->inbound_ids, item_number(publish->inbound_id), sizeof(struct item));
}

static void apply_to_queue(struct ledger *ledger, const struct record *record)
{
    struct ledger_queue *queue = find_queue(ledger, record->key);
    if (queue == NULL)
        return;
    switch (record->type) {
    case RECORD_END_QUEUE:
        empty_queue(queue);
        item_set_drop(&ledger->queues, item_number(record->key));
        break;
    case RECORD_SUBSCRIBE:
        subscribe(queue, record->subscription);
        break;
    case RECORD_UNSUBSCRIBE:
        item_set_drop(&queue->subscriptions, item_name(record->subscription->filter));
        break;
    case RECORD_SENT:
        if (record->number > queue->sent_end)
            queue->sent_end = record->number;
        break;
    case RECORD_RECEIVED:
        mark_received(queue, record->number);
        break;
    case RECORD_REMOVE:
        remove_entry(queue, record->number);
        break;
    case RECORD_RELEASE:
        item_set_drop(&queue->inbound_ids, item_number(record->number));
        break;
    default:
        break;
    }
}

void ledger_apply(struct ledger *ledger, const struct record *record)
{
    switch (record->type) {
    case RECORD_QUEUE:
        put_queue(ledger, record->queue);
        break;
    case RECORD_PUBLISH:
        apply_publish(ledger, record->publish);
        break;
    case RECORD_RETAIN:
        retain(ledger, record->message);
        break;
    case RECORD_WILL:
        hold(&ledger->wills, item_number(record->key), add_message(ledger, record->message),
             record->number);
        note_id(ledger, record->key);
        break;
    case RECORD_END_WILL:
        item_set_drop(&ledger->wills, item_number(record->key));
        break;
    default:
        apply_to_queue(ledger, record);
    }
}

void ledger_free(struct ledger *ledger)
{
    for (struct item *item = NULL; (item = item_set_next(&ledger->queues, item)) != NULL;)
        empty_queue((struct ledger_queue *)item);
    item_set_free(&ledger->queues);
    item_set_free(&ledger->retained);
    item_set_free(&ledger->delayed);
    item_set_free(&ledger->wills);
    free(ledger->messages);
}
