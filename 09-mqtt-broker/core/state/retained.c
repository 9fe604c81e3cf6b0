#include "core/state/retained.h"

#include "base/account.h"
#include "codec/topic.h"
#include "reactor/list.h"
#include "reactor/memory.h"

#include <assert.h>

enum {
    STEPS_PER_SLICE = 512,
};

/* A search with a wildcard has to visit all children of a node. So in this tree, unlike that of the
 * subscriptions, each node keeps a list of its children. */
struct retained_node {
    struct topic_node node;
    struct list children;
    struct list sibling;
    struct message *message;
};

/* A depth-first walk, which needs no stack because every node knows its parent. Between two slices
 * the search holds the next node to visit. That keeps the node and its ancestors in the tree, even
 * if their messages are removed meanwhile. */
struct retained_search {
    struct topic_node *at; /* NULL before the first slice and after the last */
    uint64_t expired_by;   /* if it is not 0, only messages that had expired by then are wanted */
    size_t depth;
    size_t level_count;
    bool ends_with_hash;
    bool sees_reserved;
    struct span levels[]; /* of the filter; their text follows them in memory */
};

static struct retained_node *retained_node_of(struct topic_node *node)
{
    return CONTAINER_OF(node, struct retained_node, node);
}

static void node_created(struct topic_node *node)
{
    list_init(&retained_node_of(node)->children);
    if (node->parent != NULL)
        list_append(&retained_node_of(node->parent)->children, &retained_node_of(node)->sibling);
}

static void node_removing(struct topic_node *node)
{
    list_remove(&retained_node_of(node)->sibling);
}

void retained_init(struct retained *retained)
{
    *retained = (struct retained){
        .tree = {.node_size = sizeof(struct retained_node),
                 .created = node_created,
                 .removing = node_removing},
    };
    lock_init(&retained->lock, LOCK_RETAINED);
    topic_tree_init(&retained->tree);
    retained->sweep = retained_search_begin_all();
}

static bool is_ordinary(const struct message *message)
{
    return message != NULL && !topic_is_system(message->topic);
}

/* All that a client can retain counts against --max-retained-bytes. The rest of $SYS does not. */
static uint64_t counted_size(const struct message *message)
{
    if (message == NULL)
        return 0;
    return is_ordinary(message) || topic_is_bridge_state(message->topic) ? message_size(message)
                                                                         : 0;
}

/* Takes over the reference to `message`, which may be NULL. The caller holds the node. */
static void replace(struct retained *retained, struct topic_node *node, struct message *message)
{
    struct message *old = retained_node_of(node)->message;
    retained_node_of(node)->message = message;
    retained->bytes += counted_size(message) - counted_size(old);
    retained->count += (uint64_t)(is_ordinary(message) - is_ordinary(old));
    if (message != NULL)
        topic_tree_hold(node);
    if (old != NULL) {
        message_release(old);
        topic_tree_release(&retained->tree, node);
    }
}

static bool has_room(const struct retained *retained, struct topic_node *node,
                     const struct message *message, uint64_t max_bytes)
{
    const uint64_t old_size = counted_size(retained_node_of(node)->message);
    const uint64_t new_size = counted_size(message);
    return new_size <= old_size || retained->bytes + new_size - old_size <= max_bytes;
}

bool retained_put(struct retained *retained, struct message *message, uint64_t max_bytes)
{
    assert(lock_is_held(&retained->lock));
    struct message *wanted = message->payload.length > 0 ? message : NULL;
    struct topic_node *node = topic_tree_acquire(&retained->tree, message->topic);
    const bool fits = has_room(retained, node, wanted, max_bytes);
    if (fits)
        replace(retained, node, wanted != NULL ? message_keep(wanted) : NULL);
    topic_tree_release(&retained->tree, node);
    return fits;
}

bool retained_remove(struct retained *retained, const struct message *message)
{
    assert(lock_is_held(&retained->lock));
    struct topic_node *node = topic_tree_acquire(&retained->tree, message->topic);
    const bool is_current = retained_node_of(node)->message == message;
    if (is_current)
        replace(retained, node, NULL);
    topic_tree_release(&retained->tree, node);
    return is_current;
}

bool retained_has(struct retained *retained, struct span topic)
{
    lock_acquire(&retained->lock);
    struct topic_node *node = topic_tree_acquire(&retained->tree, topic);
    const bool has_message = retained_node_of(node)->message != NULL;
    topic_tree_release(&retained->tree, node);
    lock_release(&retained->lock);
    return has_message;
}

