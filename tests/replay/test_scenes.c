/* Each stage's scene shows what its lesson says that it shows, on a busy machine too. */
#include "harness/harness.h"
#include "replay/scenes.h"

#include <criterion/criterion.h>
#include <string.h>

static struct replay_run play(const struct scene *scene, int stage)
{
    struct director *director = director_start(stage_server_path(stage), scene_flags(scene, stage));
    scene->play(director);
    struct replay_run run = director_run(director, "");
    director_stop(director);
    return run;
}

static size_t count_acts(const struct replay_run *run, enum act_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < run->act_count; i++)
        count += run->acts[i].kind == kind;
    return count;
}

/* The first call of this kind whose bytes begin so. */
static const struct call *find(const struct replay_run *run, enum call_action action,
                               const char *start)
{
    for (size_t i = 0; i < run->recording->count; i++) {
        const struct call *call = &run->recording->calls[i];
        if (call->action == action && call->result > 0 && call->connection &&
            memcmp(call->data, start, strlen(start)) == 0)
            return call;
    }
    harness_fail("no call has \"%s\"", start);
}

static const struct call *find_last_read(const struct replay_run *run, uint64_t total)
{
    const struct call *call = find(run, CALL_READ, "x");
    while (call->action != CALL_READ || call->total_read != total)
        cr_assert_lt(++call, run->recording->calls + run->recording->count);
    return call;
}

static size_t count_between(const struct call *first, const struct call *last,
                            enum call_action action)
{
    size_t count = 0;
    for (const struct call *call = first; call < last; call++)
        count += call->action == action;
    return count;
}

Test(scenes, the_silent_client_holds_up_stage_01_and_not_stage_02)
{
    struct replay_run blocking = play(scene_of_stage(1), 1);
    struct replay_run selecting = play(scene_of_stage(1), 2);
    cr_assert_eq(count_acts(&blocking, ACT_GIVE_UP), 1);
    cr_assert_eq(count_acts(&blocking, ACT_RECEIVE), 1);
    cr_assert_eq(count_acts(&selecting, ACT_GIVE_UP), 0);
    cr_assert_eq(count_acts(&selecting, ACT_RECEIVE), 1);
}

Test(scenes, select_and_poll_are_handed_the_idle_clients_on_every_turn)
{
    for (int stage = 2; stage <= 3; stage++) {
        struct replay_run run = play(scene_of_stage(stage), stage);
        size_t turns = 0;
        for (const struct call *call = find(&run, CALL_READ, "one");
             call < find(&run, CALL_READ, "three"); call++)
            turns += call_is_wait(call) && call->watch_total == 5;
        cr_assert_eq(turns, 2);
    }
}

Test(scenes, level_triggering_waits_between_reads_more_often_than_edge_triggering)
{
    struct replay_run level = play(scene_of_stage(4), 4);
    struct replay_run edge = play(scene_of_stage(5), 5);
    const struct call *first = find(&level, CALL_READ, "x"), *last = find_last_read(&level, 40000);
    cr_assert_geq(count_between(first, last, CALL_READ), 2);
    cr_assert_eq(count_between(first, last, CALL_EPOLL_WAIT),
                 count_between(first, last, CALL_READ));
    first = find(&edge, CALL_READ, "x");
    cr_assert_eq(first[2].action, CALL_READ, "a write, and then another read with no wait");
}

Test(scenes, a_budget_lets_the_quiet_client_in_before_the_flood_ends)
{
    struct replay_run draining = play(scene_of_stage(6), 5);
    struct replay_run fair = play(scene_of_stage(6), 6);
    cr_assert_gt(count_between(find(&draining, CALL_READ, "x"), find(&draining, CALL_READ, "hello"),
                               CALL_READ),
                 4);
    cr_assert_eq(
        count_between(find(&fair, CALL_READ, "x"), find(&fair, CALL_READ, "hello"), CALL_READ), 4);
}

Test(scenes, a_pool_answers_the_quick_request_during_the_slow_one)
{
    struct replay_run single = play(scene_of_stage(7), 6);
    struct replay_run pooled = play(scene_of_stage(7), 7);
    cr_assert_lt(find(&single, CALL_WRITE, "slow"), find(&single, CALL_WRITE, "quick"));
    cr_assert_geq(count_between(find(&pooled, CALL_WRITE, "quick"),
                                find(&pooled, CALL_WRITE, "slow"), CALL_SLEEP),
                  1, "the slow work was still going on");
    cr_assert_eq(count_acts(&single, ACT_GIVE_UP) + count_acts(&pooled, ACT_GIVE_UP), 0);
}

Test(scenes, the_boss_hands_each_client_to_another_worker)
{
    struct replay_run run = play(scene_of_stage(8), 8);
    cr_assert_str_eq(find(&run, CALL_ACCEPT, "")->thread_name, "boss");
    cr_assert_str_eq(find(&run, CALL_READ, "one")->thread_name, "worker-1");
    cr_assert_str_eq(find(&run, CALL_READ, "two")->thread_name, "worker-2");
}

Test(scenes, a_sync_stands_between_the_publish_and_its_puback)
{
    struct replay_run run = play(scene_of_stage(9), 9);
    const struct call *publish = find(&run, CALL_READ, "\x32");
    cr_assert_geq(count_between(publish, find(&run, CALL_WRITE, "\x40"), CALL_SYNC), 1);
    cr_assert_gt(find(&run, CALL_READ, "\x40"), publish, "the lamp acknowledges it too");
}

Test(scenes, a_server_that_dies_is_part_of_the_story)
{
    struct director *director = director_start(stage_server_path(4), NULL);
    struct actor *client = director_connect(director, "A");
    process_kill(director->recorder->process);
    director_send(director, client, "hello", 5);
    cr_assert_not(director_await(director, client, 5));
    scene_find("flood")->play(director);
    struct replay_run run = director_run(director, "");
    cr_assert_eq(count_acts(&run, ACT_END), 1);
    cr_assert_eq(count_acts(&run, ACT_LOSE), 1);
}
