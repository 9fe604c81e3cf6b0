#include "core/protocol/login.h"

#include "base/account.h"
#include "base/hash.h"
#include "codec/decode.h"
#include "codec/topic.h"
#include "core/client/mqtt_encoder.h"
#include "core/client/reading.h"
#include "core/protocol/closing.h"
#include "core/protocol/connack.h"
#include "core/routing/sys_events.h"
#include "core/session/session_lifecycle.h"
#include "core/session/will.h"
#include "core/shard/broker.h"
#include "core/shard/clock.h"
#include "reactor/business_pool.h"
#include "reactor/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* A copy of the CONNECT, since the login takes several turns. While the password is being checked
 * it belongs to the pool's job. After that it belongs to the connection. */
struct login {
    struct business_job job;
    const struct broker *broker;
    struct access *access; /* to check the password against; NULL if there is none to check */
    uint64_t gives_up_at;  /* wall clock */
    struct fault verdict;
    struct connect connect;
    char assigned_id[ASSIGNED_ID_SIZE];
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
    return login;
}

void login_free(struct login *login)
{
    if (login != NULL && login->access != NULL)
        login->broker->access_hooks->release(login->access);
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

static void move_to_owner(struct connection *connection, struct login *login)
{
    if (login->connect.client_id.length == 0)
        assign_client_id(connection->worker, login);
    connection->login = login;
    channel_move(connection_channel(connection),
                 broker_owner_of(connection->worker->broker, login->connect.client_id)->loop);
}

/* On a pool thread. A client that has waited too long has probably given up and connected again. If
 * we hashed for it all the same, the line would never get any shorter. */
static void check_password(struct business_job *job)
{
    struct login *login = CONTAINER_OF(job, struct login, job);
    if (login->broker->stopping)
        login->verdict = shutting_down;
    else if (clock_now_ms() > login->gives_up_at)
        login->verdict = (struct fault){REASON_SERVER_BUSY,
                                        "its password was not checked within --connect-timeout"};
    else if (!login->broker->access_hooks->password_matches(login->access, login->connect.user,
                                                            login->connect.password))
        login->verdict = (struct fault){REASON_BAD_CREDENTIALS, "wrong user name or password"};
}

static void password_checked(struct business_job *job, struct channel *channel)
{
    struct login *login = CONTAINER_OF(job, struct login, job);
    struct connection *connection = connection_of(channel);
    if (connection != NULL && login->verdict.rule == NULL) {
        move_to_owner(connection, login);
        return;
    }
    if (connection != NULL)
        connection_close(connection, login->verdict);
    login_free(login);
}

static void submit_password(struct connection *connection, struct login *login)
{
    struct worker *worker = connection->worker;
    login->job = (struct business_job){.work = check_password, .done = password_checked};
    login->broker = worker->broker;
    login->gives_up_at = clock_now_ms() + worker->limits->connect_seconds * MS_PER_SECOND;
    login->access = worker->access;
    worker->broker->access_hooks->retain(login->access);
    const int result = business_pool_submit(worker->broker->password_pool,
                                            connection_channel(connection), &login->job);
    if (result == 0)
        return;
    login_free(login);
    connection_close(connection,
                     result == -ESHUTDOWN
                         ? shutting_down
                         : (struct fault){REASON_SERVER_BUSY, "too many logins are waiting"});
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
    if (settings->password_file != NULL && !connect->has_user &&
        !connection->policy->allows_anonymous)
        return (struct fault){REASON_NOT_AUTHORIZED, "anonymous clients need --allow-anonymous"};
    return no_fault;
}

void login_begin(struct connection *connection, const struct packet *packet, struct fault fault)
{
    const struct connect *connect = &packet->connect;
    struct channel *channel = connection_channel(connection);
    connection->version = (uint8_t)connect->version;
    mqtt_encoder_configure(channel, connect->version, fault.rule ? NULL : &connect->properties);
    if (fault.rule == NULL)
        fault = check_connect(connection, connect);
    if (fault.rule != NULL) {
        connection_close(connection, fault);
        return;
    }
    connection_begin_login(connection);
    channel_pause_reading(channel);
    if (connect->has_user && connection->worker->broker->password_pool != NULL)
        submit_password(connection, login_new(packet));
    else
        move_to_owner(connection, login_new(packet));
}

/* These checks come before the take-over, so that a client which is refused has disturbed nobody.
 */
static struct fault check_on_owner(const struct connection *connection,
                                   const struct session *existing)
{
    const struct worker *worker = connection->worker;
    const struct login *login = connection->login;
    const struct connect *connect = &login->connect;
    const bool users_matter = worker->checks_topics || worker->broker->settings->password_file;
    if (worker->stopping)
        return shutting_down;
    if (login->access != NULL &&
        !worker->broker->access_hooks->login_stands(login->access, worker->access, connect->user))
        return (struct fault){REASON_BAD_CREDENTIALS, "the password changed while it was checked"};
    if (existing != NULL && users_matter && !span_equals(existing->user, connect->user))
        return (struct fault){REASON_NOT_AUTHORIZED, "that client id's session is another user's"};
    if (existing == NULL && !connection->policy->is_internal && worker_is_out_of_memory(worker))
        return (struct fault){REASON_QUOTA_EXCEEDED, "--max-memory is reached"};
    if (!connect->has_will)
        return no_fault;
    if (topic_is_delayed(connect->will.topic))
        return (struct fault){REASON_BAD_TOPIC, "a will cannot go to $delayed/: use a will delay"};
    return authorize_publish(worker, (struct identity){connect->client_id, connect->user},
                             connect->will.topic);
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
        return connect->properties.session_expiry;
    return connect->clean_start ? 0 : SESSION_NEVER_EXPIRES;
}

static struct session *open_session(struct worker *worker, const struct connect *connect,
                                    bool *resumed)
{
    const uint32_t expiry_seconds = expiry_seconds_of(connect);
    struct session *session = session_find(worker, connect->client_id);
    *resumed = session != NULL && !connect->clean_start;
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

static void attach(struct connection *connection, const struct login *login)
{
    struct worker *worker = connection->worker;
    bool resumed;
    struct session *session = open_session(worker, &login->connect, &resumed);
    connack_agree_on_limits(connection, &login->connect);
    connection_attach(connection, session, session->client_id);
    session_attach(session, connection);
    /* The will's record may refer to the session's, so it comes second. */
    if (login->connect.has_will)
        will_set(session, &login->connect.will);
    worker_count(worker, COUNT_CONNECTS, 1);
    worker_count(worker, COUNT_CONNECTED, 1);

    const bool needs_disk =
        session->key != 0 || persist_has_tombstone(worker, session_client_id(session));
    connack_send(connection, &login->connect, login->assigned_id[0] != '\0', resumed,
                 commit_barrier(worker, needs_disk));
    reading_restart_keep_alive(connection);
    connection_resume(connection);
    sys_announce_online(session, connection_channel(connection));
}

void login_arrived(struct connection *connection)
{
    if (connection->state != CONNECTION_LOGGING_IN)
        return;
    struct worker *worker = connection->worker;
    const struct connect *connect = &connection->login->connect;
    const struct session *existing = session_find(worker, connect->client_id);
    struct connection *old = existing != NULL ? existing->connection : NULL;

    struct fault fault = check_on_owner(connection, existing);
    /* A take-over may go past the limit for a moment, since it is about to free a slot. */
    const bool is_exempt = old != NULL || connection->policy->is_internal;
    if (fault.rule == NULL && !broker_take_connection_slot(worker->broker, is_exempt))
        fault = (struct fault){REASON_QUOTA_EXCEEDED, "--max-connections is reached"};
    if (fault.rule != NULL) {
        connection_close(connection, fault);
        return;
    }
    if (old != NULL)
        take_over(old);
    attach(connection, connection->login);
    login_free(connection->login);
    connection->login = NULL;
}
