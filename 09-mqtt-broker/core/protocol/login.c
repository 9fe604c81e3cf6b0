#include "core/protocol/login.h"

#include "base/account.h"
#include "base/hash.h"
#include "base/wall_clock.h"
#include "codec/decode.h"
#include "codec/topic.h"
#include "core/client/mqtt_encoder.h"
#include "core/protocol/connack.h"
#include "core/session/will.h"
#include "core/shard/authorize.h"
#include "core/shard/broker.h"
#include "reactor/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

/* A copy of the CONNECT. The pool's job owns it during the check, and then the connection. */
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
        access_release(login->access);
    account_free(login);
}

/* Chosen so that its home is the loop that the connection is on already. */
static void assign_client_id(struct worker *worker, struct login *login)
{
    struct broker *broker = worker->broker;
    do {
        (void)snprintf(login->assigned_id, sizeof login->assigned_id, "auto%016" PRIx64,
                       hash_number(broker->started_at, broker_new_id(broker)));
        login->connect.client_id = span_of(login->assigned_id);
    } while (broker_home(broker, login->connect.client_id) != worker ||
             session_find(worker, login->connect.client_id) != NULL);
}

static void move_home(struct connection *connection, struct login *login)
{
    if (login->connect.client_id.length == 0)
        assign_client_id(connection->worker, login);
    connection->login = login;
    channel_move(connection_channel(connection),
                 broker_home(connection->worker->broker, login->connect.client_id)->loop);
}

/* On a pool thread. A client that has waited too long has probably gone, and is in line again:
 * hashing for it would keep the line that long for ever. */
static void check_password(struct business_job *job)
{
    struct login *login = CONTAINER_OF(job, struct login, job);
    if (login->broker->stopping)
        login->verdict = shutting_down;
    else if (wall_clock_ms() > login->gives_up_at)
        login->verdict = (struct fault){REASON_SERVER_BUSY,
                                        "its password was not checked within --connect-timeout"};
    else if (!access_password_matches(login->access, login->connect.user, login->connect.password))
        login->verdict = (struct fault){REASON_BAD_CREDENTIALS, "wrong user name or password"};
}

static void password_checked(struct business_job *job, struct channel *channel)
{
    struct login *login = CONTAINER_OF(job, struct login, job);
    struct connection *connection = connection_of(channel);
    if (connection != NULL && login->verdict.rule == NULL) {
        move_home(connection, login);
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
    login->gives_up_at = wall_clock_ms() + worker->limits->connect_seconds * MS_PER_SECOND;
    login->access = worker->access;
    access_retain(login->access);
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
    if (connection->is_trusted)
        return no_fault;
    if (permit_is_trusted(connect->client_id))
        return (struct fault){REASON_BAD_CLIENT_ID, "that client id is the bridge's"};
    if (settings->password_file != NULL && !connect->has_user && !settings->allow_anonymous)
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
    connection->state = CONNECTION_LOGGING_IN;
    channel_pause_reading(channel);
    if (connect->has_user && connection->worker->broker->password_pool != NULL)
        submit_password(connection, login_new(packet));
    else
        move_home(connection, login_new(packet));
}

/* All that could refuse the client is asked before anything is taken from the old connection. */
static struct fault check_at_home(const struct connection *connection,
                                  const struct session *existing)
{
    const struct worker *worker = connection->worker;
    const struct login *login = connection->login;
    const struct connect *connect = &login->connect;
    const bool users_matter = worker->checks_topics || worker->broker->settings->password_file;
    if (worker->stopping)
        return shutting_down;
    if (login->access != NULL && !access_login_stands(login->access, worker->access, connect->user))
        return (struct fault){REASON_BAD_CREDENTIALS, "the password changed while it was checked"};
    if (existing != NULL && users_matter && !span_equals(existing->user, connect->user))
        return (struct fault){REASON_NOT_AUTHORIZED, "that client id's session is another user's"};
    /* It may be the bridge's queue that has taken the memory, and only the bridge can drain it. */
    if (existing == NULL && !connection->is_trusted && worker_is_out_of_memory(worker))
        return (struct fault){REASON_QUOTA_EXCEEDED, "--max-memory is reached"};
    if (!connect->has_will)
        return no_fault;
    if (topic_is_delayed(connect->will.topic))
        return (struct fault){REASON_BAD_TOPIC, "a will cannot go to $delayed/: use a will delay"};
    return permit_write(worker, (struct identity){connect->client_id, connect->user},
                        connect->will.topic);
}

/* Takes a place among --max-connections. A take-over may borrow one, since it frees one. */
static struct fault take_place(struct broker *broker, bool takes_over)
{
    if (++broker->connected <= broker->settings->limits.connections || takes_over)
        return no_fault;
    broker->connected--;
    return (struct fault){REASON_QUOTA_EXCEEDED, "--max-connections is reached"};
}

/* Both connections are on this loop, so the old one's last packets and its will are routed, and its
 * clean-up is over, before the new one exists for anybody [MQTT-3.1.4-3]. */
static void take_over(struct connection *old)
{
    old->is_heard_out = true;
    channel_drain_input(connection_channel(old));
    connection_end(old, (struct fault){REASON_TAKEN_OVER, "taken over"});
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
        session->expiry_seconds = expiry_seconds;
        account_replace_span(&session->user, connect->user);
        return session;
    }
    if (session != NULL)
        session_end(session);
    const bool is_stored = worker->store != NULL && expiry_seconds > 0;
    return session_new(worker, (struct identity){connect->client_id, connect->user},
                       is_stored ? broker_new_id(worker->broker) : 0, expiry_seconds);
}

static void attach(struct connection *connection, const struct login *login)
{
    struct worker *worker = connection->worker;
    bool resumed;
    struct session *session = open_session(worker, &login->connect, &resumed);
    connack_agree_on_limits(connection, &login->connect);
    connection->state = CONNECTION_ATTACHED;
    connection->session = session;
    session_attach(session, connection);
    if (login->connect.has_will) /* second, so that the log has its session first */
        will_set(session, &login->connect.will);
    worker_count(worker, COUNT_CONNECTS, 1);
    worker_count(worker, COUNT_CONNECTED, 1);

    const bool needs_disk =
        session->key != 0 || endings_are_pending(worker, session_client_id(session));
    connack_send(connection, &login->connect, login->assigned_id[0] != '\0', resumed,
                 commit_barrier(worker, needs_disk));
    connection_restart_keep_alive(connection);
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

    struct fault fault = check_at_home(connection, existing);
    if (fault.rule == NULL)
        fault = take_place(worker->broker, old != NULL || connection->is_trusted);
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
