#include "core/protocol/authenticate.h"

#include "base/time_units.h"
#include "core/shard/authorize.h"
#include "core/shard/broker.h"
#include "core/shard/hook_jobs.h"
#include "core/shard/hooks.h"
#include "reactor/memory.h"

enum {
    HANG_UP_CHECK_MS = 1000,
};

static struct fault fault_for(const struct authentication *authentication,
                              enum ninemq_verdict verdict)
{
    if (verdict == NINEMQ_ACCEPT)
        return no_fault;
    if (authentication->connection->worker->broker->stopping)
        return (struct fault){REASON_SHUTTING_DOWN, "shutdown"};
    if (verdict == NINEMQ_LATER)
        return (struct fault){REASON_SERVER_BUSY,
                              "its login was not checked within --connect-timeout"};
    if (verdict == NINEMQ_UNAVAILABLE)
        return (struct fault){REASON_SERVER_BUSY,
                              "its login cannot be checked now, or too many logins are waiting"};
    if (authentication->connect->has_user)
        return (struct fault){REASON_BAD_CREDENTIALS, "wrong user name or password"};
    if (authentication->connection->worker->broker->hooks.authenticate != NULL)
        return (struct fault){REASON_NOT_AUTHORIZED, "it gave no user name, and was refused"};
    return (struct fault){REASON_NOT_AUTHORIZED, "anonymous clients need --allow-anonymous"};
}

void authenticate_cancel(struct authentication *authentication)
{
    question_abandon(&authentication->question);
    if (timer_is_scheduled(&authentication->hang_up_check))
        event_loop_cancel(authentication->connection->worker->loop, &authentication->hang_up_check);
}

static void finish(struct authentication *authentication, struct fault fault)
{
    authenticate_cancel(authentication);
    if (authentication->connection->state == CONNECTION_LOGGING_IN)
        authentication->done(authentication->connection, fault);
}

static void answered(struct question *question, enum ninemq_verdict verdict)
{
    struct authentication *authentication = CONTAINER_OF(question, struct authentication, question);
    authentication->was_answered_later = true;
    finish(authentication, fault_for(authentication, verdict));
}

/* Reading is paused, so no event tells us that a waiting client has given up. We look now and then,
 * to spare the pool that work. We do not look at once, because a sensor may send CONNECT and
 * PUBLISH and hang up without waiting, and its message should get through if the pool has time for
 * it. */
static void check_for_hang_up(struct timer *timer)
{
    struct authentication *authentication =
        CONTAINER_OF(timer, struct authentication, hang_up_check);
    struct worker *worker = authentication->connection->worker;
    if (!channel_peer_has_hung_up(connection_channel(authentication->connection)))
        event_loop_schedule(worker->loop, timer, HANG_UP_CHECK_MS);
    else if (hook_job_withdraw(worker, authentication->question.number))
        finish(authentication, (struct fault){REASON_SERVER_BUSY,
                                              "it hung up while its login was waiting in line"});
}

static enum ninemq_verdict ask(const struct authentication *authentication,
                               const struct ninemq_hooks *hooks, struct ninemq_ticket ticket)
{
    const struct connection *connection = authentication->connection;
    const struct connect *connect = authentication->connect;
    const struct worker *worker = connection->worker;
    char address[CHANNEL_ADDRESS_SIZE];
    const struct ninemq_login login = {
        .ticket = ticket,
        .client = hooks_client(worker, (struct identity){connect->client_id, connect->user},
                               connection_channel(connection), connection->policy, address),
        .password = hooks_string(worker, HOOK_TOPIC_OR_PASSWORD, connect->password),
        .password_length = connect->password.length,
        .has_user = connect->has_user,
        .anonymous_allowed = authorize_allows_anonymous(worker, connection->policy),
    };
    return hooks->authenticate(hooks->context, &login);
}

void authenticate_begin(struct authentication *authentication)
{
    struct worker *worker = authentication->connection->worker;
    const struct ninemq_hooks *hooks = authorize_login_hooks(worker);
    if (hooks->authenticate == NULL || authentication->connection->policy->is_internal) {
        finish(authentication, no_fault);
        return;
    }
    const struct ninemq_ticket ticket = question_new_ticket(worker);
    const enum ninemq_verdict verdict = ask(authentication, hooks, ticket);
    if (verdict != NINEMQ_LATER) {
        finish(authentication, fault_for(authentication, verdict));
        return;
    }
    authentication->question.answered = answered;
    question_await(worker, &authentication->question, ticket,
                   worker->limits->connect_seconds * MS_PER_SECOND);
    authentication->hang_up_check.run = check_for_hang_up;
    event_loop_schedule(worker->loop, &authentication->hang_up_check, HANG_UP_CHECK_MS);
}
