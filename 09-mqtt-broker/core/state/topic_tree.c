#include "core/state/topic_tree.h"

#include "base/account.h"
#include "base/hash.h"
#include "codec/topic.h"
#include "reactor/memory.h"

struct span topic_tree_level(const struct topic_tree *tree, const struct topic_node *node)
{
    return (struct span){(const uint8_t *)node + tree->node_size, node->level_length};
}

static struct topic_node *new_node(const struct topic_tree *tree, struct topic_node *parent,
                                   struct span level)
{
    struct topic_node *node = account_alloc_zeroed(tree->node_size + level.length);
    uint8_t *text = (uint8_t *)node + tree->node_size;
    node->level_length = (uint16_t)span_copy(&text, level).length;
    node->parent = parent;
    tree->created(node);
    return node;
}

void topic_tree_init(struct topic_tree *tree)
{
    tree->root = new_node(tree, NULL, (struct span){0});
    topic_tree_hold(tree->root);
}

void topic_tree_free(struct topic_tree *tree)
{
    account_free(tree->root);
    table_free(&tree->nodes);
}

struct topic_node *topic_tree_child(const struct topic_tree *tree, const struct topic_node *parent,
                                    struct span level)
{
    const uint64_t hash = hash_bytes(parent->link.hash, level);
    for (struct table_link *link = table_first(&tree->nodes, hash); link; link = table_next(link)) {
        struct topic_node *node = CONTAINER_OF(link, struct topic_node, link);
        if (node->parent == parent && span_equals(topic_tree_level(tree, node), level))
            return node;
    }
    return NULL;
}

struct topic_node *topic_tree_find(const struct topic_tree *tree, struct span topic)
{
    struct topic_node *node = tree->root;
    for (struct topic_levels levels = topic_levels_of(topic); node != NULL && !levels.finished;)
        node = topic_tree_child(tree, node, topic_next_level(&levels));
    return node;
}

/* Matching asks every node on its way whether it has a "+" or a "#" child. A flag in the node
 * answers that without a lookup in the table. */
static void note_wildcard(struct topic_node *parent, struct span level, bool exists)
{
    if (topic_level_is(level, '+'))
        parent->has_plus_child = exists;
    if (topic_level_is(level, '#'))
        parent->has_hash_child = exists;
}

static struct topic_node *add_child(struct topic_tree *tree, struct topic_node *parent,
                                    struct span level)
{
    struct topic_node *node = new_node(tree, parent, level);
    table_insert(&tree->nodes, &node->link, hash_bytes(parent->link.hash, level));
    note_wildcard(parent, level, true);
    topic_tree_hold(parent);
    return node;
}

static struct topic_node *find_or_add_child(struct topic_tree *tree, struct topic_node *parent,
                                            struct span level)
{
    struct topic_node *child = topic_tree_child(tree, parent, level);
    return child != NULL ? child : add_child(tree, parent, level);
}

struct topic_node *topic_tree_acquire_child(struct topic_tree *tree, struct topic_node *parent,
                                            struct span name)
{
    struct topic_node *node = find_or_add_child(tree, parent, name);
    topic_tree_hold(node);
    return node;
}

struct topic_node *topic_tree_acquire(struct topic_tree *tree, struct span topic)
{
    struct topic_node *node = tree->root;
    for (struct topic_levels levels = topic_levels_of(topic); !levels.finished;)
        node = find_or_add_child(tree, node, topic_next_level(&levels));
    topic_tree_hold(node);
    return node;
}

void topic_tree_hold(struct topic_node *node)
{
    node->uses++;
}

void topic_tree_release(struct topic_tree *tree, struct topic_node *node)
{
    while (--node->uses == 0) {
        struct topic_node *parent = node->parent;
        if (tree->removing != NULL)
            tree->removing(node);
        note_wildcard(parent, topic_tree_level(tree, node), false);
        table_remove(&tree->nodes, &node->link);
        account_free(node);
        node = parent;
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as --max-topic-levels */
void topic_tree_append_path(const struct topic_tree *tree, const struct topic_node *node,
                            struct text *path)
{
    if (node->parent != tree->root) {
        topic_tree_append_path(tree, node->parent, path);
        text_append(path, span_of("/"));
    }
    text_append(path, topic_tree_level(tree, node));
}
