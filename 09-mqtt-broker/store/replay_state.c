/* Finds which message a record is about, and applies the record's changes (changes.h). */
#include "store/replay_state.h"

#include "base/hash.h"
#include "reactor/memory.h"

#include <stdlib.h>

/* The record that is being applied. */
struct applying {
    struct replay_state *state;
    struct filling filling;
};

static struct message_content message_at(const struct replay_state *state, size_t index)
{
    return record_read_message(state->messages[index].record);
}

static struct replay_queue *find_queue(const struct replay_state *state, uint64_t key)
{
    struct table_link *link = table_first(&state->queues, key);
    return link != NULL ? CONTAINER_OF(link, struct replay_queue, link) : NULL;
}

static struct replay_held *find_retained(const struct replay_state *state, struct span topic)
{
    struct table_link *link = table_first(&state->retained, hash_bytes(0, topic));
    for (; link != NULL; link = table_next(link)) {
        struct replay_held *retained = CONTAINER_OF(link, struct replay_held, link);
        if (span_equals(message_at(state, retained->held.message).topic, topic))
            return retained;
    }
    return NULL;
}

/* ---- Which message a record is about */

static bool is_same(const struct replay_state *state, size_t index,
                    const struct message_content *message)
{
    const struct message_content other = message_at(state, index);
    return other.qos == message->qos && other.retain == message->retain &&
           other.expires_at == message->expires_at && span_equals(other.topic, message->topic) &&
           span_equals(other.properties, message->properties) &&
           span_equals(other.payload, message->payload);
}

/* A record can only point back within its own file. So when a retained message, or one from a
 * shared group, joins another queue after a compaction, its bytes are written a second time. This
 * finds the first copy, so that memory and the next snapshot have only one. */
static bool find_first_copy(const struct replay_state *state, const struct store_publish *publish,
                            uint32_t *index)
{
    const struct replay_queue *group =
        publish->moved_key != 0 ? find_queue(state, publish->moved_key) : NULL;
    if (group != NULL && replay_queue_find(group, publish->moved_number, index) &&
        is_same(state, *index, &publish->message))
        return true;
    const struct replay_held *retained =
        publish->message.retain ? find_retained(state, publish->message.topic) : NULL;
    if (retained == NULL)
        return false;
    *index = (uint32_t)retained->held.message;
    return is_same(state, *index, &publish->message);
}

static const char *add_message(struct replay_state *state, const struct record *record,
                               const uint8_t *head, uint32_t *index)
{
    if (state->message_count == UINT32_MAX)
        return "the folder holds more messages than can be indexed";
    if (!record_is_publish(record) || !find_first_copy(state, record->publish, index))
        *index = (uint32_t)state->message_count;
    if (state->message_count == state->message_capacity) {
        state->message_capacity = 2 * state->message_capacity + 1;
        state->messages =
            reactor_realloc(state->messages, state->message_capacity * sizeof *state->messages);
    }
    state->messages[state->message_count++] = (struct replay_message){head, *index};
    return NULL;
}

/* The messages of one file are in the order of their addresses, so this is a binary search. */
static const char *find_earlier_message(const struct replay_state *state, const uint8_t *head,
                                        uint64_t distance, uint32_t *index)
{
    for (size_t low = state->first_of_file, high = state->message_count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        const uint64_t found = (uint64_t)(head - state->messages[middle].record);
        if (found == distance) {
            *index = state->messages[middle].original;
            return NULL;
        }
        if (found > distance)
            low = middle + 1;
        else
            high = middle;
    }
    return "a record points to a message that is not in the file";
}

/* ---- Changes */

static const struct identifiers *share_identifiers(struct replay_state *state,
                                                   const struct store_entry *entry)
{
    const struct span bytes = {(const uint8_t *)entry->identifiers,
                               entry->identifier_count * sizeof(uint32_t)};
    const uint64_t hash = hash_bytes(0, bytes);
    struct table_link *link = table_first(&state->identifier_lists, hash);
    for (; link != NULL; link = table_next(link)) {
        const struct identifiers *known = (const struct identifiers *)(link + 1);
        if (known->count == entry->identifier_count &&
            memcmp(known->values, bytes.data, bytes.length) == 0)
            return known;
    }
    /* One allocation holds the link and, right after it, the list. */
    link = reactor_alloc(sizeof *link + sizeof(struct identifiers) + bytes.length);
    struct identifiers *added = (struct identifiers *)(link + 1);
    added->count = entry->identifier_count;
    memcpy(added->values, bytes.data, bytes.length);
    table_insert(&state->identifier_lists, link, hash);
    return added;
}

static void note_id(struct replay_state *state, uint64_t id)
{
    if (id > state->highest_id)
        state->highest_id = id;
}

static void change_queue(struct applying *applying, const struct change *change)
{
    struct replay_state *state = applying->state;
    if (change->place == PLACE_QUEUE && change->kind == CHANGE_FILL) {
        table_find_or_add(&state->queues, change->key, sizeof(struct replay_queue));
        note_id(state, change->key);
    }
    struct replay_queue *queue = find_queue(state, change->key);
    if (queue == NULL)
        return;
    if (change->place == PLACE_QUEUE && change->kind == CHANGE_CLEAR) {
        table_remove(&state->queues, &queue->link);
        replay_queue_free(queue);
        return;
    }
    const bool has_identifiers = change->entry != NULL && change->entry->identifier_count > 0;
    applying->filling.identifiers =
        has_identifiers ? share_identifiers(state, change->entry) : NULL;
    replay_queue_apply(queue, change, &applying->filling);
}

/* `old` is what the place holds now, and may be NULL. */
static void change_held(const struct applying *applying, const struct change *change,
                        struct table *table, struct table_link *old)
{
    if (old != NULL) {
        table_remove(table, old);
        free(CONTAINER_OF(old, struct replay_held, link));
    }
    if (change->kind != CHANGE_FILL)
        return;
    struct replay_held *added = reactor_alloc(sizeof *added);
    added->held = (struct image_held){change->number, change->due_at, applying->filling.message};
    table_insert(table, &added->link,
                 change->place == PLACE_RETAINED ? hash_bytes(0, change->name) : change->number);
    note_id(applying->state, change->number);
}

static void apply_change(void *context, const struct change *change)
{
    struct applying *applying = context;
    struct replay_state *state = applying->state;
    if (place_is_in_queue(change->place)) {
        change_queue(applying, change);
    } else if (change->place == PLACE_RETAINED) {
        struct replay_held *old = find_retained(state, change->name);
        change_held(applying, change, &state->retained, old != NULL ? &old->link : NULL);
    } else {
        struct table *table = change->place == PLACE_DELAYED ? &state->delayed : &state->wills;
        change_held(applying, change, table, table_first(table, change->number));
    }
}

void replay_state_begin_file(struct replay_state *state)
{
    state->first_of_file = state->message_count;
}

const char *replay_state_apply(struct replay_state *state, const struct record *record,
                               const uint8_t *head)
{
    struct applying applying = {state, {.record = head}};
    const char *fault = NULL;
    if (record->type == RECORD_REPUBLISH)
        fault = find_earlier_message(state, head, record->number, &applying.filling.message);
    else if (record_is_publish(record) || record->type == RECORD_RETAIN ||
             record->type == RECORD_WILL)
        fault = add_message(state, record, head, &applying.filling.message);
    else if (record->type == RECORD_CLOCK)
        state->clock = (struct clock_mark){record->key, record->number};
    if (fault == NULL)
        changes_of(record, apply_change, &applying);
    return fault;
}
