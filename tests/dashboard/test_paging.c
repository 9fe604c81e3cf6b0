/* Queries, the selection of a page, and scans, with no server. */
#include "viewer.h"

#include "core/session/session_lifecycle.h"
#include "core/shard/broker.h"
#include "dashboard/listings.h"

#include <stdio.h>

static struct selection *select_by(const char *query)
{
    struct selection *selection = scratch_allocate(sizeof *selection);
    cr_assert_null(query_parse(span_of(query), &selection->query), "%s", query);
    return selection;
}

static void offer(struct selection *selection, const char *name)
{
    struct text *json = selection_offer(selection, (struct row_order){.name = span_of(name)});
    if (json != NULL)
        selection_append_text(selection, json, span_of(name));
}

static const char *finish(struct selection *selection)
{
    struct text json = {0};
    selection_write(selection, &json);
    const char *copy = scratch_printf("%.*s", SPAN_ARGUMENTS(text_span(&json)));
    text_free(&json);
    selection_free(selection);
    return copy;
}

Test(paging, a_query_is_decoded_as_a_form_is)
{
    const struct query *query = &select_by("q=a+%2B%2f&limit=200&sort=dropped&after=00Ff")->query;
    cr_assert(span_equals((struct span){query->search, query->search_length}, span_of("a +/")));
    cr_assert(query->limit == 200 && query->sort == SORT_DROPPED);
    cr_assert(query->after.length == 2 && query->after.bytes[1] == 0xff);
    cr_assert_eq(select_by(scratch_printf("q=%0256d", 0))->query.search_length, 256);
}

Test(paging, a_bad_query_is_refused)
{
    struct query query;
    for (const char *const *bad =
             WORDS("q=%", "q=%4", "q=%zz", "limit=0", "limit=201", "limit=-1", "limit=", "sort=age",
                   "after=0", "after=xy", "page=2", scratch_printf("q=%0257d", 0),
                   scratch_printf("after=%0*d", 2 * (ROW_LONGEST_KEY + 1), 0));
         *bad != NULL; bad++)
        cr_assert_not_null(query_parse(span_of(*bad), &query), "%s", *bad);
}

Test(paging, a_row_that_is_met_twice_is_shown_once)
{
    struct selection *selection = select_by("limit=3");
    for (const char *const *name = WORDS("b", "ab", "c", "b", "a"); *name != NULL; name++)
        offer(selection, *name);
    const char *page = finish(selection);
    cr_assert_eq(json_number(page, "total"), 4);
    after(page, "[\n\"a\",\n\"ab\",\n\"b\"]");
}

Test(paging, long_names_are_cut_between_characters_and_still_told_apart)
{
    const char *key = "";
    for (int page_number = 0; page_number < 3; page_number++) {
        struct selection *selection =
            select_by(scratch_printf("limit=1&after=%.*s", (int)strcspn(key, " "), key));
        for (int i = 0; i < 3; i++)
            offer(selection, scratch_printf("%0255d\xe7\x81\xaf%d", 0, i));
        const char *page = finish(selection);
        cr_assert(json_number(page, "total") == 3 && json_number(page, "before") == page_number);
        after(page, scratch_printf("\"%0255d\xe2\x80\xa6\"]", 0));
        key = json_strings(page, "next");
    }
    cr_assert_str_empty(key);
}

static void add_sessions(struct worker *worker, const char *prefix, int count)
{
    for (int i = 0; i < count; i++) {
        char id[32];
        (void)snprintf(id, sizeof id, "%s-%d", prefix, i);
        session_new(worker, (struct identity){.client_id = span_of(id)}, 0, 0);
    }
}

struct growing_scan {
    struct selection *selection;
    size_t session_count;
};

static void scan_while_adding(struct worker *worker, void *context)
{
    struct growing_scan *scan = context;
    struct scan_cursor cursor = {0};
    const struct listing *clients = listing_find(span_of("/api/clients"));
    add_sessions(worker, "old", 1000);
    for (int step = 0; listing_step(clients, worker->broker, 0, &cursor, scan->selection); step++) {
        if (step == 500)
            add_sessions(worker, "new", 4000);
    }
    scan->session_count = worker->sessions.count;
    sessions_end_all(worker);
}

Test(paging, a_scan_meets_each_client_once_though_the_table_grows_under_it)
{
    struct broker_options options = {.settings = &(struct settings){0}, .internal_prefix = "$"};
    const struct event_loop_group_options one_loop = {.name = "worker", .loops = 1};
    cr_assert_eq(event_loop_group_start(&options.loops, &one_loop), 0);
    struct broker *broker = broker_new(&options);
    struct growing_scan scan = {.selection = select_by("q=old&limit=1")};
    broker_on_each_worker_with(broker, scan_while_adding, &scan);
    event_loop_group_shutdown(options.loops, 0);
    broker_delete(broker);
    cr_assert_eq(scan.session_count, 5000);
    cr_assert_eq(json_number(finish(scan.selection), "total"), 1000);
}
