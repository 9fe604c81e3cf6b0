/* Puts new access rules in force on every loop. The main thread leads, and each loop does
 * its part. */
#include "core/protocol/closing.h"
#include "core/session/member.h"
#include "core/shard/broker.h"

enum {
    BUCKETS_IN_A_SLICE = 1024,
};

/* A review of one loop's clients under the new rules. */
struct review {
    struct worker *worker;
    const void *old_context; /* of the rules that were in force before */
    size_t cursor;           /* in the worker's sessions */
};

static void review_client(struct session *session, void *context)
{
    const struct review *review = context;
    if (session->connection == NULL)
        return;
    const char *cause = authorize_check_again(session->worker, review->old_context,
                                              session->connection->policy, session->user);
    if (cause == NULL)
        members_report_credit(session); /* its groups may have messages that it can read now */
    else
        connection_drain_and_close(session->connection,
                                   (struct fault){REASON_NOT_AUTHORIZED, cause});
}

static void review_some_clients(void *context)
{
    struct review *review = context;
    review->cursor =
        sessions_visit(review->worker, review->cursor, BUCKETS_IN_A_SLICE, review_client, review);
}

/* Every loop gets the new rules before any loop reviews its clients. A shared group and its member
 * may be on different loops, and the two must agree on what the member may read. */
void broker_replace_access(struct broker *broker, struct access_rules rules)
{
    void *old_context = broker->rules.hooks.context;
    broker->rules = rules;
    broker_on_each_worker(broker, authorize_take_rules);
    if (old_context == NULL)
        return;
    for (size_t i = 0; i < broker->worker_count; i++) {
        struct review review = {.worker = &broker->workers[i], .old_context = old_context};
        do
            event_loop_call(review.worker->loop, review_some_clients, &review);
        while (review.cursor != 0);
    }
    rules.release(old_context);
}
