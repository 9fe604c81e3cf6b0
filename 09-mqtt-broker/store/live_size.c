/* When a sampled record fills a place, we note a reference from that place. The reference's bytes
 * are live until a later record clears the place or fills it again. A message's bytes are counted
 * once, and are live until the last reference to the message has gone.
 *
 * A place is known here by its hash alone, since a rare collision only blurs an estimate. All this
 * lasts as long as the state that it follows, so its memory counts against --max-memory. */
#include "store/live_size.h"

#include "base/account.h"
#include "base/hash.h"
#include "reactor/memory.h"
#include "store/changes.h"

enum {
    SAMPLE_EVERY_BYTES = 8192,
    /* Following an entry takes ten times the bytes that it has on disk. So a record with many
     * entries is sampled more rarely than its size alone would ask. */
    SAMPLE_EVERY_BYTES_FOR_EACH_ENTRY = 512,
    /* About what each of these takes in a snapshot. */
    MESSAGE_OVERHEAD_BYTES = 2 * RECORD_HEAD_BYTES,
    ENTRY_BYTES = 8,
    IDENTIFIER_BYTES = 2,
    RECEIVED_ID_BYTES = 32,
};

struct sampled_message {
    struct table_link link; /* by the position of the record that holds it */
    uint64_t bytes;
    size_t reference_count;
};

struct reference {
    struct table_link link;          /* by the place's hash */
    struct sampled_message *message; /* may be NULL */
    uint64_t bytes;                  /* apart from the message's */
};

struct followed_queue {
    struct table_link link; /* by key */
    struct table references;
};

/* The record that is being counted. A scale says how many like it a sample stands for, and is 0 for
 * what was passed over. */
struct counting {
    struct live_size *estimate;
    size_t size;
    double scale;
    uint64_t message_position;
    uint64_t message_bytes; /* already scaled, so 0 if the message was passed over */
};

static uint64_t hash_of_place(const struct change *change)
{
    return hash_bytes(hash_number(change->place, change->number), change->name);
}

static void end_reference(struct live_size *estimate, struct table *references,
                          struct table_link *link)
{
    struct reference *reference = CONTAINER_OF(link, struct reference, link);
    struct sampled_message *message = reference->message;
    estimate->live_bytes -= reference->bytes;
    table_remove(references, link);
    account_free(reference);
    if (message == NULL || --message->reference_count > 0)
        return;
    estimate->live_bytes -= message->bytes;
    table_remove(&estimate->messages, &message->link);
    account_free(message);
}

static void end_references(struct live_size *estimate, struct table *references)
{
    for (struct table_link *link = table_after(references, NULL), *next; link; link = next) {
        next = table_after(references, link);
        end_reference(estimate, references, link);
    }
    table_free(references);
}

static void end_queue(struct live_size *estimate, struct table_link *link)
{
    struct followed_queue *queue = CONTAINER_OF(link, struct followed_queue, link);
    end_references(estimate, &queue->references);
    table_remove(&estimate->queues, link);
    account_free(queue);
}

static struct sampled_message *refer_to_message(const struct counting *counting)
{
    struct live_size *estimate = counting->estimate;
    struct table_link *link = table_first(&estimate->messages, counting->message_position);
    if (link == NULL) {
        struct sampled_message *message = account_alloc(sizeof *message);
        *message = (struct sampled_message){.bytes = counting->message_bytes};
        estimate->live_bytes += message->bytes;
        link = &message->link;
        table_insert(&estimate->messages, link, counting->message_position);
    }
    struct sampled_message *message = CONTAINER_OF(link, struct sampled_message, link);
    message->reference_count++;
    return message;
}

/* What the place adds to a snapshot, apart from a message. */
static uint64_t own_bytes(const struct counting *counting, const struct change *change)
{
    switch (change->place) {
    case PLACE_QUEUE:
    case PLACE_SUBSCRIPTION:
        return counting->size;
    case PLACE_ENTRY:
        return ENTRY_BYTES + IDENTIFIER_BYTES * (uint64_t)change->entry->identifier_count;
    case PLACE_RECEIVED_ID:
        return RECEIVED_ID_BYTES;
    default:
        return 0;
    }
}

static void add_reference(const struct counting *counting, struct table *references,
                          const struct change *change)
{
    struct reference *reference = account_alloc(sizeof *reference);
    *reference = (struct reference){
        .bytes = (uint64_t)((double)own_bytes(counting, change) * counting->scale)};
    if (counting->message_bytes > 0 && change->place != PLACE_RECEIVED_ID)
        reference->message = refer_to_message(counting);
    counting->estimate->live_bytes += reference->bytes;
    table_insert(references, &reference->link, hash_of_place(change));
}

