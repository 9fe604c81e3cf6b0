/* Breaks a record down into changes to single places. */
#include "store/changes.h"

/* The changes of one record are made one after another in the same struct. */
struct telling {
    void (*apply)(void *context, const struct change *change);
    void *context;
    struct change change;
};

static void tell(struct telling *telling, enum change_kind kind, enum place place, uint64_t key,
                 uint64_t number)
{
    struct change *change = &telling->change;
    change->kind = kind;
    change->place = place;
    change->key = key;
    change->number = number;
    telling->apply(telling->context, change);
}

/* The message first leaves the place where it has waited, if any, and then takes its new places. */
static void tell_publish(struct telling *telling, const struct store_publish *publish)
{
    if (publish->ends_delay_id != 0)
        tell(telling, CHANGE_CLEAR, PLACE_DELAYED, 0, publish->ends_delay_id);
    if (publish->ends_will_key != 0)
        tell(telling, CHANGE_CLEAR, PLACE_WILL, 0, publish->ends_will_key);
    if (publish->moved_key != 0)
        tell(telling, CHANGE_CLEAR, PLACE_ENTRY, publish->moved_key, publish->moved_number);

    for (size_t i = 0; i < publish->entry_count; i++) {
        const struct store_entry *entry = &publish->entries[i];
        telling->change.entry = entry;
        tell(telling, CHANGE_FILL, PLACE_ENTRY, entry->key, entry->number);
        telling->change.entry = NULL;
        if (entry->marks_sent)
            tell(telling, CHANGE_MARK_SENT, PLACE_QUEUE, entry->key, entry->number + 1);
    }
    telling->change.due_at = publish->due_at;
    if (publish->delay_id != 0)
        tell(telling, CHANGE_FILL, PLACE_DELAYED, 0, publish->delay_id);
    if (publish->inbound_key != 0)
        tell(telling, CHANGE_FILL, PLACE_RECEIVED_ID, publish->inbound_key, publish->inbound_id);
}

static void tell_record(struct telling *telling, const struct record *record)
{
    const uint64_t key = record->key;
    const uint64_t number = record->number;
    switch (record->type) {
    case RECORD_QUEUE:
        tell(telling, CHANGE_FILL, PLACE_QUEUE, key, 0);
        break;
    case RECORD_END_QUEUE:
        tell(telling, CHANGE_CLEAR, PLACE_QUEUE, key, 0);
        break;
    case RECORD_SUBSCRIBE:
        telling->change.name = record->subscription->filter;
        tell(telling, CHANGE_FILL, PLACE_SUBSCRIPTION, key, 0);
        break;
    case RECORD_UNSUBSCRIBE:
        telling->change.name = record->subscription->filter;
        tell(telling, CHANGE_CLEAR, PLACE_SUBSCRIPTION, key, 0);
        break;
    case RECORD_PUBLISH:
    case RECORD_ENQUEUE:
    case RECORD_REPUBLISH:
        tell_publish(telling, record->publish);
        break;
    case RECORD_SENT:
        tell(telling, CHANGE_MARK_SENT, PLACE_QUEUE, key, number);
        break;
    case RECORD_RECEIVED:
        tell(telling, CHANGE_MARK_RECEIVED, PLACE_ENTRY, key, number);
        break;
    case RECORD_REMOVE:
        tell(telling, CHANGE_CLEAR, PLACE_ENTRY, key, number);
        break;
    case RECORD_REMOVE_RUN:
        for (uint32_t i = 0; i < record->run_length; i++)
            tell(telling, CHANGE_CLEAR, PLACE_ENTRY, key, number + i);
        break;
    case RECORD_RELEASE:
        tell(telling, CHANGE_CLEAR, PLACE_RECEIVED_ID, key, number);
        break;
    case RECORD_RETAIN:
        telling->change.name = record->message->topic;
        tell(telling, record->message->payload.length > 0 ? CHANGE_FILL : CHANGE_CLEAR,
             PLACE_RETAINED, 0, 0);
        break;
    case RECORD_WILL:
        telling->change.due_at = number;
        tell(telling, CHANGE_FILL, PLACE_WILL, 0, key);
        break;
    case RECORD_END_WILL:
        tell(telling, CHANGE_CLEAR, PLACE_WILL, 0, key);
        break;
    case RECORD_CLOCK: /* it tells the time, and is about no place */
        break;
    }
}

void changes_of(const struct record *record,
                void (*apply)(void *context, const struct change *change), void *context)
{
    tell_record(&(struct telling){.apply = apply, .context = context}, record);
}
