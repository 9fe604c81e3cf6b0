/* The state that results from replaying records in order. It points into the records and copies no
 * text or payload, so their bytes must outlast it. It belongs to the thread that reads the log. */
#ifndef STORE_REPLAY_STATE_H
#define STORE_REPLAY_STATE_H

#include "store/image.h"
#include "store/replay_queue.h"

/* A record that holds a message's bytes. Its place in the array is the message's index. */
struct replay_message {
    const uint8_t *record;
    uint32_t original; /* its own index, or that of an earlier copy which is used in its place */
};

struct replay_held {
    struct table_link link; /* a retained message by topic, and the others by id */
    struct image_held held;
};

/* Starts from zeroed memory. */
struct replay_state {
    struct replay_message *messages; /* all that were seen, whether or not they are still held */
    size_t message_count;
    size_t message_capacity;
    size_t first_of_file; /* the index of the first message of the file that is being read */
    struct table queues;
    struct table retained;
    struct table delayed;
    struct table wills;
    struct table identifier_lists; /* each list once, for all the entries that have it */
    uint64_t highest_id;
    struct clock_mark clock;
};

/* The records from here on come from another file. */
void replay_state_begin_file(struct replay_state *state);

/* Applies the record that starts at `head`. Returns NULL, or else what is wrong with it. */
const char *replay_state_apply(struct replay_state *state, const struct record *record,
                               const uint8_t *head);

/* Turns the state into an image, which ends the state. The image also takes over `files`, which is
 * an allocated array of the mappings that hold the records. */
struct store_image *replay_state_to_image(struct replay_state *state, struct span *files,
                                          size_t file_count);

#endif
