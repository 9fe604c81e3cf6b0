#include "bridge/retained_scan.h"

enum {
    SLICES_PER_STEP = 16,
};

void retained_scan_reset(struct retained_scan *scan)
{
    broker_scan_end(scan->broker, &scan->cursor);
    scan->current = 0;
}

bool retained_scan_step(struct retained_scan *scan)
{
    for (size_t i = 0; i < SLICES_PER_STEP && scan->current < scan->filters.count; i++) {
        const struct span filter = span_of(scan->filters.items[scan->current]);
        if (!broker_scan_retained(scan->broker, filter, &scan->cursor, &scan->visitor)) {
            broker_scan_end(scan->broker, &scan->cursor);
            scan->current++;
        }
    }
    if (scan->current < scan->filters.count)
        return true;
    retained_scan_reset(scan);
    return false;
}

struct one_topic {
    void (*visit)(void *context, const struct message_content *message);
    void *context;
    bool is_found;
};

static void found(void *context, const struct message_info *message)
{
    struct one_topic *wanted = context;
    wanted->is_found = true;
    if (wanted->visit != NULL)
        wanted->visit(wanted->context, &message->content);
}

/* A topic is a filter that matches only itself. */
bool retained_scan_topic(struct broker *broker, struct span topic,
                         void (*visit)(void *context, const struct message_content *message),
                         void *context)
{
    struct one_topic wanted = {visit, context, false};
    const struct scan_visitor visitor = {.message = found, .context = &wanted};
    struct scan_cursor cursor = {0};
    while (broker_scan_retained(broker, topic, &cursor, &visitor))
        continue;
    broker_scan_end(broker, &cursor);
    return wanted.is_found;
}
