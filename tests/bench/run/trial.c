/* One run of one load against one server. See trial.h. */
#include "run/trial.h"

#include "run/usage.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/select.h>

/* Below this many connections, a server's fixed costs would swamp the cost of each. */
enum {
    FEWEST_TO_WEIGH = 100
};

bool trial_is_well(const struct trial *trial)
{
    return trial->result.problem.text[0] == '\0';
}

static bool declare_unable(struct trial *trial, const char *reason)
{
    trial->result.outcome = OUTCOME_UNABLE;
    text_set(trial->result.problem.text, sizeof trial->result.problem.text, "%s", reason);
    return false;
}

/* After a client was turned away. Stage 02's wall and stage 01's appetite for threads are their
 * lessons and not faults, provided that the load is large enough and the log owns up. */
static void check_for_wall(struct trial *trial)
{
    int stage = trial->server.contender->stage;
    size_t sockets = load_sockets(&trial->venue.load);
    if (stage != 1 && stage != 2)
        return;
    char line[200];
    FILE *log = process_open_log(&trial->server.process);
    while (fgets(line, sizeof line, log) != NULL) {
        if (sockets > FD_SETSIZE - 16 && strstr(line, "FD_SETSIZE") != NULL)
            declare_unable(trial, "descriptor 1024");
        if (strstr(line, "cannot start a thread") != NULL)
            declare_unable(trial, "the limit on threads");
    }
    fclose(log);
}

static void connect_everyone(struct trial *trial)
{
    const struct load *load = &trial->venue.load;
    struct problem *problem = &trial->result.problem;
    pid_t pid = trial->server.process.pid;
    usage_await_rest(pid);
    double memory = usage_memory(pid);
    double cpu = proc_cpu(pid);
    trial->traffic = traffic_create(&trial->venue, trial->result.generator_threads, problem);
    if (crowd_open(&trial->idle, &trial->venue, ROLE_IDLE, load->idle, problem) < 0 ||
        traffic_connect(trial->traffic) < 0) {
        check_for_wall(trial);
        return;
    }
    trial->result.granted_qos = traffic_granted_qos(trial->traffic);
    double sockets = (double)load_sockets(load);
    if (sockets >= FEWEST_TO_WEIGH) {
        usage_await_rest(pid);
        trial->result.metrics[METRIC_CONNECT_CPU] = (proc_cpu(pid) - cpu) / sockets;
        trial->result.metrics[METRIC_MEMORY] = (usage_memory(pid) - memory) / sockets;
    }
    if (crowd_open_unrelated(&trial->unrelated, &trial->venue, problem) < 0)
        return;
    int result = interferer_start(&trial->interferer, &trial->venue);
    if (result < 0)
        problem_set(problem, -result, "%s", client_explain(result));
}

bool trial_begin(struct trial *trial, const struct machine *machine,
                 const struct contender *contender, const struct scenario *scenario)
{
    const struct load *load = &scenario->load;
    *trial = (struct trial){.server.contender = contender, .result = result_blank()};
    int stage = contender->stage;
    if (load->interference == INTERFERENCE_SLOW && (stage < 6 || stage > 8))
        return declare_unable(trial, "no --slow-ms");
    if (load->version_5 && load_protocol(load) == PROTOCOL_MQTT && stage >= 1 && stage <= 8)
        return declare_unable(trial, "no MQTT 5");
    if (server_start(&trial->server, contender, load_protocol(load), &scenario->launch, machine,
                     &trial->result.problem) < 0)
        return false;
    trial->venue = venue_make(&trial->server.address, load);
    trial->result.generator_threads = load_threads(load, trial->server.placement.generator_threads);
    if (load->shape != SHAPE_STORM)
        connect_everyone(trial);
    return trial_is_well(trial);
}

bool trial_play(struct trial *trial, const struct phase *phase)
{
    if (!trial_is_well(trial))
        return false;
    traffic_run(trial->traffic, phase, &trial->tally);
    double *silence = &trial->result.metrics[METRIC_SILENCE];
    *silence = fmax(*silence, (double)trial->tally.longest_silence);
    trial->result.checked += trial->tally.delivered;
    return trial_is_well(trial);
}

bool trial_warm_up(struct trial *trial)
{
    const struct load *load = &trial->venue.load;
    struct phase phase = {.seconds = fmin(load->seconds / 4, 1)};
    phase.rate = load->paced_only ? load->rate : 0;
    return trial_play(trial, &phase);
}

static void record_cost(struct trial *trial, double cpu, double switches)
{
    double *metrics = trial->result.metrics;
    const struct tally *tally = &trial->tally;
    /* With every subscriber away there are no deliveries, and the work is in the publishing. */
    double messages = (double)(tally->delivered > 0 ? tally->delivered : tally->sent);
    metrics[METRIC_RATE] = messages * 1e9 / (double)tally->elapsed;
    if (trial->venue.load.shape != SHAPE_STORM)
        metrics[METRIC_BANDWIDTH] = metrics[METRIC_RATE] * (double)trial->venue.load.payload;
    metrics[METRIC_CPU] = cpu / messages;
    metrics[METRIC_SWITCHES] = switches / messages;
    metrics[METRIC_SERVER_BUSY] = cpu / (double)tally->elapsed;
    metrics[METRIC_GENERATOR_BUSY] = (double)tally->generator_cpu / (double)tally->elapsed;
    /* The generator is at its limit when any one thread is, or when all its CPUs are. */
    trial->result.generator_load =
        fmax((double)tally->busiest_thread_cpu / (double)tally->elapsed,
             metrics[METRIC_GENERATOR_BUSY] / (double)trial->server.placement.generator_cpus);
}

