#include "dashboard/history.h"

#include "base/time_units.h"
#include "include/broker_stats.h"
#include "reactor/clock.h"
#include "reactor/memory.h"

#include <stdio.h>
#include <stdlib.h>

void history_init(struct history *history, const struct broker *broker, struct event_loop *boss,
                  struct event_loop *own)
{
    const size_t count = broker_loop_count(broker) + 2;
    struct watched_loop *loops = reactor_alloc(count * sizeof *loops);
    loops[0] = (struct watched_loop){.loop = boss, .name = "boss"};
    for (size_t i = 1; i <= broker_loop_count(broker); i++) {
        loops[i] = (struct watched_loop){.loop = broker_loop(broker, i - 1), .is_worker = true};
        snprintf(loops[i].name, sizeof loops[i].name, "worker-%zu", i);
    }
    loops[count - 1] = (struct watched_loop){.loop = own, .name = "http"};
    *history = (struct history){.broker = broker, .loop = own, .loops = loops, .loop_count = count};
}

void history_free(struct history *history)
{
    free(history->loops);
}

/* A loop's waiting time includes an estimate for a wait that is still going on. So a later reading
 * can be a little lower than an earlier one, and that counts as no growth. */
static double growth(uint64_t before, uint64_t now)
{
    return now > before ? (double)(now - before) : 0;
}

static void sample_loop(struct watched_loop *watched, double seconds)
{
    const struct event_loop_stats before = watched->stats;
    const struct event_loop_stats now = event_loop_stats(watched->loop);
    const double waiting_ns = growth(before.waiting_ns, now.waiting_ns);
    const double elapsed_ns = seconds * REACTOR_NS_PER_SECOND;
    const double waiting_ratio = waiting_ns < elapsed_ns ? waiting_ns / elapsed_ns : 1;
    const double task_ns = growth(before.task_ns, now.task_ns);
    const double busy_ns = task_ns + growth(before.io_ns, now.io_ns);
    const bool has_moved = now.turns != before.turns || waiting_ns > 0;

    watched->stats = now;
    watched->last_second = (struct loop_second){
        .waiting_ratio = waiting_ratio,
        .task_ratio = busy_ns > 0 ? (1 - waiting_ratio) * task_ns / busy_ns : 0,
        .turns = growth(before.turns, now.turns) / seconds,
        .longest_turn_ns = event_loop_take_peak_turn_ns(watched->loop),
    };
    watched->seconds_in_one_turn = has_moved ? 0 : watched->seconds_in_one_turn + 1;
}

static double rate(const struct broker *broker, enum counter counter, uint64_t *total,
                   double seconds)
{
    const uint64_t before = *total;
    *total = broker_total(broker, counter);
    return growth(before, *total) / seconds;
}

static struct sample take_sample(struct history *history, double seconds)
{
    const struct broker *broker = history->broker;
    struct sample sample = {
        .received_per_second = rate(broker, COUNT_PUBLISHES_RECEIVED, &history->received, seconds),
        .sent_per_second = rate(broker, COUNT_PUBLISHES_SENT, &history->sent, seconds),
        .dropped_per_second = rate(broker, COUNT_DROPPED, &history->dropped, seconds),
    };
    for (size_t i = 0; i < history->loop_count; i++) {
        struct watched_loop *watched = &history->loops[i];
        sample_loop(watched, seconds);
        if (!watched->is_worker)
            continue;
        sample.connections += watched->stats.channels;
        if (watched->last_second.longest_turn_ns > sample.longest_turn_ns)
            sample.longest_turn_ns = watched->last_second.longest_turn_ns;
    }
    history->sampled_at_ms = event_loop_now_ms(history->loop);
    event_loop_schedule(history->loop, &history->timer, MS_PER_SECOND);
    return sample;
}

static void add_sample(struct timer *timer)
{
    struct history *history = CONTAINER_OF(timer, struct history, timer);
    const uint64_t elapsed_ms = event_loop_now_ms(history->loop) - history->sampled_at_ms;
    history->samples[history->sample_count++ % HISTORY_SAMPLES] =
        take_sample(history, (double)elapsed_ms / MS_PER_SECOND);
}

void history_start(struct history *history)
{
    history->timer.run = add_sample;
    /* The first real sample is measured from this one, which is itself thrown away. */
    take_sample(history, 1);
    for (size_t i = 0; i < history->loop_count; i++)
        history->loops[i].last_second = (struct loop_second){.waiting_ratio = 1};
}
