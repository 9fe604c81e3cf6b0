/* The store's log reader. A fuzzer cannot guess checksums, so the input is read as record bodies,
 * each after a length byte, and made into a sound file. Its first bytes then choose how to spoil
 * that file and how to read it. */
#include "fuzz.h"

#include "store/checksum.h"
#include "store/log_reader.h"

#include <stdlib.h>

enum {
    FILE_NUMBER = 1,
    CONTROL_BYTES = 4, /* the flags, the synced length, and a place to spoil and its mask */
    SALVAGES = 1,
    IS_OPEN = 2,
    IS_CUT = 4,
    IS_RAW = 8,
};

static void put_header(uint8_t *header, uint64_t synced)
{
    uint8_t covered[8 + LOG_HEADER_BYTES] = "\1\0\0\0\0\0\0\0ninestep\1";
    little_store64(covered + 24, synced);
    little_store32(covered + 32, checksum_add(0, (struct span){covered, 32}));
    memcpy(header, covered + 8, LOG_HEADER_BYTES);
}

/* Returns the file's length. */
static size_t put_records(uint8_t *file, struct span input)
{
    uint8_t *start = file + LOG_HEADER_BYTES;
    struct record_buffer records = {.data = start};
    while (input.length > 0 && input.data[0] < input.length) {
        const struct span body = {input.data + 1, input.data[0]};
        little_store32(records.data + records.length, (uint32_t)body.length);
        memcpy(records.data + records.length + RECORD_HEAD_BYTES, body.data, body.length);
        records.length += RECORD_HEAD_BYTES + body.length;
        input = span_after(input, 1 + body.length);
    }
    record_seal(&records, FILE_NUMBER, LOG_HEADER_BYTES);
    return LOG_HEADER_BYTES + records.length;
}

static void check_message(const struct store_image *image, size_t index, struct span file)
{
    assert(index < image->message_index_end);
    const struct message_content message = image_message(image, index);
    assert(message.payload.data > file.data &&
           message.payload.data + message.payload.length <= file.data + file.length);
    assert(message.qos <= 2);
}

static void check_image(const struct store_image *image, struct span file)
{
    for (size_t i = 0; i < image->retained_count; i++)
        check_message(image, image->retained[i].message, file);
    for (size_t i = 0; i < image->delayed_count; i++)
        check_message(image, image->delayed[i].message, file);
    for (size_t i = 0; i < image->will_count; i++)
        check_message(image, image->wills[i].message, file);
    for (size_t i = 0; i < image->queue_count; i++) {
        struct image_queue queue = image_queue(image, i);
        assert(queue.facts.key <= image->highest_id);
        struct image_entry next;
        for (uint64_t count = 0, last = 0; image_next_entry(&queue, &next); count++) {
            check_message(image, next.message, file);
            assert(count == 0 || last < next.entry.number);
            last = next.entry.number;
        }
    }
}

static void read_file(struct span file, uint8_t flags)
{
    char path[] = "fuzz";
    /* So that another record is sampled in each input, and the same one in each run of it. */
    struct live_size live_size = {.position = checksum_add(0, file)};
    struct log_reader reader;
    const struct folder folder = {.path = path, .fd = -1};
    log_reader_init(&reader, &folder);
    reader.live_size = &live_size;
    reader.salvage = flags & SALVAGES;

    const struct file_id id = {FILE_NUMBER, FILE_LOG};
    if (log_reader_scan(&reader, id, file, flags & IS_OPEN) == 0 && reader.damage_count == 0) {
        assert(reader.sound.length >= reader.header.synced);
        /* Zeros after the last record are not counted as torn. */
        assert(reader.sound.length + reader.torn_bytes == file.length ||
               (reader.torn_bytes == 0 && file.data[file.length - 1] == 0));
    }
    struct store_image *image = log_reader_finish(&reader);
    check_image(image, file);
    store_image_free(image);
    live_size_free(&live_size);
    assert(live_size.live_bytes == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < CONTROL_BYTES)
        return 0;
    const struct span input = {data + CONTROL_BYTES, size - CONTROL_BYTES};
    if (data[0] & IS_RAW) {
        read_file(input, data[0]);
        return 0;
    }

    uint8_t *file = malloc(LOG_HEADER_BYTES + input.length * RECORD_HEAD_BYTES);
    assert(file != NULL);
    size_t length = put_records(file, input);
    put_header(file, length * data[1] / UINT8_MAX);
    const size_t place = (length - 1) * data[2] / UINT8_MAX;
    file[place] ^= data[3];
    length = data[0] & IS_CUT ? place + 1 : length;

    /* An allocation of the exact size, so that ASan sees a read past the end. */
    uint8_t *exact = realloc(file, length);
    assert(exact != NULL);
    read_file((struct span){exact, length}, data[0]);
    free(exact);
    return 0;
}
