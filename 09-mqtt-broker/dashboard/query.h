/* Which page of a list is wanted: q=lamp&sort=queued&limit=20&after=00ff. No system calls. */
#ifndef DASHBOARD_QUERY_H
#define DASHBOARD_QUERY_H

#include "base/span.h"

enum {
    QUERY_LONGEST_SEARCH = 256,
    QUERY_DEFAULT_ROWS = 50,
    QUERY_MOST_ROWS = 200,
    ROW_LONGEST_TEXT = 256,              /* of a name or a payload; the rest is cut */
    ROW_LONGEST_WHOLE_TEXT = 256 * 1024, /* the same, when just one row is asked for */
    /* Two numbers, two names with an end mark each, and a digest: see selection.c. */
    ROW_LONGEST_KEY = 3 * sizeof(uint64_t) + 2 * (size_t)(ROW_LONGEST_TEXT + 1),
};

/* A row's place in its list. Rows are in the order of these bytes. */
struct row_key {
    size_t length;
    uint8_t bytes[ROW_LONGEST_KEY];
};

enum query_sort {
    SORT_DEFAULT,
    SORT_QUEUED,
    SORT_DROPPED,
};

struct query {
    uint8_t search[QUERY_LONGEST_SEARCH];
    size_t search_length;
    enum query_sort sort;
    size_t limit;
    struct row_key after; /* empty for the first page */
    struct row_key row;   /* if it is not empty: only this row, with its texts whole */
    /* If this is not empty, only the subscriptions of the client with this key are wanted. */
    struct row_key owner;
};

/* Returns NULL, or the rule that is broken. */
const char *query_parse(struct span text, struct query *query);

/* Whether the text holds the search. The letters A to Z match in either case. */
bool query_finds(const struct query *query, struct span text);

#endif
