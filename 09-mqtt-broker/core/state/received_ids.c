/* The set is a sorted array. A real client has a few dozen ids in it, and all 65,535 would take
 * only 128 KiB. */
#include "core/state/received_ids.h"

#include "base/account.h"

#include <string.h>

enum {
    FIRST_CAPACITY = 8,
};

struct received_ids {
    uint32_t count;
    uint32_t capacity;
    uint16_t sorted[];
};

/* A binary search for the place where the id is, or where it would go. */
static uint32_t place_of(const struct received_ids *ids, uint16_t id)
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

static struct received_ids *grow(struct received_ids *old)
{
    const uint32_t count = old != NULL ? old->count : 0;
    const uint32_t capacity = old != NULL ? 2 * count : FIRST_CAPACITY;
    struct received_ids *ids = account_alloc(sizeof *ids + capacity * sizeof(uint16_t));
    ids->count = count;
    ids->capacity = capacity;
    if (old != NULL)
        memcpy(ids->sorted, old->sorted, count * sizeof(uint16_t));
    account_free(old);
    return ids;
}

bool received_ids_has(const struct received_ids *ids, uint16_t id)
{
    if (ids == NULL)
        return false;
    const uint32_t place = place_of(ids, id);
    return place < ids->count && ids->sorted[place] == id;
}

void received_ids_add(struct received_ids **ids, uint16_t id)
{
    if (*ids == NULL || (*ids)->count == (*ids)->capacity)
        *ids = grow(*ids);
    struct received_ids *set = *ids;
    const uint32_t place = place_of(set, id);
    memmove(&set->sorted[place + 1], &set->sorted[place], (set->count++ - place) * sizeof id);
    set->sorted[place] = id;
}

bool received_ids_remove(struct received_ids **ids, uint16_t id)
{
    struct received_ids *set = *ids;
    if (!received_ids_has(set, id))
        return false;
    const uint32_t place = place_of(set, id);
    memmove(&set->sorted[place], &set->sorted[place + 1], (--set->count - place) * sizeof id);
    if (set->count == 0) {
        account_free(set);
        *ids = NULL;
    }
    return true;
}

void received_ids_free(struct received_ids *ids)
{
    account_free(ids);
}
