/* What the broker's core offers to the folders above it: start and stop, a way in for connections,
 * and a way to publish. broker_stats.h and broker_scan.h let them look at its state. A feature such
 * as the bridge or the dashboard uses these three headers, and nothing from core/. */
#ifndef INCLUDE_BROKER_H
#define INCLUDE_BROKER_H

#include "codec/content.h"
#include "include/settings.h"
#include "reactor/channel.h"

#define BROKER_VERSION "0.1.0"

struct broker;

/* ---- Who may do what */

struct identity {
    struct span client_id;
    struct span user; /* empty for an anonymous client */
};

/* One version of the access rules. The core never looks inside, and asks through the hooks. */
struct access;

struct access_hooks {
    void (*retain)(struct access *access);
    void (*release)(struct access *access);

    /* It may be slow, so the core calls it on a pool thread. */
    bool (*password_matches)(const struct access *access, struct span user, struct span password);

    /* Whether a user who logged in under the rules `before` may stay under the rules `now`. */
    bool (*login_stands)(const struct access *before, const struct access *now, struct span user);

    /* These run on a loop. Topics and filters come without a $share or $delayed prefix. */
    bool (*may_write)(const struct access *access, const struct identity *who, struct span topic);
    bool (*may_read)(const struct access *access, const struct identity *who, struct span topic);
    bool (*may_subscribe)(const struct access *access, const struct identity *who,
                          struct span filter);
};

/* ---- Start and stop, from the main thread */

struct broker_options {
    const struct settings *settings;
    struct event_loop_group *loops;
    const struct access_hooks *access_hooks;
    struct access *access; /* the broker takes over this reference */

    /* Client ids and shared groups that start with this are kept for internal clients, which the
     * program connects to its own broker. The access rules do not apply to them. */
    const char *internal_prefix;
};

/* Opens the data folder, if there is one, and restores what it holds. Returns 0, or logs the cause
 * and returns a negative errno. In both cases *broker is set, and broker_stop and broker_free must
 * follow. If the store fails later on, the process gets a SIGTERM. */
int broker_start(struct broker **broker, const struct broker_options *options);

/* Puts new rules in force on every loop, and closes the clients whose logins no longer stand. The
 * broker takes over the reference. */
void broker_replace_access(struct broker *broker, struct access *access);

/* Closes every connection and the store. The loops must still be running. Returns a negative errno
 * if the store has failed at any time. */
int broker_stop(struct broker *broker);

/* After the loops have ended. */
void broker_free(struct broker *broker);

/* Asks about each shared group in turn, on the group's own loop, and waits for the answers. A
 * retired group takes no new messages, and keeps those that it has until a member takes them. */
void broker_retire_groups(struct broker *broker,
                          bool (*should_retire)(void *context, struct span name, bool has_messages),
                          void *context);

/* ---- From any thread */

const struct settings *broker_settings(const struct broker *broker);
size_t broker_loop_count(const struct broker *broker);
struct event_loop *broker_loop(const struct broker *broker, size_t index);

/* True from the moment that broker_stop is called. */
bool broker_is_stopping(const struct broker *broker);

/* Returns NULL, or the reason why no client at all may publish to this topic. */
const char *broker_check_topic(const struct broker *broker, struct span topic);

/* ---- From one of the broker's loops */

/* How the broker treats the connections that come in one way, such as through one listener. */
struct client_policy {
    const char *listener; /* its "ADDR:PORT" */
    bool allows_anonymous;

    /* An internal client needs no password, and no limit refuses its session or its subscriptions.
     * Its queue may be what has filled the memory, and then only it can make room again. */
    bool is_internal;

    /* Deliveries keep the publisher's RETAIN flag, which a 3.1.1 client has no way to ask for. */
    bool keeps_retain;
};

/* Makes the channel an MQTT connection, by adding handlers at the end of its pipeline. The policy
 * must outlive the channel. */
void broker_add_handlers(struct channel *channel, struct broker *broker,
                         const struct client_policy *policy);

/* Publishes on behalf of no client. `loop` is the calling one. Returns 0, and calls `done` later on
 * that loop: with 0 when a client would have got its PUBACK, or with -ESHUTDOWN. Or it returns
 * -ENOBUFS or -ESHUTDOWN at once, and has done nothing. */
int broker_publish(struct broker *broker, struct event_loop *loop, struct message_content content,
                   void (*done)(void *context, int result), void *context);

/* Counts a message that the caller had to drop among the broker's dropped messages. */
void broker_count_drop(struct broker *broker, struct event_loop *loop);

#endif
