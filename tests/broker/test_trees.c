/* The two topic trees against topic_matches, and that against the reference, on random topics from
 * an alphabet small enough for branches to collide. */
#include "base/hash.h"
#include "codec/topic.h"
#include "core/state/retained.h"
#include "core/state/subscriptions.h"
#include "fixture.h"
#include "reactor/memory.h"

enum {
    SLOTS = 200,
};

static const char *random_topic(struct random *random, bool wildcards)
{
    const char *const levels[] = {"a", "b", "ab", "", "$a", "+", "+", "#"};
    const char *topic = "";
    for (size_t left = random_between(random, 1, 4); left > 0; left--) {
        size_t choices = !wildcards ? 5 : left > 1 ? 7 : 8;
        topic = scratch_printf("%s/%s", topic, levels[random_below(random, choices)]);
    }
    return topic[1] ? topic + 1 : "/";
}

Test(trees, topic_matches_agrees_with_the_reference)
{
    struct random random = random_seeded(1);
    size_t matched = 0;
    for (size_t i = 0; i < 50000; i++) {
        const char *filter = random_topic(&random, true);
        const char *topic = random_topic(&random, false);
        bool matches = topic_matches(span_of(filter), span_of(topic));
        if (topic_check_filter(span_of(filter)) || topic_check_name(span_of(topic)) ||
            matches != reference_matches(filter, topic))
            harness_fail("\"%s\" is misjudged against \"%s\"", filter, topic);
        matched += matches;
    }
    cr_assert_gt(matched, 2000);
}

struct slot {
    const char *filter;
    struct subscription *subscription;
};

/* The tree never looks inside a session, so a slot's address stands in for one. */
static struct session *session_of(struct slot *slot)
{
    return (struct session *)slot;
}

static void expect_matches(struct subscriptions *all, struct slot *slots, const char *topic)
{
    size_t found[SLOTS] = {0};
    subscriptions_match(all, span_of(topic));
    for (size_t i = 0; i < all->match_count; i++) {
        struct list *list = &all->matches[i]->subscriptions;
        cr_assert_not(list_is_empty(list), "a node without subscriptions matched");
        for (struct list *link = list->next; link != list; link = link->next)
            found[(struct slot *)CONTAINER_OF(link, struct subscription, in_node)->session -
                  slots]++;
    }
    for (size_t i = 0; i < SLOTS; i++) {
        if (found[i] !=
            (slots[i].filter && topic_matches(span_of(slots[i].filter), span_of(topic))))
            harness_fail("\"%s\" found \"%s\" %zu times", topic, slots[i].filter, found[i]);
    }
}

static void toggle(struct subscriptions *all, struct slot *slot, struct random *random)
{
    if (slot->filter) {
        cr_assert_eq(subscriptions_find(all, session_of(slot), span_of(slot->filter)),
                     slot->subscription);
        subscriptions_remove(all, slot->subscription);
        cr_assert_null(subscriptions_find(all, session_of(slot), span_of(slot->filter)));
        slot->filter = NULL;
        return;
    }
    slot->filter = random_topic(random, true);
    slot->subscription =
        subscriptions_add(all, SUBSCRIPTION_OWN, session_of(slot), span_of(slot->filter));
}

Test(trees, subscriptions_match_like_a_scan_and_leave_nothing_behind)
{
    cr_assert_eq(hash_seed(), 0);
    struct random random = random_seeded(2);
    struct slot slots[SLOTS] = {{0}};
    struct subscriptions all;
    subscriptions_init(&all, true);
    const char *topic = "a";
    for (size_t step = 0; step < 5000; step++) {
        toggle(&all, &slots[random_below(&random, step < 1000 ? 5 : SLOTS)], &random);
        expect_matches(&all, slots, topic); /* the last topic again, after a change */
        topic = random_topic(&random, false);
        expect_matches(&all, slots, topic);
        expect_matches(&all, slots, topic); /* and with no change */
        if (step % 10 == 0) {               /* and after one that is too long to be remembered */
            expect_matches(&all, slots, scratch_printf("%s/%0200d", topic, 0));
            expect_matches(&all, slots, topic);
        }
    }
    for (size_t i = 0; i < SLOTS; i++) {
        if (slots[i].filter)
            toggle(&all, &slots[i], &random);
    }
    cr_assert_eq(all.tree.root->uses, 1);
    subscriptions_free(&all);
}

/* Every topic of one to four levels has a place here, by its levels as digits. */
enum {
    PLACES = 6 * 6 * 6 * 6,
};

struct shelf {
    struct retained retained;
    const char *topics[PLACES]; /* those that have a message */
    bool changed[PLACES];       /* during the current search */
};

static size_t place_of(struct span topic)
{
    size_t place = 0;
    for (struct topic_levels levels = topic_levels_of(topic); !levels.finished;) {
        struct span name = topic_next_level(&levels);
        size_t digit = name.length == 0 ? 1 : 2 * name.length + (name.data[0] != 'a');
        place = 6 * place + digit;
    }
    return place;
}

static void change(struct shelf *shelf, struct random *random)
{
    const char *topic = random_topic(random, false);
    bool keeps = random_below(random, 3) > 0;
    struct message view = {.topic = span_of(topic), .payload = span_of(keeps ? "value" : "")};
    lock_acquire(&shelf->retained.lock);
    cr_assert(retained_put(&shelf->retained, &view, UINT64_MAX));
    lock_release(&shelf->retained.lock);
    message_end_view(&view);
    shelf->topics[place_of(view.topic)] = keeps ? topic : NULL;
    shelf->changed[place_of(view.topic)] = true;
}

static void search_while_changing(struct shelf *shelf, const char *filter, struct random *random)
{
    size_t found[PLACES] = {0};
    memset(shelf->changed, 0, sizeof shelf->changed);
    struct retained_search *search = retained_search_begin(span_of(filter));
    for (struct retained_slice slice = {0}; !slice.is_last;) {
        retained_search_next(&shelf->retained, search, &slice);
        for (size_t i = 0; i < slice.count; i++) {
            if (!topic_matches(span_of(filter), slice.messages[i]->topic))
                harness_fail("\"%s\" found \"%.*s\"", filter,
                             SPAN_ARGUMENTS(slice.messages[i]->topic));
            found[place_of(slice.messages[i]->topic)]++;
            message_release(slice.messages[i]);
        }
        for (size_t i = 0; i < 30; i++)
            change(shelf, random);
    }
    retained_search_end(&shelf->retained, search);
    for (size_t i = 0; i < PLACES; i++) {
        bool wanted = shelf->topics[i] && topic_matches(span_of(filter), span_of(shelf->topics[i]));
        if (!shelf->changed[i] && found[i] != wanted)
            harness_fail("\"%s\" found \"%s\" %zu times", filter, shelf->topics[i], found[i]);
    }
}

Test(trees, a_retained_search_finds_each_untouched_topic_once_while_others_change)
{
    cr_assert_eq(hash_seed(), 0);
    struct random random = random_seeded(3);
    struct shelf *shelf = scratch_allocate(sizeof *shelf);
    retained_init(&shelf->retained);
    for (size_t i = 0; i < 500; i++)
        search_while_changing(shelf, i % 10 ? random_topic(&random, true) : "#", &random);

    size_t count = 0;
    for (size_t i = 0; i < PLACES; i++)
        count += shelf->topics[i] != NULL;
    cr_assert_eq(shelf->retained.count, count);
    retained_free(&shelf->retained);
}
