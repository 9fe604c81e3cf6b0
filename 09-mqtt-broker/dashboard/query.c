#include "dashboard/query.h"

#include "base/text_file.h"

#include <ctype.h>

static int hex_value(uint8_t digit)
{
    return isdigit(digit) ? digit - '0' : tolower(digit) - 'a' + 10;
}

/* Takes two hexadecimal digits off the text. */
static bool take_hex(struct span *text, uint8_t *byte)
{
    if (text->length < 2 || !isxdigit(text->data[0]) || !isxdigit(text->data[1]))
        return false;
    *byte = (uint8_t)(hex_value(text->data[0]) * 16 + hex_value(text->data[1]));
    *text = span_after(*text, 2);
    return true;
}

/* Encoded as a form is: + for a space, and %XX for any byte. */
static const char *parse_search(struct span text, struct query *query)
{
    for (query->search_length = 0; text.length > 0;) {
        uint8_t byte = text.data[0] == '+' ? ' ' : text.data[0];
        text = span_after(text, 1);
        if (byte == '%' && !take_hex(&text, &byte))
            return "in q, a % must be followed by two hexadecimal digits";
        if (query->search_length == QUERY_LONGEST_SEARCH)
            return "q must fit in 256 bytes";
        query->search[query->search_length++] = byte;
    }
    return NULL;
}

static const char *parse_sort(struct span text, struct query *query)
{
    if (text_is(text, "queued"))
        query->sort = SORT_QUEUED;
    else if (text_is(text, "dropped"))
        query->sort = SORT_DROPPED;
    else
        return "sort must be queued or dropped";
    return NULL;
}

static const char *parse_limit(struct span text, struct query *query)
{
    uint64_t limit;
    if (!text_to_number(text, QUERY_MOST_ROWS, &limit) || limit == 0)
        return "limit must be from 1 to 200";
    query->limit = (size_t)limit;
    return NULL;
}

static const char *parse_after(struct span text, struct row_key *key)
{
    for (key->length = 0; text.length > 0; key->length++) {
        if (key->length == ROW_LONGEST_KEY || !take_hex(&text, &key->bytes[key->length]))
            return "after must be the value of next in an earlier answer";
    }
    return NULL;
}

const char *query_parse(struct span text, struct query *query)
{
    const char *rule = NULL;
    *query = (struct query){.limit = QUERY_DEFAULT_ROWS};
    while (text.length > 0 && rule == NULL) {
        struct span value = text_next_field(&text, '&');
        const struct span name = text_next_field(&value, '=');
        if (text_is(name, "q"))
            rule = parse_search(value, query);
        else if (text_is(name, "sort"))
            rule = parse_sort(value, query);
        else if (text_is(name, "limit"))
            rule = parse_limit(value, query);
        else if (text_is(name, "after"))
            rule = parse_after(value, &query->after);
        else
            rule = "a list takes only q, sort, limit and after";
    }
    return rule;
}

bool query_finds(const struct query *query, struct span text)
{
    return query->search_length == 0 ||
           (text.length > 0 &&
            memmem(text.data, text.length, query->search, query->search_length) != NULL);
}
