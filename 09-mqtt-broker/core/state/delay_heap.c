#include "core/state/delay_heap.h"

#include "base/account.h"

enum {
    SMALLEST_CAPACITY = 16,
};

static bool is_earlier(struct delayed_message a, struct delayed_message b)
{
    return a.due_at != b.due_at ? a.due_at < b.due_at : a.id < b.id;
}

static size_t parent_of(size_t place)
{
    return (place - 1) / 2;
}

static void resize(struct delay_heap *heap, size_t capacity)
{
    struct delayed_message *items = account_alloc(capacity * sizeof *items);
    for (size_t i = 0; i < heap->count; i++)
        items[i] = heap->items[i];
    account_free(heap->items);
    heap->items = items;
    heap->capacity = capacity;
}

/* The new item starts at the end, and rises past every parent that is later than it. */
void delay_heap_push(struct delay_heap *heap, struct delayed_message delayed)
{
    if (heap->count == heap->capacity)
        resize(heap, heap->capacity + heap->capacity / 2 + SMALLEST_CAPACITY);
    delayed.message = message_keep(delayed.message);
    size_t place = heap->count++;
    for (; place > 0 && is_earlier(delayed, heap->items[parent_of(place)]);
         place = parent_of(place))
        heap->items[place] = heap->items[parent_of(place)];
    heap->items[place] = delayed;
}

/* The last item fills the gap at the top, and sinks past every child that is earlier than it. */
struct delayed_message delay_heap_pop(struct delay_heap *heap)
{
    struct delayed_message *items = heap->items;
    const struct delayed_message earliest = items[0];
    const struct delayed_message last = items[--heap->count];
    size_t place = 0;
    for (size_t child = 1; child < heap->count; place = child, child = 2 * child + 1) {
        if (child + 1 < heap->count && is_earlier(items[child + 1], items[child]))
            child++;
        if (!is_earlier(items[child], last))
            break;
        items[place] = items[child];
    }
    items[place] = last;
    if (heap->capacity > SMALLEST_CAPACITY && heap->count < heap->capacity / 4)
        resize(heap, heap->capacity / 2);
    return earliest;
}

void delay_heap_clear(struct delay_heap *heap)
{
    for (size_t i = 0; i < heap->count; i++)
        message_release(heap->items[i].message);
    account_free(heap->items);
    *heap = (struct delay_heap){0};
}