struct retained_search *retained_search_begin(struct span filter)
{
    size_t count = 0;
    for (struct topic_levels levels = topic_levels_of(filter); !levels.finished; count++)
        topic_next_level(&levels);
    struct retained_search *search =
        account_alloc_zeroed(sizeof *search + count * sizeof(struct span) + filter.length);
    uint8_t *text = (uint8_t *)&search->levels[count];
    struct topic_levels levels = topic_levels_of(span_copy(&text, filter));
    while (!levels.finished)
        search->levels[search->level_count++] = topic_next_level(&levels);
    search->ends_with_hash = topic_level_is(search->levels[count - 1], '#');
    return search;
}

struct retained_search *retained_search_begin_all(void)
{
    struct retained_search *search = retained_search_begin(span_of("#"));
    search->sees_reserved = true;
    return search;
}

/* Whether the filter has a wildcard for the children of a node at this depth. */
static bool is_wild_at(const struct retained_search *search, size_t depth)
{
    if (search->ends_with_hash && depth + 1 >= search->level_count)
        return true;
    return depth < search->level_count && topic_level_is(search->levels[depth], '+');
}

static struct topic_node *child_after(struct topic_node *parent, const struct list *link)
{
    if (link->next == &retained_node_of(parent)->children)
        return NULL;
    return &CONTAINER_OF(link->next, struct retained_node, sibling)->node;
}

static struct topic_node *first_child(const struct topic_tree *tree,
                                      const struct retained_search *search)
{
    if (is_wild_at(search, search->depth))
        return child_after(search->at, &retained_node_of(search->at)->children);
    if (search->depth >= search->level_count)
        return NULL;
    return topic_tree_child(tree, search->at, search->levels[search->depth]);
}

/* Moves to the first matching child, if `descend` allows and there is one. Otherwise it moves to
 * the next sibling of this node, or of the nearest ancestor that has one. */
static void step(const struct topic_tree *tree, struct retained_search *search, bool descend)
{
    struct topic_node *next = descend ? first_child(tree, search) : NULL;
    for (struct topic_node *node = search->at; next == NULL && node->parent; node = node->parent) {
        if (is_wild_at(search, --search->depth))
            next = child_after(node->parent, &retained_node_of(node)->sibling);
    }
    search->depth++;
    search->at = next;
}

static bool is_wanted(const struct retained_search *search, const struct message *message)
{
    return search->expired_by == 0 ||
           (message->expires_at != 0 && search->expired_by > message->expires_at);
}

static void visit(struct retained *retained, struct retained_search *search,
                  struct retained_slice *slice)
{
    struct topic_node *node = search->at;
    const bool hidden = !search->sees_reserved && search->depth == 1 && is_wild_at(search, 0) &&
                        topic_is_reserved(topic_tree_level(&retained->tree, node));
    const bool matches = search->depth + search->ends_with_hash >= search->level_count;
    struct message *message = retained_node_of(node)->message;
    if (message != NULL && matches && !hidden && is_wanted(search, message))
        slice->messages[slice->count++] = message_keep(message);

    step(&retained->tree, search, !hidden);
    if (search->at != NULL)
        topic_tree_hold(search->at);
    topic_tree_release(&retained->tree, node);
}

static void search_on(struct retained *retained, struct retained_search *search,
                      struct retained_slice *slice)
{
    assert(lock_is_held(&retained->lock));
    slice->count = 0;
    if (search->at == NULL) {
        search->at = retained->tree.root;
        search->depth = 0;
        topic_tree_hold(search->at);
    }
    for (size_t i = 0; i < STEPS_PER_SLICE && search->at != NULL && slice->count < RETAINED_SLICE;
         i++)
        visit(retained, search, slice);
    slice->is_last = search->at == NULL;
}

void retained_find_expired(struct retained *retained, uint64_t now, struct retained_slice *slice)
{
    retained->sweep->expired_by = now;
    search_on(retained, retained->sweep, slice);
}

void retained_search_next(struct retained *retained, struct retained_search *search,
                          struct retained_slice *slice)
{
    lock_acquire(&retained->lock);
    search_on(retained, search, slice);
    lock_release(&retained->lock);
}

void retained_search_end(struct retained *retained, struct retained_search *search)
{
    if (search->at != NULL) {
        lock_acquire(&retained->lock);
        topic_tree_release(&retained->tree, search->at);
        lock_release(&retained->lock);
    }
    account_free(search);
}

/* Once no search holds a node, every leaf has a message, and removing that removes the leaf. */
void retained_free(struct retained *retained)
{
    struct topic_node *root = retained->tree.root;
    retained_search_end(retained, retained->sweep);
    while (!list_is_empty(&retained_node_of(root)->children)) {
        struct topic_node *leaf = root;
        while (!list_is_empty(&retained_node_of(leaf)->children))
            leaf = child_after(leaf, &retained_node_of(leaf)->children);
        replace(retained, leaf, NULL);
    }
    topic_tree_free(&retained->tree);
}
