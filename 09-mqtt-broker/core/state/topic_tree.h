/* A tree with one node for each level of a topic: "hall/east/lamp" is three nodes, one below the
 * other. Each loop's subscriptions are in such a tree, and so are the retained messages.
 *
 * Nodes do not list their children. Instead, one hash table finds any child from its parent and its
 * name, so a step down costs the same among ten siblings as among a million.
 *
 * A node counts its uses: one for each child, and one for each caller that holds it. It is freed
 * when the count reaches 0, and that may free its parent in turn. Not thread-safe. */
#ifndef CORE_STATE_TOPIC_TREE_H
#define CORE_STATE_TOPIC_TREE_H

#include "base/table.h"
#include "base/text.h"

/* The tree's user defines a larger node, which has this as its first field. */
struct topic_node {
    struct table_link link; /* its hash covers the whole path, and is 0 at the root */
    struct topic_node *parent;
    uint32_t uses;
    uint16_t level_length;
    bool has_plus_child;
    bool has_hash_child;
};

struct topic_tree {
    struct table nodes;
    struct topic_node *root;
    size_t node_size; /* of the user's node; the level's text follows it in memory */
    void (*created)(struct topic_node *node);
    void (*removing)(struct topic_node *node); /* may be NULL */
};

/* Set the last three fields first. */
void topic_tree_init(struct topic_tree *tree);
void topic_tree_free(struct topic_tree *tree); /* once every node has been released */

/* Each returns NULL if there is no such node. */
struct topic_node *topic_tree_child(const struct topic_tree *tree, const struct topic_node *parent,
                                    struct span level);
struct topic_node *topic_tree_find(const struct topic_tree *tree, struct span topic);

/* Finds or makes the topic's node, and holds it for the caller. */
struct topic_node *topic_tree_acquire(struct topic_tree *tree, struct span topic);

/* The same for one child of `parent`. Its name is taken as it is, even if it has slashes. */
struct topic_node *topic_tree_acquire_child(struct topic_tree *tree, struct topic_node *parent,
                                            struct span name);

void topic_tree_hold(struct topic_node *node);
void topic_tree_release(struct topic_tree *tree, struct topic_node *node);

struct span topic_tree_level(const struct topic_tree *tree, const struct topic_node *node);
void topic_tree_append_path(const struct topic_tree *tree, const struct topic_node *node,
                            struct text *path);

#endif
