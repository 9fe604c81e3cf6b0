#include "core/state/drop_history.h"

#include "base/utf8.h"

static struct drop_entry *find(struct drop_history *history, uint64_t hash)
{
    for (size_t i = 0; i < history->count; i++) {
        if (history->entries[i].hash == hash)
            return &history->entries[i];
    }
    return NULL;
}

static struct drop_entry *make_room(struct drop_history *history)
{
    if (history->count < DROP_HISTORY_ENTRIES)
        return &history->entries[history->count++];
    struct drop_entry *stalest = history->entries;
    for (size_t i = 1; i < history->count; i++) {
        if (history->entries[i].last_at < stalest->last_at)
            stalest = &history->entries[i];
    }
    return stalest;
}

void drop_history_add(struct drop_history *history, struct drop drop, uint64_t now)
{
    struct drop_entry *entry = find(history, drop.hash);
    if (entry == NULL) {
        entry = make_room(history);
        uint8_t *name = entry->name;
        entry->name_length = span_copy(&name, utf8_front(drop.name, sizeof entry->name)).length;
        entry->hash = drop.hash;
        entry->count = 0;
    }
    entry->count += drop.count;
    entry->cause = drop.cause;
    entry->last_at = now;
}
