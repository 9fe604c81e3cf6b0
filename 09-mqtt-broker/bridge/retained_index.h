/* What one broker retains, as far as the bridge knows. For each topic it keeps a digest, which is a
 * hash of the payload. That is enough to tell whether two brokers agree, and takes little memory.
 * The entries count against --max-memory. */
#ifndef BRIDGE_RETAINED_INDEX_H
#define BRIDGE_RETAINED_INDEX_H

#include "base/table.h"
#include "codec/content.h"
#include "reactor/list.h"

enum {
    DIGEST_EMPTY = 0,   /* of an empty payload, which means that nothing is retained */
    DIGEST_UNKNOWN = 1, /* no payload has this one */
};

struct retained_entry {
    struct table_link link;
    struct list in_line;
    struct span topic;
    uint64_t digest;
    uint64_t expires_at;
    bool is_confirmed; /* for down_sync.c */
};

/* The entries also stand in a line. To visit them all, call retained_index_rotate as many times as
 * there were entries at the start. Entries may come and go meanwhile. */
struct retained_index {
    struct table table;
    struct list line;
};

uint64_t retained_digest(struct span payload);

void retained_index_init(struct retained_index *index);

/* Removes every entry. The index can be used again. */
void retained_index_clear(struct retained_index *index);

/* Returns NULL if there is no such entry. */
struct retained_entry *retained_index_find(const struct retained_index *index, struct span topic);

/* Finds the topic's entry, or adds one with DIGEST_UNKNOWN. */
struct retained_entry *retained_index_open(struct retained_index *index, struct span topic);

void retained_index_remove(struct retained_index *index, struct retained_entry *entry);

/* Moves the entry at the front of the line to the back, and returns it. NULL if there is none. */
struct retained_entry *retained_index_rotate(struct retained_index *index);

#endif
