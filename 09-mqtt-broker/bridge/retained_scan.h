/* Reads our own broker's retained messages, through include/broker_scan.h. */
#ifndef BRIDGE_RETAINED_SCAN_H
#define BRIDGE_RETAINED_SCAN_H

#include "include/broker_scan.h"
#include "include/settings.h"

/* Visits the retained messages that match any of the filters. The owner fills in the first three
 * fields, and leaves the rest zero. */
struct retained_scan {
    struct broker *broker;
    struct string_list filters;
    struct scan_visitor visitor;
    size_t current; /* among the filters */
    struct scan_cursor cursor;
};

/* Does a bounded amount of work. Returns false at the end, and the scan can then be run again. */
bool retained_scan_step(struct retained_scan *scan);

/* Abandons a scan, if one is under way. */
void retained_scan_reset(struct retained_scan *scan);

/* Returns whether our broker retains a message on this topic. If so, it first calls `visit` with
 * it, unless that is NULL. */
bool retained_scan_topic(struct broker *broker, struct span topic,
                         void (*visit)(void *context, const struct message_content *message),
                         void *context);

#endif
