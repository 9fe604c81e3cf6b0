#include "dashboard/selection.h"

#include "base/hash.h"
#include "base/sha512.h"
#include "reactor/memory.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>

enum {
    LONGEST_CHARACTER = 4,
};

struct row {
    struct row_key key;
    struct text json;
};

static bool continues_a_character(uint8_t byte)
{
    return (byte & 0xc0) == 0x80;
}

struct span row_text_front(struct span text)
{
    if (text.length <= ROW_LONGEST_TEXT)
        return text;
    size_t length = ROW_LONGEST_TEXT;
    while (ROW_LONGEST_TEXT - length < LONGEST_CHARACTER &&
           continues_a_character(text.data[length]))
        length--;
    return (struct span){text.data, length};
}

void row_append_text(struct text *json, struct span text)
{
    static const char ellipsis[] = "\xe2\x80\xa6";
    uint8_t shown[ROW_LONGEST_TEXT + sizeof ellipsis];
    uint8_t *end = shown;
    if (span_copy(&end, row_text_front(text)).length < text.length)
        span_copy(&end, span_of(ellipsis));
    text_append_json(json, (struct span){shown, (size_t)(end - shown)});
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
    span_copy(end, row_text_front(name));
    *(*end)++ = 0;
}

/* Tells apart long names that begin alike. Keys go out in answers, and the tables' hash would give
 * away its secret, so it is digested first. */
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

static void free_row(struct row *row)
{
    text_free(&row->json);
    free(row);
}

struct text *selection_offer(struct selection *selection, struct row_order order)
{
    struct row_key key;
    make_key(&key, order);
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

static void write_next(const struct selection *selection, struct text *json)
{
    if (selection->before + selection->count == selection->total) {
        text_printf(json, "null");
        return;
    }
    const struct row_key *last = &selection->rows[selection->count - 1]->key;
    text_printf(json, "\"");
    for (size_t i = 0; i < last->length; i++)
        text_printf(json, "%02x", last->bytes[i]);
    text_printf(json, "\"");
}

void selection_write(const struct selection *selection, struct text *json)
{
    text_printf(json, "{\"total\":%" PRIu64 ",\"before\":%" PRIu64 ",\"next\":", selection->total,
                selection->before);
    write_next(selection, json);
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
