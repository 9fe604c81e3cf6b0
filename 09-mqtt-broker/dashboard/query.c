#include "dashboard/query.h"

#include "base/text_file.h"
#include "reactor/memory.h"

#include <ctype.h>
#include <stdlib.h>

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

static uint8_t lower_case(uint8_t byte)
{
    return byte >= 'A' && byte <= 'Z' ? (uint8_t)(byte - 'A' + 'a') : byte;
}

/* It is encoded as a form is: + for a space, and %XX for any byte. Spaces at either end are left
 * out, because a phone's keyboard adds one after each word. */
static const char *parse_search(struct span text, struct query *query)
{
    for (query->search_length = 0; text.length > 0;) {
        uint8_t byte = text.data[0] == '+' ? ' ' : text.data[0];
        text = span_after(text, 1);
        if (byte == '%' && !take_hex(&text, &byte))
            return "in q, a % must be followed by two hexadecimal digits";
        if (query->search_length == QUERY_LONGEST_SEARCH)
            return "q must fit in 256 bytes";
        if (byte != ' ' || query->search_length > 0)
            query->search[query->search_length++] = lower_case(byte);
    }
    while (query->search_length > 0 && query->search[query->search_length - 1] == ' ')
        query->search_length--;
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

static const char *parse_key(struct span text, struct row_key *key)
{
    for (key->length = 0; text.length > 0; key->length++) {
        if (key->length == ROW_LONGEST_KEY || !take_hex(&text, &key->bytes[key->length]))
            return "after, row and client take a key from an earlier answer";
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
            rule = parse_key(value, &query->after);
        else if (text_is(name, "row"))
            rule = parse_key(value, &query->row);
        else if (text_is(name, "client"))
            rule = parse_key(value, &query->owner);
        else
            rule = "a list takes only q, sort, limit, after, row and client";
    }
    return rule;
}

bool query_finds(const struct query *query, struct span text)
{
    if (query->search_length == 0 || text.length < query->search_length)
        return query->search_length == 0;
    uint8_t *lowered = reactor_alloc(text.length);
    for (size_t i = 0; i < text.length; i++)
        lowered[i] = lower_case(text.data[i]);
    const bool is_found = memmem(lowered, text.length, query->search, query->search_length) != NULL;
    free(lowered);
    return is_found;
}
