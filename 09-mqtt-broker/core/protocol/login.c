#include "core/protocol/login.h"

#include "base/account.h"
#include "base/hash.h"
#include "codec/decode.h"
#include "codec/topic.h"
#include "core/client/connection_log.h"
#include "core/client/mqtt_encoder.h"
#include "core/client/reading.h"
#include "core/client/waiting.h"
#include "core/protocol/authenticate.h"
#include "core/protocol/closing.h"
#include "core/protocol/connack.h"
#include "core/protocol/defer.h"
#include "core/protocol/presence.h"
#include "core/routing/sys_events.h"
#include "core/session/session_lifecycle.h"
#include "core/session/will.h"
#include "core/shard/broker.h"
#include "core/shard/clock.h"
#include "reactor/memory.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    TAKEOVER_PATIENCE_MS = 2000,
    TAKEOVER_RETRY_MS = 5,
};

/* A copy of the CONNECT, since the login takes several turns. The connection owns it. */
struct login {
    struct authentication authentication;
    void *access;                  /* the context of the access rules that it began under */
    struct timer takeover_retry;   /* see waits_for_old_connection */
    uint64_t takeover_deadline_ms; /* 0 until it has had to wait */
    struct connect connect;
    char assigned_id[ASSIGNED_ID_SIZE];
    size_t length;
    uint8_t bytes[];
};

static const struct fault shutting_down = {REASON_SHUTTING_DOWN, "shutdown"};

static struct login *login_new(const struct packet *packet)
{
    struct login *login = account_alloc_zeroed(sizeof *login + packet->bytes.length);
    struct packet copy;
    uint8_t *bytes = login->bytes;
    decode_packet(span_copy(&bytes, packet->bytes), MQTT_UNKNOWN, &copy);
    login->connect = copy.connect;
    login->length = packet->bytes.length;
    return login;
}

size_t login_size(const struct login *login)
{
    return sizeof *login + login->length + login->authentication.question.bytes;
}

/* The login has waited for the client's old connection, and is now over. If it did not take over,
 * that connection must be free to close again. */
static void release_old_connection(struct worker *worker, struct span client_id)
{
    const struct session *session = session_find(worker, client_id);
    struct connection *old = session != NULL ? session->connection : NULL;
    if (old == NULL || !old->has_successor)
        return;
    old->has_successor = false;
    waiting_for_next_turn(old);
}

void login_end(struct connection *connection)
{
    struct login *login = connection->login;
    if (login == NULL)
        return;
    connection->login = NULL;
    authenticate_cancel(&login->authentication);
    if (timer_is_scheduled(&login->takeover_retry))
        event_loop_cancel(connection->worker->loop, &login->takeover_retry);
    if (login->takeover_deadline_ms != 0)
        release_old_connection(connection->worker, login->connect.client_id);
    connection->worker->rules.release(login->access);
    account_free(login);
}

/* For a client that gave no id. It tries ids until it finds one that this loop owns, so that the
 * connection need not move. */
static void assign_client_id(struct worker *worker, struct login *login)
{
    struct broker *broker = worker->broker;
    do {
        (void)snprintf(login->assigned_id, sizeof login->assigned_id, "auto%016" PRIx64,
                       hash_number(broker->started_at, broker_new_id(broker)));
        login->connect.client_id = span_of(login->assigned_id);
    } while (broker_owner_of(broker, login->connect.client_id) != worker ||
             session_find(worker, login->connect.client_id) != NULL);
}

static void authenticated(struct connection *connection, struct fault fault)
{
    struct login *login = connection->login;
    if (fault.rule != NULL) {
        connection_refuse(connection, &login->connect, fault);
        return;
    }
    if (login->connect.client_id.length == 0)
        assign_client_id(connection->worker, login);
    channel_move(connection_channel(connection),
                 broker_owner_of(connection->worker->broker, login->connect.client_id)->loop);
}

static struct fault check_connect(const struct connection *connection,
                                  const struct connect *connect)
{
    const struct settings *settings = connection->worker->broker->settings;
    if (properties_have(&connect->properties, PROPERTY_AUTH_METHOD))
        return (struct fault){REASON_BAD_AUTH_METHOD, "no authentication method is offered"};
    if (connect->client_id.length == 0 && connect->version != MQTT_5 &&
        (connect->version == MQTT_3_1 || !connect->clean_start))
        return (struct fault){REASON_BAD_CLIENT_ID,
                              "an empty client id needs a clean session and version 3.1.1 or 5"};
    if (!connack_fits(connect, &settings->limits))
        return (struct fault){REASON_PACKET_TOO_LARGE,
                              "the client's Maximum Packet Size is smaller than the CONNACK"};
    if (connection->policy->is_internal)
        return no_fault;
    if (authorize_is_internal(connection->worker, connect->client_id))
        return (struct fault){REASON_BAD_CLIENT_ID, "that client id is kept for the broker's use"};
    return no_fault;
}

