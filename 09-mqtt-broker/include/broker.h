/* What the broker's core offers to the folders above it: start and stop, a way in for connections,
 * and a way to publish. broker_stats.h and broker_scan.h let them look at its state. A feature such
 * as the bridge or the dashboard uses these three headers, and nothing from core/. */
#ifndef INCLUDE_BROKER_H
#define INCLUDE_BROKER_H

#include "codec/content.h"
#include "include/ninemq.h"
#include "include/settings.h"
#include "reactor/channel.h"

#define BROKER_VERSION "0.1.0"

struct broker;

/* ---- Who may do what */

struct identity {
    struct span client_id;
    struct span user; /* empty for an anonymous client */
};

/* One version of the access settings and files. A reload replaces it as a whole. */
struct access_rules {
    /* Only `context`, `authenticate` and `authorize` are used. Where the program has a hook of its
     * own, that one is asked instead. */
    struct ninemq_hooks hooks;
    bool allows_anonymous; /* on every listener */

    /* The rest are called with the hooks' context, and the first two only if there is
     * `authenticate`. */
    bool (*has_user)(const void *context, struct span user);

    /* Whether a user who logged in under the rules `before` may stay under the rules `now`. */
    bool (*login_stands)(const void *before, const void *now, struct span user);

    /* A login that is under way keeps the version that it started with alive. */
    void (*retain)(void *context);
    void (*release)(void *context);
};

/* ---- Start and stop, from the main thread */

struct broker_options {
    const struct settings *settings;
    struct event_loop_group *loops;
    struct ninemq *handle;     /* what the program calls this broker; it goes into tickets */
    struct ninemq_hooks hooks; /* the program's; its filters must outlive the broker */
    struct access_rules rules; /* the broker takes over the reference to their context */

    /* Called once, on any thread, if the data folder can no longer be written. */
    void (*store_failed)(struct ninemq *handle);

    /* Client ids and shared groups that start with this are kept for internal clients, which the
     * program connects to its own broker. The access rules do not apply to them. */
    const char *internal_prefix;
};

/* Opens the data folder, if there is one, and restores what it holds. Returns 0, or logs the cause
 * and returns a negative errno. In both cases *started is set, and broker_stop and broker_free must
 * follow. */
int broker_start(struct broker **started, const struct broker_options *options);

/* Puts new rules in force on every loop, and closes the clients whose logins no longer stand. The
 * broker takes over the reference. */
void broker_replace_access(struct broker *broker, struct access_rules rules);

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

/* The loop that owns the session with this client id, whether or not there is one. */
struct event_loop *broker_owner_loop(const struct broker *broker, struct span client_id);

/* The loop that asked the question which this ticket names. */
struct event_loop *broker_ticket_loop(struct ninemq_ticket ticket);

/* Not after broker_stop has been called. Starts to write a copy of the data folder, and returns 0.
 * `done` then runs once, on a thread of the store's, with 0 or a negative errno. Or it returns
 * -ENODATA if there is no data folder, or -EBUSY during another backup. */
int broker_backup(struct broker *broker, const char *directory,
                  void (*done)(void *context, int result), void *context);

/* True from the moment that broker_stop is called. */
bool broker_is_stopping(const struct broker *broker);

/* Returns NULL, or the reason why no client at all may publish to this topic. */
const char *broker_check_topic(const struct broker *broker, struct span topic);

/* ---- From one of the broker's loops */

/* How the broker treats the connections that come in one way, such as through one listener. */
struct client_policy {
    const char *listener;  /* its "ADDR:PORT" */
    bool allows_anonymous; /* here, whatever the access rules say */

    /* An internal client needs no password, and no limit refuses its session or its subscriptions.
     * Its queue may be what has filled the memory, and then only it can make room again. */
    bool is_internal;

    /* A publish that meets a limit closes the connection in version 5 too, as it does in 3.1.1. So
     * no later message can overtake the refused one. */
    bool closes_on_refusal;
};

/* Makes the channel an MQTT connection, by adding handlers at the end of its pipeline. The policy
 * must outlive the channel. The pipeline may already have one handler, a transport. Its state must
 * start with a struct decoder, through which the broker counts the input that it keeps. */
void broker_add_handlers(struct channel *channel, struct broker *broker,
                         const struct client_policy *policy);

/* Whether a publish would fit under --max-memory. broker_publish leaves that check to
 * its caller. */
bool broker_has_room_for(struct broker *broker, struct event_loop *loop,
                         const struct message_content *content);

/* Publishes on behalf of no client. `loop` is the calling one. Returns 0, and calls `done` later on
 * that loop: with 0 when a client would have got its PUBACK, or with -ESHUTDOWN. Or it returns
 * -ENOBUFS or -ESHUTDOWN at once, and has done nothing. */
int broker_publish(struct broker *broker, struct event_loop *loop, struct message_content content,
                   void (*done)(void *context, int result), void *context);

/* These two are for the client id's owner loop, and their errors are those of ninemq_send and
 * ninemq_disconnect. The first calls `done` as broker_publish does. */
int broker_send(struct broker *broker, struct span client_id, struct message_content content,
                void (*done)(void *context, int result), void *context);
int broker_disconnect(struct broker *broker, struct span client_id);

/* On the same loop. Closes the client's connection, if it has one, and ends its session. Returns 0,
 * and calls `done` as broker_publish does, once the disk knows. Or it returns -ENOENT, -EPERM for
 * an internal client, or -ESHUTDOWN. */
int broker_delete_session(struct broker *broker, struct span client_id,
                          void (*done)(void *context, int result), void *context);

/* Passes a hook's late answer on, if it is still awaited. It is for the loop that the
 * ticket names. */
void broker_answer(struct ninemq_ticket ticket, enum ninemq_verdict verdict);

/* Counts a message that the caller had to drop among the broker's dropped messages. */
void broker_count_drop(struct broker *broker, struct event_loop *loop);

#endif
