/* The ninemq MQTT broker as a library: start it inside your program, and give it hooks for your own
 * logins and business logic. Compile with `pkg-config --cflags --libs ninemq`.
 *
 * Threads. The broker serves its clients on a few threads, called loops, and hooks run on them. So
 * hooks run side by side, and one that blocks stalls every client of its loop.
 *
 * Ownership. What a hook is passed is on loan until it returns: copy what you keep. The broker
 * copies what you pass to it. Strings end in a NUL.
 *
 * The library installs no signal handler and never calls exit. It aborts if malloc fails. */
#ifndef NINEMQ_H
#define NINEMQ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ninemq;
struct ninemq_loop;

/* ---- What hooks are told, and what they answer */

enum ninemq_verdict {
    NINEMQ_REFUSE,      /* no, and trying again will not help */
    NINEMQ_ACCEPT,      /* admit the client; or pass the message on, and acknowledge it */
    NINEMQ_DISCARD,     /* acknowledge the message, but give it to no subscriber; refuses a login */
    NINEMQ_UNAVAILABLE, /* cannot tell now: closes the connection, so the client tries again */
    NINEMQ_LATER,       /* you will call ninemq_answer */
};

/* Names one question for ninemq_answer. Copy it to any thread. It owns nothing. */
struct ninemq_ticket {
    struct ninemq *broker;
    struct ninemq_loop *loop;
    uint64_t number;
};

struct ninemq_client {
    const char *id;
    const char *user;     /* "" if it gave none */
    const char *address;  /* its own "ADDR:PORT", also behind a PROXY listener */
    const char *listener; /* the "ADDR:PORT" that it connected to */
};

struct ninemq_login {
    struct ninemq_ticket ticket;
    struct ninemq_client client; /* the id is "" if the client wants the broker to choose one */
    const char *password;        /* "" if it gave none; any bytes, and a NUL after them */
    size_t password_length;
    bool has_user;          /* tells an empty user name from none */
    bool anonymous_allowed; /* the settings would admit a client with no user name here */
};

struct ninemq_message {
    const char *topic;
    const void *payload;
    size_t length;
    uint8_t qos;
    bool retain;
};

enum ninemq_origin {
    NINEMQ_FROM_PUBLISH,
    NINEMQ_FROM_WILL,    /* just after a crash, the id and the user may be "" */
    NINEMQ_FROM_DELAYED, /* its publisher is no longer known, so the id and the user are "" */
};

struct ninemq_publication {
    struct ninemq_ticket ticket;
    struct ninemq_message message;
    const char *client_id;
    const char *user;
    enum ninemq_origin origin;
};

enum ninemq_action {
    NINEMQ_PUBLISH,   /* `topic` comes without its $delayed prefix; wills are asked about too */
    NINEMQ_SUBSCRIBE, /* `topic` is a filter, without its $share prefix */
    NINEMQ_DELIVER,   /* may this subscriber get a message of this topic? */
};

enum ninemq_reason {
    NINEMQ_LEFT,       /* it sent DISCONNECT */
    NINEMQ_LOST,       /* its connection ended without one */
    NINEMQ_TIMED_OUT,  /* it was silent past its keep-alive */
    NINEMQ_TAKEN_OVER, /* the device has not left: `online` follows, for its new connection */
    NINEMQ_KICKED,     /* by ninemq_disconnect */
    NINEMQ_CLOSED,     /* by the broker, for a broken rule, a limit or a refusal */
    NINEMQ_SHUTDOWN,
};

typedef enum ninemq_verdict ninemq_login_hook(void *context, const struct ninemq_login *login);
typedef enum ninemq_verdict ninemq_message_hook(void *context,
                                                const struct ninemq_publication *publication);

/* Leave out what you do not need. Only `authenticate` and `message` may answer later. */
struct ninemq_hooks {
    void *context; /* the first argument of every hook */

    /* On a loop, for every login, anonymous ones too. It takes the place of --password-file. A
     * login that is not answered within --connect-timeout is refused. */
    ninemq_login_hook *authenticate;

    /* On any loop, and often: keep it quick. It takes the place of --acl-file. */
    bool (*authorize)(void *context, const char *client_id, const char *user,
                      enum ninemq_action action, const char *topic);

    /* On a loop. For one client id they take turns, `online` first, and never overlap. `cause`
     * gives the reason in words. */
    void (*online)(void *context, const struct ninemq_client *client);
    void (*offline)(void *context, const struct ninemq_client *client, enum ninemq_reason reason,
                    const char *cause);

    /* On a loop, for each authorised PUBLISH that matches one of `message_filters`. Subscribers and
     * the acknowledgement wait for the answer, and so do this publisher's later messages. Wills and
     * delayed messages come when they fall due, and the answer to those is ignored. After a crash
     * or a timeout, the client may send again a message that you have already handled. */
    ninemq_message_hook *message;
    const char *const *message_filters; /* at least one, and then NULL */
    uint32_t message_timeout_ms;        /* then it counts as NINEMQ_UNAVAILABLE; 0 means 10 s */
    uint32_t message_threads;           /* the most that ninemq_message_on_pool uses; 0 means 16 */

