/* Interleaves and repeats runs, and sums them up. See study.h. */
#include "run/study.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

struct study *study_create(const struct machine *machine, size_t repeat)
{
    struct study *study = memory_zeroed(1, sizeof *study);
    study->machine = machine;
    study->repeat = repeat;
    return study;
}

void study_add_scenario(struct study *study, struct scenario scenario)
{
    if (study->scenario_count == MAX_SCENARIOS)
        fatal("one run takes at most %d scenarios", MAX_SCENARIOS);
    scenario.scaled_down |= machine_fit(study->machine, &scenario.load);
    study->scenarios[study->scenario_count++] = scenario;
}

void study_add_contender(struct study *study, struct contender contender)
{
    if (study->contender_count == MAX_CONTENDERS)
        fatal("one run takes at most %d servers", MAX_CONTENDERS);
    study->contenders[study->contender_count++] = contender;
}

bool scenario_suits(const struct scenario *scenario, const struct contender *contender)
{
    bool varies_loops =
        scenario->series == SERIES_ECHO_LOOPS || scenario->series == SERIES_MQTT_LOOPS;
    return contender_speaks(contender, load_protocol(&scenario->load)) &&
           (!varies_loops || contender_has_workers(contender));
}

/* Each round starts with another contender, so none always runs in the wake of the same one. */
static void run_scenario(struct study *study, size_t round, size_t index, const char *progress)
{
    const struct scenario *scenario = &study->scenarios[index];
    for (size_t turn = 0; turn < study->contender_count; turn++) {
        size_t column = (turn + round) % study->contender_count;
        const struct contender *contender = &study->contenders[column];
        struct cell *cell = &study->cells[index][column];
        if (!scenario_suits(scenario, contender) || cell_trouble(cell))
            continue;
        if (isatty(STDERR_FILENO))
            fprintf(stderr, "\r\033[K%s: %s", progress, contender->name);
        cell->runs[cell->run_count++] =
            trial_run(study->machine, contender, scenario, study->profiler);
    }
}

void study_run(struct study *study)
{
    fflush(stdout);
    size_t steps = study->repeat * study->scenario_count;
    for (size_t step = 0; step < steps; step++) {
        size_t index = step % study->scenario_count;
        char progress[96];
        text_set(progress, sizeof progress, "[%zu/%zu] %s", step + 1, steps,
                 study->scenarios[index].name);
        if (!study->quiet && !isatty(STDERR_FILENO))
            fprintf(stderr, "%s\n", progress);
        run_scenario(study, step / study->scenario_count, index, progress);
    }
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
}

size_t study_count_faults(const struct study *study)
{
    size_t faults = 0;
    for (size_t row = 0; row < study->scenario_count; row++) {
        for (size_t column = 0; column < study->contender_count; column++) {
            const struct result *trouble = cell_trouble(&study->cells[row][column]);
            faults += trouble != NULL && trouble->outcome == OUTCOME_FAULT ? 1 : 0;
        }
    }
    return faults;
}

uint64_t study_count_checked(const struct study *study)
{
    uint64_t checked = 0;
    for (size_t row = 0; row < study->scenario_count; row++) {
        for (size_t column = 0; column < study->contender_count; column++) {
            const struct cell *cell = &study->cells[row][column];
            for (size_t run = 0; run < cell->run_count; run++)
                checked += cell->runs[run].checked;
        }
    }
    return checked;
}

const struct result *cell_trouble(const struct cell *cell)
{
    if (cell->run_count == 0 || cell->runs[cell->run_count - 1].outcome == OUTCOME_OK)
        return NULL;
    return &cell->runs[cell->run_count - 1];
}

static int compare_numbers(const void *left, const void *right)
{
    double difference = *(const double *)left - *(const double *)right;
    return (difference > 0) - (difference < 0);
}

struct spread spread_of(double *values, size_t count)
{
    qsort(values, count, sizeof values[0], compare_numbers);
    return (struct spread){(values[(count - 1) / 2] + values[count / 2]) / 2, values[0],
                           values[count - 1]};
}

struct spread cell_spread(const struct cell *cell, enum metric metric)
{
    size_t count = cell->run_count;
    if (count == 0 || cell_trouble(cell) != NULL)
        return (struct spread){NAN, NAN, NAN};
    double values[MAX_REPEAT];
    for (size_t i = 0; i < count; i++)
        values[i] = cell->runs[i].metrics[metric];
    return spread_of(values, count);
}

double cell_median(const struct cell *cell, enum metric metric)
{
    return cell_spread(cell, metric).median;
}

bool cell_generator_limited(const struct cell *cell)
{
    if (cell->run_count == 0 || cell_trouble(cell) != NULL)
        return false;
    double loads[MAX_REPEAT];
    for (size_t i = 0; i < cell->run_count; i++)
        loads[i] = cell->runs[i].generator_load;
    double generator = spread_of(loads, cell->run_count).median;
    double server = cell_median(cell, METRIC_SERVER_BUSY);
    return generator > 0.9 || (generator > 0.6 && generator > server);
}

bool cell_generator_late(const struct cell *cell)
{
    double lag = cell_median(cell, METRIC_LAG);
    return lag > (double)MILLISECOND / 4 && lag > cell_median(cell, METRIC_P99) / 2;
}
