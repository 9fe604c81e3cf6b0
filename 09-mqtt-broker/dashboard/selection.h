/* One page of a sorted list, picked from rows that come in any order.
 *
 * It keeps only the first rows after the query's key, and counts the others. So a page costs the
 * same memory among a million clients as among a hundred, and nothing is ever sorted whole. Starts
 * from zeroed memory and a query; belongs to one loop at a time; no system calls. */
#ifndef DASHBOARD_SELECTION_H
#define DASHBOARD_SELECTION_H

#include "base/text.h"
#include "dashboard/query.h"

/* Rows rise by the first field, then by the next, and so on. */
struct row_order {
    uint64_t major;
    uint64_t minor;
    struct span name;
    struct span second_name;
};

struct selection {
    struct query query;
    struct row *rows[QUERY_MOST_ROWS];
    size_t count;
    uint64_t total;  /* of the rows offered */
    uint64_t before; /* among them, those of earlier pages */
};

/* Counts a row. If it is on the page so far, returns the text to write its JSON into; else NULL. */
struct text *selection_offer(struct selection *selection, struct row_order order);

/* {"total":N,"before":N,"next":KEY or null,"keys":[...],"rows":[...]} */
void selection_write(const struct selection *selection, struct text *json);

void selection_free(struct selection *selection);

/* Whether a row with this order has this key. */
bool row_has_key(struct row_order order, const struct row_key *key);

/* The part of a text that a row shows. It is longer when just that row was asked for. */
struct span selection_text_front(const struct selection *selection, struct span text);

/* Appends UTF-8 as a JSON string. One that is too long is cut, and ends in an ellipsis. */
void selection_append_text(const struct selection *selection, struct text *json, struct span text);

#endif
