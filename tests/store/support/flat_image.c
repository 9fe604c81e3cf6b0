/* Each of a queue's lists is read twice: once to count it, and once to copy it. */
#include "support/flat_image.h"

#include "harness/harness.h"

static struct flat_queue flatten_queue(struct image_queue source)
{
    struct flat_queue flat = {.queue = source.facts, .sent_end = source.sent_end};
    struct image_queue counter = source;
    for (struct store_subscription next; image_next_subscription(&counter, &next);)
        flat.subscription_count++;
    for (struct image_entry next; image_next_entry(&counter, &next);)
        flat.entry_count++;
    for (uint16_t next; image_next_received_id(&counter, &next);)
        flat.inbound_count++;

    flat.subscriptions = scratch_allocate(flat.subscription_count * sizeof *flat.subscriptions);
    for (size_t i = 0; i < flat.subscription_count; i++)
        image_next_subscription(&source, &flat.subscriptions[i]);
    flat.entries = scratch_allocate(flat.entry_count * sizeof *flat.entries);
    for (size_t i = 0; i < flat.entry_count; i++)
        image_next_entry(&source, &flat.entries[i]);
    flat.inbound_ids = scratch_allocate(flat.inbound_count * sizeof *flat.inbound_ids);
    for (size_t i = 0; i < flat.inbound_count; i++)
        image_next_received_id(&source, &flat.inbound_ids[i]);
    return flat;
}

static void note_message(struct flat_image *flat, size_t index)
{
    if (index >= flat->source->message_index_end)
        harness_fail("the image has a message index that is out of range");
    if (flat->messages[index].topic.data != NULL)
        return;
    flat->messages[index] = image_message(flat->source, index);
    flat->message_count++;
}

static void note_held(struct flat_image *flat, const struct image_held *held, size_t count)
{
    for (size_t i = 0; i < count; i++)
        note_message(flat, held[i].message);
}

struct flat_image *flat_image_of(struct store_image *source)
{
    struct flat_image *flat = scratch_allocate(sizeof *flat);
    *flat = (struct flat_image){
        .source = source,
        .messages = scratch_allocate(source->message_index_end * sizeof *flat->messages),
        .queues = scratch_allocate(source->queue_count * sizeof *flat->queues),
        .queue_count = source->queue_count,
        .retained = source->retained,
        .retained_count = source->retained_count,
        .delayed = source->delayed,
        .delayed_count = source->delayed_count,
        .wills = source->wills,
        .will_count = source->will_count,
    };
    for (size_t i = 0; i < flat->queue_count; i++) {
        flat->queues[i] = flatten_queue(image_queue(source, i));
        for (size_t j = 0; j < flat->queues[i].entry_count; j++)
            note_message(flat, flat->queues[i].entries[j].message);
    }
    note_held(flat, flat->retained, flat->retained_count);
    note_held(flat, flat->delayed, flat->delayed_count);
    note_held(flat, flat->wills, flat->will_count);
    return flat;
}