void login_begin(struct connection *connection, const struct packet *packet, struct fault fault)
{
    const struct connect *connect = &packet->connect;
    struct channel *channel = connection_channel(connection);
    connection->version = (uint8_t)connect->version;
    mqtt_encoder_configure(channel, connect->version, fault.rule ? NULL : &connect->properties);
    if (fault.rule != NULL) {
        connection_close(connection, fault);
        return;
    }
    fault = check_connect(connection, connect);
    if (fault.rule != NULL) {
        connection_refuse(connection, connect, fault);
        return;
    }
    connection_begin_login(connection);
    channel_pause_reading(channel);
    struct login *login = connection->login = login_new(packet);
    connection->login_number = broker_new_id(connection->worker->broker);
    login->access = authorize_retain_rules(connection->worker);
    login->authentication = (struct authentication){
        .connection = connection, .connect = &login->connect, .done = authenticated};
    authenticate_begin(&login->authentication);
}

static struct span name_of(struct span user)
{
    return user.length > 0 ? user : span_of("(anonymous)");
}

static struct fault check_session(const struct connection *connection,
                                  const struct session *session)
{
    const struct login *login = connection->login;
    const struct span user = login->connect.user;
    if (authorize_session(connection->worker, session->user, user) == SESSION_IS_ANOTHERS) {
        connection_log(connection,
                       "user \"%.*s\" cannot have the session of user \"%.*s\"; give this client "
                       "another id, or end that session with --delete-session \"%.*s\"",
                       SPAN_ARGUMENTS(name_of(user)), SPAN_ARGUMENTS(name_of(session->user)),
                       SPAN_ARGUMENTS(session_client_id(session)));
        return (struct fault){REASON_NOT_AUTHORIZED, "that client id's session is another user's"};
    }
    /* Slow answers can come in any order. If the device has given up on this attempt and got in
     * with a later one, then this attempt must not throw that one out. */
    const bool has_waited =
        login->authentication.was_answered_later || login->takeover_deadline_ms != 0;
    if (has_waited && session->connection != NULL &&
        session->connection->login_number > connection->login_number)
        return (struct fault){REASON_SERVER_BUSY, "a later login with this client id got in first"};
    return no_fault;
}

/* A will that the authorize hook denies does not keep its client out: see set_will_if_granted. */
static struct fault check_will(const struct worker *worker, const struct connect *connect)
{
    if (topic_is_delayed(connect->will.topic))
        return (struct fault){REASON_BAD_TOPIC, "a will cannot go to $delayed/: use a will delay"};
    const struct fault fault = authorize_publish(
        worker, (struct identity){connect->client_id, connect->user}, connect->will.topic);
    return authorize_is_denial(fault) ? no_fault : fault;
}

/* These checks come before the take-over, so that a refused client has disturbed nobody. */
static struct fault check_on_owner(const struct connection *connection,
                                   const struct session *existing)
{
    const struct worker *worker = connection->worker;
    const struct login *login = connection->login;
    const struct connect *connect = &login->connect;
    if (worker->stopping)
        return shutting_down;
    /* The rules may have been reloaded since the login began. */
    const char *cause =
        authorize_check_again(worker, login->access, connection->policy, connect->user);
    if (cause != NULL)
        return (struct fault){connect->has_user ? REASON_BAD_CREDENTIALS : REASON_NOT_AUTHORIZED,
                              cause};
    if (existing == NULL && !connection->policy->is_internal && worker_is_out_of_memory(worker))
        return (struct fault){REASON_QUOTA_EXCEEDED, "--max-memory is reached"};
    const struct fault fault = existing != NULL ? check_session(connection, existing) : no_fault;
    return fault.rule == NULL && connect->has_will ? check_will(worker, connect) : fault;
}

/* A new connection replaces an older one with the same client id [MQTT-3.1.4-3]. Both are on this
 * loop. So the old one's last packets and its will are routed, and its clean-up is over, before
 * anybody can see the new one. */
static void take_over(struct connection *old)
{
    reading_drain_for_takeover(old);
    connection_drain_and_close(old, (struct fault){REASON_TAKEN_OVER, "taken over"});
}

static uint32_t expiry_seconds_of(const struct connect *connect)
{
    if (connect->version == MQTT_5)
        return session_expiry_asked(connect->properties.session_expiry);
    return connect->clean_start ? 0 : SESSION_EXPIRES_AS_SET;
}

static struct session *open_session(struct worker *worker, const struct connect *connect,
                                    bool *resumed)
{
    const uint32_t expiry_seconds = expiry_seconds_of(connect);
    struct session *session = session_find(worker, connect->client_id);
    *resumed = session != NULL && !connect->clean_start &&
               authorize_session(worker, session->user, connect->user) == SESSION_IS_OWN;
    if (*resumed) {
        will_cancel(session); /* it came back within the will's delay [MQTT-3.1.3-9] */
        session_set_expiry(session, expiry_seconds);
        session_set_user(session, connect->user);
        return session;
    }
    if (session != NULL)
        session_end(session);
    return session_new(worker, (struct identity){connect->client_id, connect->user},
                       expiry_seconds > 0 ? persist_new_key(worker) : 0, expiry_seconds);
}

