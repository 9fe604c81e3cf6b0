/* Breaks a record down into changes to single places. */
#include "store/changes.h"

struct listener {
    void (*apply)(void *context, const struct change *change);
    void *context;
};

static void tell(struct listener listener, struct change change)
{
    listener.apply(listener.context, &change);
}

static struct change numbered(enum change_kind kind, enum place place, uint64_t key,
                              uint64_t number)
{
    return (struct change){.kind = kind, .place = place, .key = key, .number = number};
}

static struct change named(enum change_kind kind, enum place place, uint64_t key, struct span name)
{
    return (struct change){.kind = kind, .place = place, .key = key, .name = name};
}

static struct change timed(enum place place, uint64_t id, uint64_t due_at)
{
    return (struct change){.kind = CHANGE_FILL, .place = place, .number = id, .due_at = due_at};
}

/* The message first leaves the place where it has waited, if any, and then takes its new places. */
static void tell_publish(struct listener listener, const struct store_publish *publish)
{
    if (publish->ends_delay_id != 0)
        tell(listener, numbered(CHANGE_CLEAR, PLACE_DELAYED, 0, publish->ends_delay_id));
    if (publish->ends_will_key != 0)
        tell(listener, numbered(CHANGE_CLEAR, PLACE_WILL, 0, publish->ends_will_key));
    if (publish->moved_key != 0)
        tell(listener,
             numbered(CHANGE_CLEAR, PLACE_ENTRY, publish->moved_key, publish->moved_number));

    for (size_t i = 0; i < publish->entry_count; i++) {
        const struct store_entry *entry = &publish->entries[i];
        struct change fill = numbered(CHANGE_FILL, PLACE_ENTRY, entry->key, entry->number);
        fill.entry = entry;
        tell(listener, fill);
        if (entry->marks_sent)
            tell(listener, numbered(CHANGE_MARK_SENT, PLACE_QUEUE, entry->key, entry->number + 1));
    }
    if (publish->delay_id != 0)
        tell(listener, timed(PLACE_DELAYED, publish->delay_id, publish->due_at));
    if (publish->inbound_key != 0)
        tell(listener,
             numbered(CHANGE_FILL, PLACE_RECEIVED_ID, publish->inbound_key, publish->inbound_id));
}

void changes_of(const struct record *record,
                void (*apply)(void *context, const struct change *change), void *context)
{
    const struct listener listener = {apply, context};
    const uint64_t key = record->key;
    const uint64_t number = record->number;
    switch (record->type) {
    case RECORD_QUEUE:
        tell(listener, numbered(CHANGE_FILL, PLACE_QUEUE, key, 0));
        break;
    case RECORD_END_QUEUE:
        tell(listener, numbered(CHANGE_CLEAR, PLACE_QUEUE, key, 0));
        break;
    case RECORD_SUBSCRIBE:
        tell(listener, named(CHANGE_FILL, PLACE_SUBSCRIPTION, key, record->subscription->filter));
        break;
    case RECORD_UNSUBSCRIBE:
        tell(listener, named(CHANGE_CLEAR, PLACE_SUBSCRIPTION, key, record->subscription->filter));
        break;
    case RECORD_PUBLISH:
    case RECORD_ENQUEUE:
    case RECORD_REPUBLISH:
        tell_publish(listener, record->publish);
        break;
    case RECORD_SENT:
        tell(listener, numbered(CHANGE_MARK_SENT, PLACE_QUEUE, key, number));
        break;
    case RECORD_RECEIVED:
        tell(listener, numbered(CHANGE_MARK_RECEIVED, PLACE_ENTRY, key, number));
        break;
    case RECORD_REMOVE:
        tell(listener, numbered(CHANGE_CLEAR, PLACE_ENTRY, key, number));
        break;
    case RECORD_REMOVE_RUN:
        for (uint32_t i = 0; i < record->run_length; i++)
            tell(listener, numbered(CHANGE_CLEAR, PLACE_ENTRY, key, number + i));
        break;
    case RECORD_RELEASE:
        tell(listener, numbered(CHANGE_CLEAR, PLACE_RECEIVED_ID, key, number));
        break;
    case RECORD_RETAIN:
        tell(listener, named(record->message->payload.length > 0 ? CHANGE_FILL : CHANGE_CLEAR,
                             PLACE_RETAINED, 0, record->message->topic));
        break;
    case RECORD_WILL:
        tell(listener, timed(PLACE_WILL, key, number));
        break;
    case RECORD_END_WILL:
        tell(listener, numbered(CHANGE_CLEAR, PLACE_WILL, 0, key));
        break;
    case RECORD_CLOCK: /* it tells the time, and is about no place */
        break;
    }
}