/* Makes or ends the queue if the change says so. Returns its references, or NULL if it is gone. */
static struct table *references_in_queue(struct live_size *estimate, const struct change *change)
{
    struct table_link *link = table_first(&estimate->queues, change->key);
    if (change->place == PLACE_QUEUE && change->kind == CHANGE_FILL && link == NULL) {
        struct followed_queue *queue = account_alloc_zeroed(sizeof *queue);
        link = &queue->link;
        table_insert(&estimate->queues, link, change->key);
    } else if (change->place == PLACE_QUEUE && change->kind == CHANGE_CLEAR && link != NULL) {
        end_queue(estimate, link);
        link = NULL;
    }
    return link != NULL ? &CONTAINER_OF(link, struct followed_queue, link)->references : NULL;
}

static void count_change(void *context, const struct change *change)
{
    const struct counting *counting = context;
    struct live_size *estimate = counting->estimate;
    if (change->kind != CHANGE_FILL && change->kind != CHANGE_CLEAR)
        return;
    struct table *references = place_is_in_queue(change->place)
                                   ? references_in_queue(estimate, change)
                                   : &estimate->references;
    if (references == NULL)
        return;

    struct table_link *old =
        references->count > 0 ? table_first(references, hash_of_place(change)) : NULL;
    if (old != NULL)
        end_reference(estimate, references, old);
    if (change->kind == CHANGE_FILL && (counting->scale > 0 || counting->message_bytes > 0))
        add_reference(counting, references, change);
}

/* The chance to be sampled is in proportion to the size, so nothing large is missed. The draw
 * depends on the position alone, so all the records of one message make the same draw for it. */
static double draw_scale(uint64_t position, uint64_t size, size_t entry_count)
{
    const double for_entries = (double)entry_count * SAMPLE_EVERY_BYTES_FOR_EACH_ENTRY;
    const double spacing = for_entries > SAMPLE_EVERY_BYTES ? for_entries : SAMPLE_EVERY_BYTES;
    if ((double)size >= spacing)
        return 1;
    const uint32_t draw = (uint32_t)hash_number(0, hash_number(0, position));
    return draw * spacing < (double)size * UINT32_MAX ? spacing / (double)size : 0;
}

/* Its entries can only make a record's chance smaller, so the draw here leaves them out. */
bool live_size_pass_over(struct live_size *estimate, struct span bytes)
{
    if (record_type_at(bytes.data) != RECORD_ENQUEUE ||
        draw_scale(estimate->position, bytes.length, 0) > 0)
        return false;
    estimate->position += bytes.length;
    estimate->total_bytes += bytes.length;
    return true;
}

void live_size_count(struct live_size *estimate, const struct record *record, size_t size)
{
    const uint64_t position = estimate->position;
    const size_t entry_count = record_is_publish(record) ? record->publish->entry_count : 0;
    struct counting counting = {
        .estimate = estimate,
        .size = size,
        .scale = draw_scale(position, size, entry_count),
        .message_position = position,
    };

    uint64_t message_bytes = 0;
    double message_scale = counting.scale;
    if (record->type == RECORD_PUBLISH || record->type == RECORD_ENQUEUE) {
        message_bytes = MESSAGE_OVERHEAD_BYTES + record_message_size(&record->publish->message);
    } else if (record->type == RECORD_RETAIN || record->type == RECORD_WILL) {
        message_bytes = size;
    } else if (record->type == RECORD_REPUBLISH) {
        message_bytes = MESSAGE_OVERHEAD_BYTES + (uint32_t)record->key;
        counting.message_position -= record->number;
        message_scale = draw_scale(counting.message_position, message_bytes, entry_count);
    }
    counting.message_bytes = (uint64_t)((double)message_bytes * message_scale);

    estimate->position += size;
    estimate->total_bytes += size;
    changes_of(record, count_change, &counting);
}

void live_size_free(struct live_size *estimate)
{
    for (struct table_link *link = table_after(&estimate->queues, NULL), *next; link; link = next) {
        next = table_after(&estimate->queues, link);
        end_queue(estimate, link);
    }
    table_free(&estimate->queues);
    end_references(estimate, &estimate->references);
    table_free(&estimate->messages);
}
