#include "core/routing/retained_expiry.h"

#include "base/account.h"
#include "core/shard/broker.h"
#include "core/shard/clock.h"
#include "core/shard/persist.h"
#include "core/shard/sweep.h"
#include "reactor/memory.h"

struct retained_expiry {
    struct sweep sweep;
    struct retained_search *search; /* it starts again by itself after its last slice */
};

static bool is_watched_by(const struct worker *worker, const struct message *message)
{
    const size_t origin = message_origin(message);
    return worker->index == (origin == MESSAGE_ORIGIN_DISK ? 0 : origin);
}

/* The caller holds the table's lock. The store is told too, so that its files can shrink. */
static void remove_expired(struct broker *broker, const struct message *message)
{
    if (retained_remove(&broker->retained, message))
        persist_remove_retained(broker, message->topic);
}

void retained_expiry_make_room(struct worker *worker)
{
    struct retained_slice slice;
    retained_find_expired(&worker->broker->retained, clock_now_ms(), &slice);
    for (size_t i = 0; i < slice.count; i++) {
        remove_expired(worker->broker, slice.messages[i]);
        message_release(slice.messages[i]);
    }
}

static bool step(struct sweep *sweep, uint64_t now)
{
    struct worker *worker = sweep->worker;
    struct retained *retained = &worker->broker->retained;
    struct retained_slice slice;
    retained_search_next(retained, worker->retained_expiry->search, &slice);
    for (size_t i = 0; i < slice.count; i++) {
        struct message *message = slice.messages[i];
        if (message->expires_at != 0 && now > message->expires_at) {
            lock_acquire(&retained->lock);
            remove_expired(worker->broker, message);
            lock_release(&retained->lock);
        } else if (is_watched_by(worker, message)) {
            sweep_expect(sweep, message->expires_at);
        }
        message_release(message);
    }
    return slice.is_last;
}

void retained_expiry_expect(struct worker *worker, uint64_t expires_at)
{
    if (worker->retained_expiry == NULL) {
        worker->retained_expiry = account_alloc(sizeof *worker->retained_expiry);
        worker->retained_expiry->search = retained_search_begin_all();
        sweep_init(&worker->retained_expiry->sweep, worker, step);
    }
    sweep_expect(&worker->retained_expiry->sweep, expires_at);
}

void retained_expiry_review(struct worker *worker)
{
    if (worker->index == 0 && worker->broker->retained.count > 0)
        retained_expiry_expect(worker, clock_now_ms());
}

void retained_expiry_end(struct worker *worker)
{
    if (worker->retained_expiry == NULL)
        return;
    sweep_cancel(&worker->retained_expiry->sweep);
    retained_search_end(&worker->broker->retained, worker->retained_expiry->search);
    account_free(worker->retained_expiry);
    worker->retained_expiry = NULL;
}