    /* On any thread, once, if the data folder can no longer be written. Have the broker stopped. */
    void (*failed)(void *context);
};

/* Any thread, until ninemq_free. Answers a question whose hook returns NINEMQ_LATER. An answer that
 * is no longer awaited, because the client has gone or the time is up, is ignored. */
void ninemq_answer(struct ninemq_ticket ticket, enum ninemq_verdict verdict);

/* For work that blocks. Inside the hook, write `return ninemq_login_on_pool(login, check);`. Then
 * `work` runs on a pool thread, with a copy of the argument, and what it returns is the answer.
 * Work that is no longer awaited when its turn comes is skipped. Logins have as many threads as
 * there are loops, which are shared fairly among addresses. One client id's messages run one at a
 * time. */
enum ninemq_verdict ninemq_login_on_pool(const struct ninemq_login *login, ninemq_login_hook *work);
enum ninemq_verdict ninemq_message_on_pool(const struct ninemq_publication *publication,
                                           ninemq_message_hook *work);

/* ---- Calls into the broker
 *
 * Any thread, hooks included, until ninemq_free. A call is posted to a loop, and never waits. Its
 * completion, which may be NULL, runs exactly once, with 0 or a negative errno. It runs on a loop,
 * so it must not block. In two cases it runs before the call returns, on the caller's thread:
 * -ESHUTDOWN once ninemq_stop has begun, and -EAGAIN while the unfinished calls take 64 MiB, or an
 * eighth of --max-memory. */
typedef void ninemq_completion(void *context, int result);

/* Publishes to all subscribers, in the order of the calls. Neither `authorize` nor `message` is
 * asked about the publish. Completes when a client would get its PUBACK, so a slow subscriber can
 * hold that back. Fails with -EINVAL for a bad topic or QoS, -EMSGSIZE past --max-packet-size, or
 * -ENOBUFS when a limit leaves no room. */
void ninemq_publish(struct ninemq *broker, const struct ninemq_message *message,
                    ninemq_completion *completion, void *context);

/* Sends to one client id, whatever it has subscribed to, and retains nothing. Completes when the
 * message is in that session's queue, and on disk if the session is. Fails as ninemq_publish does;
 * or with -ENOENT if there is no such session, -EACCES if the client may not read the topic, or
 * -ENOTCONN for QoS 0 to a session that is away. */
void ninemq_send(struct ninemq *broker, const char *client_id, const struct ninemq_message *message,
                 ninemq_completion *completion, void *context);

/* Closes the client's connection. Its session stays, and its will is published. Completes after
 * `offline`, or with -ENOTCONN. */
void ninemq_disconnect(struct ninemq *broker, const char *client_id, ninemq_completion *completion,
                       void *context);

/* Any thread. Adds a line to the broker's log without blocking, with control characters escaped.
 * Its level is `info`, so a stricter --log-level leaves it out. */
void ninemq_log(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* ---- Start and stop
 *
 * For a thread of your own, never a hook, and one thread at a time for each broker. Results are
 * exit statuses: 0 for success, 1 for a failure and 2 for bad settings. The log has the cause. */

/* Starts a broker with the flags of ninemq(1); argv[0] is the program's name. `hooks` may be NULL.
 * `*broker` is set before any client is served. It is NULL afterwards if the start failed, or if
 * the flags asked for something that is now done, as --help does. A start that fails may have told
 * `message` of a stored will. It is harmless to answer that afterwards. */
int ninemq_start(struct ninemq **broker, int argc, char *const *argv,
                 const struct ninemq_hooks *hooks);

/* The "ADDR:PORT" of a listener, counted from 0, or NULL past the last. The broker owns it. */
const char *ninemq_listener(const struct ninemq *broker, size_t index);

/* Reads the --config, password and ACL files again, and applies the access settings. The log names
 * any other change, since that needs a restart. If a file is bad, the old rules stay. */
int ninemq_reload(struct ninemq *broker);

/* Gives unanswered messages up to --shutdown-seconds, closes every connection, waits for work that
 * is running on a pool, and ends the threads. No hook or completion runs after it has returned.
 * Fails if the data folder could not be written. */
int ninemq_stop(struct ninemq *broker);

/* After ninemq_stop, once no thread of yours can still call the broker or answer it. */
void ninemq_free(struct ninemq *broker);

/* ---- For a program that wants to behave as `ninemq` does */

/* First thing in main, before any thread starts. Raises the descriptor limit, ignores SIGPIPE and
 * SIGXFSZ, and blocks the signals that ninemq_serve waits for. It also lets ninemq_start begin a
 * thread that returns freed memory to the system, which lasts as long as the process. */
int ninemq_prepare_process(void);

/* Prints the `listening on` lines, and reloads at each SIGHUP. Returns at SIGINT or SIGTERM, or
 * when the data folder has failed. Call ninemq_stop next. */
void ninemq_serve(struct ninemq *broker);

#ifdef __cplusplus
}
#endif

#endif
