/* A snapshot is made of the same records as a log, so one reader serves both. Each message is
 * written once, however many places hold it. */
#include "store/snapshot.h"

#include "reactor/memory.h"
#include "store/log_file.h"

#include <stdlib.h>

enum {
    WRITE_BYTES = 1 << 20,
    /* A file system may make the log's next sync wait for all that the snapshot has left unsynced.
     * So the snapshot is synced each time it has grown by this much. */
    SYNC_BYTES = 8 << 20,
    /* The entries are sorted in about this many slices, unless those would be smaller than this. */
    SLICE_COUNT = 16,
    SMALLEST_SLICE = 1 << 17,
};

/* After a failure `result` is negative, and nothing more is written. */
struct output {
    const struct store_image *image;
    struct log_file file;
    struct record_buffer buffer;
    uint64_t *offsets; /* for each retained or delayed message, where its record starts; else 0 */
    int result;
};

static void flush(struct output *output)
{
    if (output->result == 0)
        output->result = log_file_append(&output->file, &output->buffer);
    if (output->result == 0 && output->file.length - output->file.synced >= SYNC_BYTES)
        output->result = log_file_sync(&output->file);
    output->buffer.length = 0;
}

static uint64_t next_offset(const struct output *output)
{
    return output->file.length + output->buffer.length;
}

static void put(struct output *output, struct record record)
{
    record_encode(&output->buffer, &record);
    if (output->buffer.length >= WRITE_BYTES)
        flush(output);
}

static void put_publish(struct output *output, size_t message, struct store_publish publish)
{
    const uint64_t earlier = output->offsets[message];
    publish.message = image_message(output->image, message);
    put(output, record_for_publish(&publish, earlier != 0 ? next_offset(output) - earlier : 0));
}

static void put_queue(struct output *output, struct image_queue queue)
{
    const uint64_t key = queue.facts.key;
    put(output, record_for_queue(&queue.facts));
    if (queue.sent_end > 0)
        put(output, (struct record){.type = RECORD_SENT, .key = key, .number = queue.sent_end});
    for (struct store_subscription next; image_next_subscription(&queue, &next);)
        put(output, (struct record){.type = RECORD_SUBSCRIBE, .key = key, .subscription = &next});
    for (struct store_publish empty = {.inbound_key = key};
         image_next_received_id(&queue, &empty.inbound_id);)
        put(output, record_for_publish(&empty, 0));
}

static void put_held_messages(struct output *output)
{
    const struct store_image *image = output->image;
    for (size_t i = 0; i < image->retained_count; i++) {
        const struct message_content message = image_message(image, image->retained[i].message);
        output->offsets[image->retained[i].message] = next_offset(output);
        put(output, (struct record){.type = RECORD_RETAIN, .message = &message});
    }
    for (size_t i = 0; i < image->delayed_count; i++) {
        const struct image_held *delayed = &image->delayed[i];
        const uint64_t offset = next_offset(output);
        put_publish(output, delayed->message,
                    (struct store_publish){.delay_id = delayed->id, .due_at = delayed->due_at});
        if (output->offsets[delayed->message] == 0)
            output->offsets[delayed->message] = offset;
    }
    for (size_t i = 0; i < image->will_count; i++) {
        const struct image_held *will = &image->wills[i];
        const struct message_content message = image_message(image, will->message);
        put(output,
            (struct record){
                .type = RECORD_WILL, .key = will->id, .number = will->due_at, .message = &message});
    }
}

/* Returns how many entries each message has, and adds them all up in *total. */
static uint32_t *count_entries(const struct store_image *image, size_t *total)
{
    uint32_t *counts = reactor_alloc_zeroed((image->message_index_end + 1) * sizeof *counts);
    for (size_t i = 0; i < image->queue_count; i++) {
        struct image_queue queue = image_queue(image, i);
        for (struct image_entry entry; image_next_entry(&queue, &entry); ++*total)
            counts[entry.message]++;
    }
    return counts;
}

/* The entries of the messages with an index from `first` up to `end`. */
struct slice {
    size_t first;
    size_t end;
    size_t entry_count;
    uint32_t *next; /* for each of those messages, where its next entry goes in the sorted array */
};

/* The image lists entries by queue, but a record lists them by message. This is a counting sort. */
static void put_slice(struct output *output, struct slice slice)
{
    struct store_entry *sorted = reactor_alloc((slice.entry_count + 1) * sizeof *sorted);
    for (size_t i = 0; i < output->image->queue_count; i++) {
        struct image_queue queue = image_queue(output->image, i);
        for (struct image_entry entry; image_next_entry(&queue, &entry);) {
            if (entry.message >= slice.first && entry.message < slice.end)
                sorted[slice.next[entry.message]++] = entry.entry;
        }
    }
    for (size_t i = slice.first, start = 0; i < slice.end; start = slice.next[i++]) {
        const struct store_publish publish = {.entries = sorted + start,
                                              .entry_count = slice.next[i] - start};
        if (publish.entry_count > 0)
            put_publish(output, i, publish);
    }
    free(sorted);
}

/* A sorted copy of all the entries would take as much memory as the broker's own queues. So the
 * messages are taken a slice at a time, at the price of one walk through the queues for each. */
static void put_queued_messages(struct output *output)
{
    size_t total = 0;
    uint32_t *counts = count_entries(output->image, &total);
    const size_t wanted = total / SLICE_COUNT + SMALLEST_SLICE;
    for (size_t index = 0; total > 0 && output->result == 0;) {
        struct slice slice = {.first = index, .next = counts};
        for (; index < output->image->message_index_end && slice.entry_count < wanted; index++) {
            const uint32_t count = counts[index];
            slice.next[index] = (uint32_t)slice.entry_count;
            slice.entry_count += count;
        }
        slice.end = index;
        put_slice(output, slice);
        total -= slice.entry_count;
    }
    free(counts);
}

static void put_received_marks(struct output *output, struct image_queue queue)
{
    for (struct image_entry next; image_next_entry(&queue, &next);) {
        if (next.received)
            put(output, (struct record){.type = RECORD_RECEIVED,
                                        .key = next.entry.key,
                                        .number = next.entry.number});
    }
}

int snapshot_write(const struct folder *folder, uint64_t number, const struct store_image *image,
                   uint64_t *size)
{
    struct output output = {
        .image = image,
        .offsets = reactor_alloc_zeroed((image->message_index_end + 1) * sizeof(uint64_t)),
    };
    output.result = log_file_draft(&output.file, folder, (struct file_id){number, FILE_SNAPSHOT});

    if (image->clock.steady_ms != 0)
        put(&output, record_for_clock(image->clock));
    for (size_t i = 0; i < image->queue_count; i++)
        put_queue(&output, image_queue(image, i));
    put_held_messages(&output);
    put_queued_messages(&output);
    for (size_t i = 0; i < image->queue_count; i++)
        put_received_marks(&output, image_queue(image, i));
    flush(&output);

    if (output.result == 0)
        output.result = log_file_install(&output.file);
    *size = output.file.length;
    log_file_close(&output.file);
    free(output.buffer.data);
    free(output.offsets);
    return output.result;
}
