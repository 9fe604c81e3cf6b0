/* A sorted array. Real clients have a few dozen ids in it, and it cannot pass 128 KiB. */
#include "core/state/received_ids.h"

#include "base/account.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 8,
};

struct inbound_ids {
    uint32_t count;
    uint32_t capacity;
    uint16_t sorted[];
};

/* Where the id is, or belongs. */
static uint32_t place_of(const struct inbound_ids *ids, uint16_t id)
{
    uint32_t low = 0;
    for (uint32_t high = ids->count; low < high;) {
        const uint32_t middle = (low + high) / 2;
        if (ids->sorted[middle] < id)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct inbound_ids *grow(struct inbound_ids *old)
{
    const uint32_t count = old != NULL ? old->count : 0;
    const uint32_t capacity = old != NULL ? 2 * count : FIRST_CAPACITY;
    struct inbound_ids *ids = account_alloc(sizeof *ids + capacity * sizeof(uint16_t));
    ids->count = count;
    ids->capacity = capacity;
    if (old != NULL)
        memcpy(ids->sorted, old->sorted, count * sizeof(uint16_t));
    account_free(old);
    return ids;
}

bool inbound_has(const struct inbound_ids *ids, uint16_t id)
{
    if (ids == NULL)
        return false;
    const uint32_t place = place_of(ids, id);
    return place < ids->count && ids->sorted[place] == id;
}

void inbound_add(struct inbound_ids **ids, uint16_t id)
{
    if (*ids == NULL || (*ids)->count == (*ids)->capacity)
        *ids = grow(*ids);
    struct inbound_ids *set = *ids;
    const uint32_t place = place_of(set, id);
    memmove(&set->sorted[place + 1], &set->sorted[place], (set->count++ - place) * sizeof id);
    set->sorted[place] = id;
}

bool inbound_remove(struct inbound_ids **ids, uint16_t id)
{
    struct inbound_ids *set = *ids;
    if (!inbound_has(set, id))
        return false;
    const uint32_t place = place_of(set, id);
    memmove(&set->sorted[place], &set->sorted[place + 1], (--set->count - place) * sizeof id);
    if (set->count == 0) {
        account_free(set);
        *ids = NULL;
    }
    return true;
}

void inbound_free(struct inbound_ids *ids)
{
    account_free(ids);
}