static void record_latency(struct trial *trial)
{
    double *metrics = trial->result.metrics;
    metrics[METRIC_P50] = histogram_percentile(&trial->tally.latency, 0.5);
    metrics[METRIC_P99] = histogram_percentile(&trial->tally.latency, 0.99);
    metrics[METRIC_P999] = histogram_percentile(&trial->tally.latency, 0.999);
    metrics[METRIC_MAX] = histogram_percentile(&trial->tally.latency, 1);
    metrics[METRIC_LAG] = histogram_percentile(&trial->tally.lag, 0.99);
}

bool trial_measure(struct trial *trial, const struct phase *phase)
{
    if (phase->rate > 0) {
        if (trial_play(trial, phase))
            record_latency(trial);
        return trial_is_well(trial);
    }
    pid_t pid = trial->server.process.pid;
    double switches = usage_switches(pid);
    double queued = usage_own_queueing();
    double cpu = proc_cpu(pid);
    if (!trial_play(trial, phase))
        return false;
    cpu = proc_cpu(pid) - cpu;
    trial->result.metrics[METRIC_GENERATOR_QUEUED] =
        (usage_own_queueing() - queued) / (double)trial->tally.elapsed;
    record_cost(trial, cpu, usage_switches(pid) - switches);
    return true;
}

/* Waves of clients connect and are greeted. Only that is measured: each wave has left, and the
 * server is at rest, before the next comes. */
static void measure_storm(struct trial *trial, double seconds)
{
    struct tally *tally = &trial->tally;
    pid_t pid = trial->server.process.pid;
    double cpu = 0;
    double switches = 0;
    *tally = (struct tally){0};
    int64_t end = clock_now() + clock_from_seconds(seconds);
    do {
        struct crowd wave = {.waits = &tally->latency};
        switches -= usage_switches(pid);
        cpu -= proc_cpu(pid);
        tally->generator_cpu -= clock_thread_cpu();
        tally->elapsed -= clock_now();
        if (crowd_open(&wave, &trial->venue, ROLE_SENDER, trial->venue.load.connections,
                       &trial->result.problem) < 0)
            check_for_wall(trial);
        tally->elapsed += clock_now();
        tally->generator_cpu += clock_thread_cpu();
        cpu += proc_cpu(pid);
        switches += usage_switches(pid);
        tally->delivered += wave.served;
        crowd_close(&wave);
        usage_await_rest(pid);
    } while (trial_is_well(trial) && clock_now() < end);
    trial->result.checked += tally->delivered;
    tally->busiest_thread_cpu = tally->generator_cpu;
    record_cost(trial, cpu, switches);
    record_latency(trial);
}

void trial_start_profiler(struct trial *trial, const struct machine *machine, const char *profiler)
{
    if (profiler == NULL || !trial_is_well(trial))
        return;
    char command[COMMAND_SIZE];
    text_set(command, sizeof command, "%s", profiler);
    command_fill(command, "{pid}", (size_t)trial->server.process.pid);
    process_start(&trial->profiler, command, &machine->cpus);
}

void trial_stop_profiler(struct trial *trial)
{
    if (trial->profiler.pid == 0)
        return;
    char words[160];
    process_last_words(&trial->profiler, words, sizeof words);
    if (process_has_ended(&trial->profiler))
        fprintf(stderr, "ninebench: the profiler ended before the run did: %s\n", words);
    process_stop(&trial->profiler, SIGINT);
    trial->profiler = (struct process){0};
}

struct result trial_end(struct trial *trial)
{
    struct result *result = &trial->result;
    trial_stop_profiler(trial);
    int error = interferer_stop(&trial->interferer);
    if (error < 0)
        problem_set(&result->problem, -error, "%s", client_explain(error));
    char last_words[160] = "";
    if (trial->server.process.pid != 0)
        process_last_words(&trial->server.process, last_words, sizeof last_words);
    if (trial->traffic != NULL) {
        result->faults = traffic_faults(trial->traffic);
        traffic_destroy(trial->traffic);
    }
    crowd_close(&trial->idle);
    crowd_close(&trial->unrelated);
    struct problem ending = {""};
    if (server_stop(&trial->server, &ending) < 0) {
        text_append(result->problem.text, sizeof result->problem.text, "%s%s",
                    trial_is_well(trial) ? "" : "; ", ending.text);
        result->outcome = OUTCOME_FAULT;
    }
    result_finish(result, last_words);
    return *result;
}

static void measure_traffic(struct trial *trial)
{
    const struct load *load = &trial->venue.load;
    if (!load->paced_only)
        trial_measure(trial, &(struct phase){.seconds = load->seconds});
    if (load->rate > 0)
        trial_measure(trial, &(struct phase){.seconds = load->seconds, .rate = load->rate});
}

struct result trial_run(const struct machine *machine, const struct contender *contender,
                        const struct scenario *scenario, const char *profiler)
{
    struct trial trial;
    if (!trial_begin(&trial, machine, contender, scenario))
        return trial_end(&trial);
    const bool is_storm = scenario->load.shape == SHAPE_STORM;
    if (is_storm)
        measure_storm(&trial, 0); /* one wave, to warm up */
    else
        trial_warm_up(&trial);
    trial_start_profiler(&trial, machine, profiler);
    if (!is_storm)
        measure_traffic(&trial);
    else if (trial_is_well(&trial))
        measure_storm(&trial, scenario->load.seconds);
    return trial_end(&trial);
}
