#include "dashboard/selection.h"

#include "base/hash.h"
#include "base/sha512.h"
#include "base/utf8.h"
#include "reactor/memory.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

struct row {
    struct row_key key;
    struct text json;
};

struct span selection_text_front(const struct selection *selection, struct span text)
{
    const bool is_one_row = selection->query.row.length > 0;
    return utf8_front(text, is_one_row ? ROW_LONGEST_WHOLE_TEXT : ROW_LONGEST_TEXT);
}

void selection_append_text(const struct selection *selection, struct text *json, struct span text)
{
    const struct span front = selection_text_front(selection, text);
    text_append_json(json, front);
    if (front.length < text.length) {
        json->length--; /* the ellipsis goes inside the closing quote */
        text_append(json, span_of("\xe2\x80\xa6\""));
    }
}

/* The most significant byte first, so that bytes compare as the number does. */
static void put_number(uint8_t **end, uint64_t number)
{
    const uint64_t bytes = htobe64(number);
    span_copy(end, (struct span){(const uint8_t *)&bytes, sizeof bytes});
}

/* No name holds a NUL, so this end mark puts "a" before "ab". */
static void put_name(uint8_t **end, struct span name)
{
    span_copy(end, utf8_front(name, ROW_LONGEST_TEXT));
    *(*end)++ = 0;
}

/* A key holds only the front of a long name, so a hash of the whole name tells apart two that begin
 * alike. Keys go out in answers, and the broker's own hash would give away its secret seed. So that
 * hash goes through SHA-512 first. */
static void put_digest(uint8_t **end, struct row_order order)
{
    const uint64_t hash = hash_bytes(hash_bytes(0, order.name), order.second_name);
    uint8_t digest[SHA512_SIZE];
    sha512((struct span){(const uint8_t *)&hash, sizeof hash}, digest);
    span_copy(end, (struct span){digest, sizeof hash});
}

static void make_key(struct row_key *key, struct row_order order)
{
    uint8_t *end = key->bytes;
    put_number(&end, order.major);
    put_number(&end, order.minor);
    put_name(&end, order.name);
    put_name(&end, order.second_name);
    if (order.name.length > ROW_LONGEST_TEXT || order.second_name.length > ROW_LONGEST_TEXT)
        put_digest(&end, order);
    key->length = (size_t)(end - key->bytes);
}

static int compare(const struct row_key *a, const struct row_key *b)
{
    const int order = memcmp(a->bytes, b->bytes, a->length < b->length ? a->length : b->length);
    return order != 0 ? order : (int)a->length - (int)b->length;
}

bool row_has_key(struct row_order order, const struct row_key *key)
{
    struct row_key own;
    make_key(&own, order);
    return compare(&own, key) == 0;
}

static void free_row(struct row *row)
{
    text_free(&row->json);
    free(row);
}

struct text *selection_offer(struct selection *selection, struct row_order order)
{
    struct row_key key;
    make_key(&key, order);
    if (selection->query.row.length > 0 && compare(&key, &selection->query.row) != 0)
        return NULL;
    selection->total++;
    if (compare(&key, &selection->query.after) <= 0) {
        selection->before++;
        return NULL;
    }

    /* From the back, since once the page is full nearly every row falls behind its last. */
    struct row **rows = selection->rows;
    size_t place = selection->count;
    while (place > 0 && compare(&key, &rows[place - 1]->key) < 0)
        place--;
    if (place > 0 && compare(&key, &rows[place - 1]->key) == 0) {
        selection->total--; /* it has moved between two slices, and we have met it again */
        return NULL;
    }
    if (place == selection->query.limit)
        return NULL;

    if (selection->count == selection->query.limit)
        free_row(rows[--selection->count]);
    memmove(&rows[place + 1], &rows[place], (selection->count++ - place) * sizeof(struct row *));
    rows[place] = reactor_alloc(sizeof(struct row));
    *rows[place] = (struct row){.key = key};
    return &rows[place]->json;
}

static void write_key(struct text *json, const struct row_key *key)
{
    text_printf(json, "\"");
    for (size_t i = 0; i < key->length; i++)
        text_printf(json, "%02x", key->bytes[i]);
    text_printf(json, "\"");
}

/* In a sorted list a key starts with the figure that is sorted by, which soon changes. These keys
 * are for finding a row again, so they are written as they would be without the sort. */
static void write_keys(const struct selection *selection, struct text *json)
{
    for (size_t i = 0; i < selection->count; i++) {
        struct row_key key = selection->rows[i]->key;
        if (selection->query.sort != SORT_DEFAULT)
            memset(key.bytes, 0, sizeof(uint64_t));
        text_printf(json, "%s", i > 0 ? "," : ",\"keys\":[");
        write_key(json, &key);
    }
    text_printf(json, "]");
}

void selection_write(const struct selection *selection, struct text *json)
{
    text_printf(json, "{\"total\":%" PRIu64 ",\"before\":%" PRIu64 ",\"next\":", selection->total,
                selection->before);
    if (selection->before + selection->count == selection->total)
        text_printf(json, "null");
    else
        write_key(json, &selection->rows[selection->count - 1]->key);
    if (selection->count > 0)
        write_keys(selection, json);
    text_printf(json, ",\"rows\":[");
    for (size_t i = 0; i < selection->count; i++) {
        text_printf(json, "%s\n", i > 0 ? "," : "");
        text_append(json, text_span(&selection->rows[i]->json));
    }
    text_printf(json, "]}\n");
}

void selection_free(struct selection *selection)
{
    while (selection->count > 0)
        free_row(selection->rows[--selection->count]);
}