/* Many devices have a will that their owner cannot change, so we admit them, as mosquitto does. The
 * will is not kept at all, because one that is found in the store after a crash is
 * sent unchecked. */
static void set_will_if_granted(const struct connection *connection, const struct publish *will)
{
    struct session *session = connection->session;
    const struct fault fault = session_may_publish(session, will->topic);
    if (fault.rule == NULL)
        will_set(session, will);
    else
        connection_log(connection, "its will to \"%.*s\" is withheld: %s",
                       SPAN_ARGUMENTS(will->topic), fault.rule);
}

static void attach(struct connection *connection, const struct login *login)
{
    struct worker *worker = connection->worker;
    bool resumed;
    struct session *session = open_session(worker, &login->connect, &resumed);
    connection->is_bridge = login->connect.is_bridge;
    connack_agree_on_limits(connection, &login->connect);
    connection_attach(connection, session, session->client_id);
    session_attach(session, connection);
    connection_log_login(connection, session->user, resumed);
    /* The will's record may refer to the session's, so it comes second. */
    if (login->connect.has_will)
        set_will_if_granted(connection, &login->connect.will);
    worker_count(worker, COUNT_CONNECTS, 1);
    worker_count(worker, COUNT_CONNECTED, 1);

    const bool needs_disk =
        session->key != 0 || persist_has_tombstone(worker, session_client_id(session));
    connack_send(connection, &login->connect, login->assigned_id[0] != '\0', resumed,
                 commit_barrier(worker, needs_disk));
    reading_restart_keep_alive(connection);
    presence_online(connection);
    connection_resume(connection);
    sys_announce_online(session, connection_channel(connection));
}

static void retry_takeover(struct timer *timer)
{
    login_arrived(CONTAINER_OF(timer, struct login, takeover_retry)->authentication.connection);
}

/* Acts on what the client has sent, whether it is deferred or still unread. It stops at the first
 * message that the hook does not answer at once. */
static void catch_up(struct connection *old)
{
    struct channel *channel = connection_channel(old);
    defer_drain(old);
    reading_update(old);
    if (!waiting_has_question(old) && channel_is_reading(channel)) {
        channel_drain_input(channel);
        defer_drain(old);
    }
}

/* The old connection may have messages that the message hook has yet to answer. A take-over would
 * drop them, so we give them a moment. If this returns true, login_arrived will be called again. */
static bool waits_for_old_connection(struct connection *connection)
{
    struct worker *worker = connection->worker;
    struct login *login = connection->login;
    const struct session *session =
        worker->has_message_hook ? session_find(worker, login->connect.client_id) : NULL;
    if (session == NULL || session->connection == NULL)
        return false;
    struct connection *old = session->connection;
    catch_up(old);
    if (connection->state != CONNECTION_LOGGING_IN || !waiting_has_question(old))
        return false;
    const uint64_t now_ms = clock_monotonic_ms();
    if (login->takeover_deadline_ms == 0)
        login->takeover_deadline_ms = now_ms + TAKEOVER_PATIENCE_MS;
    if (now_ms >= login->takeover_deadline_ms)
        return false;
    old->has_successor = true;
    login->takeover_retry.run = retry_takeover;
    event_loop_schedule(worker->loop, &login->takeover_retry, TAKEOVER_RETRY_MS);
    return true;
}

void login_arrived(struct connection *connection)
{
    if (connection->state != CONNECTION_LOGGING_IN)
        return;
    struct worker *worker = connection->worker;
    const struct connect *connect = &connection->login->connect;
    struct fault fault = check_on_owner(connection, session_find(worker, connect->client_id));
    if (fault.rule == NULL && waits_for_old_connection(connection))
        return;

    /* That call may have read from the old connection, and a read can end it and its session. When
     * memory is short, a read can also close this connection (shedding.h). So we look again. */
    if (connection->state != CONNECTION_LOGGING_IN)
        return;
    const struct session *existing = session_find(worker, connect->client_id);
    struct connection *old = existing != NULL ? existing->connection : NULL;

    /* A take-over may go past the limit for a moment, since it is about to free a slot. */
    const bool is_exempt = old != NULL || connection->policy->is_internal;
    if (fault.rule == NULL && !broker_take_connection_slot(worker->broker, is_exempt))
        fault = (struct fault){REASON_QUOTA_EXCEEDED, "--max-connections is reached"};
    if (fault.rule != NULL) {
        connection_refuse(connection, connect, fault);
        return;
    }
    if (old != NULL)
        take_over(old);
    attach(connection, connection->login);
    login_end(connection);
}
