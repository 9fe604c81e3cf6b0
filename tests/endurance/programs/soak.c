/* soak SECONDS SEED LIMIT_MIB [LOAD]: runs the broker through rounds of random loads and
 * disturbances, and exits 0 if it keeps its promises. With LOAD, there are two rounds of that load
 * alone, and the second ends in a crash. tests/README.md says what is checked.
 *
 * The seed fixes each round's plan. How its processes interleave is up to the kernel. */
#include "harness/child.h"
#include "soak/broker.h"
#include "soak/loads.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

static const struct load loads[] = {
    {"expiring-queues", load_expiring_queues, true},
    {"expiring-retained", load_expiring_retained, true},
    {"retained-to-many", load_retained_to_many, false},
    {"fan-out", load_fan_out, true},
    {"delayed-fan-out", load_delayed_fan_out, true},
    {"backlogs", load_backlogs, true},
    {"scattered", load_scattered, true},
    {"long-subscribe", load_long_subscribe, true},
    {"wills", load_wills, true},
    {"bridged", load_bridged, true},
    {"logins", load_logins, false},
    {"half-connects", load_half_connects, false},
    {"half-publishes", load_half_publishes, false},
    {"aliases", load_aliases, false},
    {"deaf-subscribers", load_deaf_subscribers, true},
    {"unread-replies", load_unread_replies, false},
};

enum {
    LOADS = sizeof loads / sizeof loads[0],
    MOST_LOADS = 3,
    MOST_DISTURBANCES = 2,
    LONGEST_GAP_MS = 2000,
};

/* One forked process. */
struct actor {
    const char *name, *log_path;
    void (*run)(struct random *random);
    struct random random;
    pid_t pid;           /* 0 once it has ended */
    bool survives_kills; /* the others cannot help failing when the broker goes away */
    unsigned restarts;   /* the world's, when it started */
};

enum {
    MODEL,
    BYSTANDER,
    VISITORS,
    FIRST_LOAD,
    ACTORS = FIRST_LOAD + MOST_LOADS
};

struct world *world;
static struct actor actors[ACTORS];

static void fork_actor(struct actor *actor)
{
    actor->restarts = world->restarts;
    actor->pid = (pid_t)harness_must(fork(), "fork");
    if (actor->pid != 0)
        return;
    (void)process_describe_all(); /* which forgets them: they are not this process's children */
    harness_must(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
    harness_must(dup2(open(actor->log_path, O_WRONLY | O_TRUNC), STDERR_FILENO), "dup2");
    actor->run(&actor->random);
    _exit(EXIT_SUCCESS);
}

static void start_actor(size_t place, const char *name, void (*run)(struct random *random),
                        struct random *random)
{
    struct actor *actor = &actors[place];
    *actor = (struct actor){.name = name,
                            .log_path = actor->log_path ? actor->log_path : scratch_file(""),
                            .run = run,
                            .random = {random_next(random)},
                            .survives_kills = place < VISITORS};
    fork_actor(actor);
}

/* Fails if any actor has, and starts a load again if a restart has cut it short. Returns whether an
 * actor from `first` on is still running. */
static bool check_actors(size_t first)
{
    bool any_runs = false;
    for (size_t i = 0; i < ACTORS; i++) {
        struct actor *actor = &actors[i];
        if (actor->pid != 0 && child_has_ended(actor->pid)) {
            const bool is_excused = !actor->survives_kills && actor->restarts != world->restarts;
            if (child_reap(actor->pid) != 0 && !is_excused)
                harness_fail("%s: %s", actor->name, scratch_read_file(actor->log_path));
            actor->pid = 0;
            if (is_excused && !world->is_calm)
                fork_actor(actor);
        }
        any_runs |= i >= first && actor->pid != 0;
    }
    return any_runs;
}

static void await_actors(size_t first)
{
    while (check_actors(first))
        broker_watch(20);
}

static void begin_round(struct random *random, const struct load **chosen, size_t count)
{
    printf("round %u:", ++world->round);
    world->ready = 0;
    world->is_calm = false;
    world->longest_wait_ms = 0;
    world->may_fill_memory = false;
    for (size_t i = 0; i < count; i++) {
        world->may_fill_memory |= chosen[i]->may_fill_memory;
        printf(" %s", chosen[i]->name);
    }
    printf("\n");
    start_actor(MODEL, "the model", model_run, random);
    start_actor(BYSTANDER, "the bystander", bystander_run, random);
    while (world->ready < VISITORS && check_actors(MODEL))
        broker_watch(10);
    start_actor(VISITORS, "a visitor", load_visitors, random);
    for (size_t i = 0; i < count; i++)
        start_actor(FIRST_LOAD + i, chosen[i]->name, chosen[i]->run, random);
}

/* A crash at this point finds all that the loads have left behind. */
static void end_round(struct random *random, bool crashes)
{
    await_actors(FIRST_LOAD);
    if (crashes) {
        printf("  kill\n");
        broker_crash(random);
    }
    world->is_calm = true;
    await_actors(MODEL);
    broker_await_recovery();
    printf("  the bystander waited at most %jd ms\n", (intmax_t)world->longest_wait_ms);
    if (!stage_is_sanitized())
        printf("  the broker had at most %zu MiB\n", broker_take_peak() / MIB);
}

static void run_mixed_round(struct random *random)
{
    const struct load *chosen[MOST_LOADS];
    const size_t count = random_between(random, 1, MOST_LOADS);
    for (size_t i = 0; i < count; i++)
        chosen[i] = &loads[random_below(random, LOADS)];
    begin_round(random, chosen, count);
    for (size_t left = random_between(random, 0, MOST_DISTURBANCES); left > 0; left--) {
        broker_watch((int)random_below(random, LONGEST_GAP_MS));
        check_actors(MODEL);
        printf("  %s\n", broker_disturb(random));
    }
    end_round(random, random_below(random, 4) == 0);
}

static void run_alone(struct random *random, const char *name)
{
    const char *names = "";
    for (const struct load *load = loads; load < loads + LOADS; load++) {
        names = scratch_printf("%s %s", names, load->name);
        if (strcmp(load->name, name) == 0) {
            begin_round(random, &load, 1);
            end_round(random, false);
            begin_round(random, &load, 1);
            end_round(random, true);
            return;
        }
    }
    harness_fail("there is no load \"%s\". The loads are:%s", name, names);
}

int main(int argc, char **argv)
{
    if (argc != 4 && argc != 5)
        harness_fail("usage: soak SECONDS SEED LIMIT_MIB [LOAD]");
    setlinebuf(stdout); /* or a failure would be printed before the round that it belongs to */
    const int64_t end = deadline_now_ms() + strtoll(argv[1], NULL, 10) * 1000;
    struct random random = {strtoull(argv[2], NULL, 10)};
    world = mmap(NULL, sizeof *world, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    harness_must(world == MAP_FAILED ? -1 : 0, "mmap");
    world->limit = strtoul(argv[3], NULL, 10) * MIB;

    broker_begin(&random);
    if (argc == 5)
        run_alone(&random, argv[4]);
    while (argc == 4 && deadline_now_ms() < end)
        run_mixed_round(&random);
    broker_end();
    printf("soak: %u rounds, %u restarts, %u pauses, %zu deliveries checked\n", world->round,
           world->restarts / 2, world->pauses / 2, (size_t)world->delivered);
    return EXIT_SUCCESS;
}
