#include "core/access_reload.h"

#include "access/access.h"
#include "core/client/connection.h"
#include "core/session/member.h"
#include "reactor/log.h"

enum {
    BUCKETS_IN_A_SLICE = 1024,
};

struct new_rules {
    struct worker *worker; /* whose turn it is */
    struct access *access;
    struct access *old; /* NULL at the start */
    size_t cursor;      /* in the worker's sessions */
};

static void take_rules(void *context)
{
    struct worker *worker = context;
    worker->access = worker->broker->access;
}

static void review_client(struct session *session, void *context)
{
    const struct new_rules *rules = context;
    if (session->connection == NULL)
        return;
    if (access_login_stands(rules->old, rules->access, session->user))
        members_report_room(session);
    else
        connection_end(
            session->connection,
            (struct fault){REASON_NOT_AUTHORIZED, "the user's password was changed or removed"});
}

static void review_some_clients(void *context)
{
    struct new_rules *rules = context;
    rules->cursor =
        sessions_visit(rules->worker, rules->cursor, BUCKETS_IN_A_SLICE, review_client, rules);
}

/* Every loop has the new rules before any acts on them, since a group and its member may differ in
 * their loops. */
int rules_load(struct broker *broker)
{
    struct new_rules rules = {.old = broker->access};
    const int result =
        access_load(&rules.access, broker->settings->password_file, broker->settings->acl_file);
    if (result < 0)
        return result;
    broker->access = rules.access;
    broker_on_each_worker(broker, take_rules);
    if (rules.old == NULL)
        return 0;
    for (size_t i = 0; i < broker->worker_count; i++) {
        rules.worker = &broker->workers[i];
        do
            event_loop_call(rules.worker->loop, review_some_clients, &rules);
        while (rules.cursor != 0);
    }
    access_release(rules.old);
    return 0;
}

void rules_reload(struct broker *broker)
{
    if (rules_load(broker) < 0)
        reactor_log("reload failed: the old access rules stay in force");
    else
        reactor_log("reloaded the access rules");
}
