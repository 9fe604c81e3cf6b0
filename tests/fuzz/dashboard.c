/* The dashboard's requests and queries, and its paging. Each input is read as a request, whole and
 * a byte at a time; as a query; and as lines that name the rows of a list. */
#include "fuzz.h"

#include "base/text_file.h"
#include "codec/topic.h"
#include "dashboard/request.h"
#include "dashboard/selection.h"

enum {
    MOST_NAMES = 12,
};

static struct verdict read_request(const struct gate *gate, struct span input, size_t step,
                                   struct request *request)
{
    struct verdict verdict = {.status = STATUS_OK};
    size_t scanned = 0;
    *request = (struct request){0};
    for (size_t arrived = step;
         arrived <= input.length && verdict.status == STATUS_OK && request->length == 0;
         arrived += step) {
        verdict = request_read(gate, (struct span){input.data, arrived}, &scanned, request);
        assert(request->length <= arrived);
        assert((verdict.status == STATUS_OK) == (verdict.rule == NULL));
    }
    return verdict;
}

static void check_query(struct span text)
{
    struct query query;
    if (query_parse(text, &query) != NULL)
        return;
    assert(query.limit >= 1 && query.limit <= QUERY_MOST_ROWS);
    assert(query.search_length <= sizeof query.search);
    assert(query.after.length <= sizeof query.after.bytes);
}

static bool holds(struct span input, const char *text)
{
    return memmem(input.data, input.length, text, strlen(text)) != NULL;
}

static void check_request(struct span input)
{
    static const char *hosts[] = {"mq"};
    static const struct settings settings = {.http_password = "pw", .http_hosts = {hosts, 1}};
    struct gate gate;
    struct request whole;
    struct request trickled;
    gate_init(&gate, &settings);
    const struct verdict verdict = read_request(&gate, input, input.length, &whole);
    assert(read_request(&gate, input, 1, &trickled).rule == verdict.rule);
    assert(whole.length == trickled.length && span_equals(whole.path, trickled.path));
    if (verdict.status != STATUS_OK || whole.length == 0)
        return;
    /* ":pw" in base64, at each of the three offsets that a user name can give it. */
    assert(text_is(whole.path, "/healthz") || holds(input, "OnB3") || holds(input, "pwd") ||
           holds(input, "6cH"));
    check_query(whole.query);
}

static size_t distinct_names(struct span lines, struct span names[MOST_NAMES])
{
    size_t count = 0;
    while (lines.length > 0 && count < MOST_NAMES) {
        names[count] = text_next_field(&lines, '\n');
        bool is_new = topic_check_text(names[count]) == NULL;
        for (size_t i = 0; i < count; i++)
            is_new &= !span_equals(names[i], names[count]);
        count += is_new;
    }
    return count;
}

/* Following `next` from page to page must pass every row once, in valid UTF-8. */
static void check_paging(struct span input)
{
    struct span names[MOST_NAMES];
    const size_t count = distinct_names(input, names);
    struct text query = {0};
    text_printf(&query, "limit=5&after=");
    const size_t fixed_length = query.length;
    for (size_t passed = 0; passed < count;) {
        struct selection page = {0};
        struct text json = {0};
        assert(query_parse(text_span(&query), &page.query) == NULL);
        for (size_t i = 0; i < count; i++) {
            struct text *row = selection_offer(&page, (struct row_order){.name = names[i]});
            if (row != NULL)
                selection_append_text(&page, row, names[i]);
        }
        assert(page.total == count && page.before == passed && page.count > 0);
        passed += page.count;
        selection_write(&page, &json);
        assert(topic_check_text(text_span(&json)) == NULL);

        struct span rest = text_span(&json);
        for (int quote = 0; quote < 7; quote++) /* past "total", "before" and "next" */
            text_next_field(&rest, '"');
        query.length = fixed_length;
        text_append(&query, text_next_field(&rest, '"'));
        text_free(&json);
        selection_free(&page);
    }
    text_free(&query);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    check_request((struct span){data, size});
    check_query((struct span){data, size});
    check_paging((struct span){data, size});
    return 0;
}
