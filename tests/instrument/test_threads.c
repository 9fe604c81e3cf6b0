/* The generator on several threads sends and counts exactly what it does on one. test_faults.c
 * shows that it also finds the same faults. */
#include "engine/traffic.h"
#include "ninebench.h"

#include <string.h>

enum {
    STREAMS = 7, /* which three threads cannot share equally */
    THREADS = 3
};

static struct problem problem;
static struct tally tally;

static struct traffic *connect_to(const struct process *server, enum shape shape, unsigned qos)
{
    struct address address;
    cr_assert_null(address_parse(scratch_printf("localhost:%u", server->port), &address));
    struct load load = {shape, STREAMS, .payload = 64, .window = 4, .qos = qos, .patience = 15};
    struct venue venue = venue_make(&address, &load);
    struct traffic *traffic = traffic_create(&venue, THREADS, &problem);
    cr_assert_eq(traffic_connect(traffic), 0, "%s", problem.text);
    return traffic;
}

static void play(struct traffic *traffic, struct phase phase)
{
    cr_assert_eq(traffic_run(traffic, &phase, &tally), 0, "%s", problem.text);
}

/* A busy machine can make a sender nudge, which adds a message. So the counts are lower bounds, and
 * what is exact is that they agree with each other. */
static void expect_exact_counts(const struct process *server, enum shape shape, unsigned qos)
{
    struct traffic *traffic = connect_to(server, shape, qos);
    uint64_t copies = shape == SHAPE_FAN_OUT ? STREAMS : 1;
    play(traffic, (struct phase){.messages = 100});
    cr_assert_eq(tally.delivered, tally.sent * copies);
    uint64_t received = 0;
    for (size_t i = 0; i < STREAMS; i++) {
        cr_assert_geq(traffic_received(traffic, i), 100);
        received += traffic_received(traffic, i);
    }
    cr_assert_eq(received, tally.delivered);

    play(traffic, (struct phase){.seconds = 0.125, .rate = 80 * STREAMS});
    cr_assert_eq(tally.lag.count * copies, 10 * STREAMS, "the timetable is one for all threads");
    cr_assert_eq(tally.delivered, tally.sent * copies);
    cr_assert_geq(tally.delivered, 10 * STREAMS);
    cr_assert(tally.latency.count > 0 && tally.latency.count <= 10 * STREAMS);
    cr_assert_lt(tally.busiest_thread_cpu, tally.generator_cpu, "one thread did all the work");
    traffic_destroy(traffic);
}

Test(counts, every_thread_adds_its_echoes)
{
    struct process *server = stage_start(8, NULL);
    expect_exact_counts(server, SHAPE_ECHO, 0);
    process_stop(server);
}

Test(counts, every_thread_adds_its_deliveries_at_every_qos)
{
    struct process *broker = stage_start(9, NULL);
    for (unsigned qos = 0; qos <= 2; qos++) {
        expect_exact_counts(broker, SHAPE_PAIRS, qos);
        expect_exact_counts(broker, SHAPE_FAN_OUT, qos);
    }
    process_stop(broker);
}

Test(counts, a_fan_out_does_not_wait_for_a_frozen_subscriber_on_another_thread)
{
    struct process *broker = stage_start(9, NULL);
    struct traffic *traffic = connect_to(broker, SHAPE_FAN_OUT, 1);
    traffic_freeze(traffic, STREAMS - 1, true);
    play(traffic, (struct phase){.messages = 50});
    cr_assert_eq(traffic_received(traffic, STREAMS - 1), 0);
    traffic_freeze(traffic, STREAMS - 1, false);
    play(traffic, (struct phase){.seconds = 0});
    cr_assert_geq(traffic_received(traffic, STREAMS - 1), 50);
    traffic_destroy(traffic);
    process_stop(broker);
}

Test(threads, the_report_says_how_many_each_load_used)
{
    struct run run =
        ninebench(0, WORDS("bench", "--stages", "8", "--only", "ping-pong,pairs,fan-out,fan-in",
                           "--connections", "5", "--generator-threads", "3"));
    expect_output(run, "The generator runs up to 3 threads.");
    const char *json = run_file(run, "results.json");
    const char *fan_in = strstr(json, "\"name\": \"fan-in\"");
    expect_text(fan_in, "\"generator_threads\": 1,");
    cr_assert_gt(strstr(json, "\"generator_threads\": 1,"), fan_in);
    expect_text(json, "\"generator_threads\": 3,");
}

Test(threads, loops_are_varied_for_the_stages_that_have_them)
{
    struct run run = ninebench(0, WORDS("bench", "--stages", "3,8", "--only", "loops", "--threads",
                                        "3", "--connections", "6", "--time", "0.02"));
    const char *csv = run_file(run, "results.csv");
    for (int loops = 1; loops <= 3; loops++) {
        expect_text(csv, scratch_printf("echo-loops-%d,\"08-reactor-master-slave\",ok,", loops));
        expect_text(csv, scratch_printf("mqtt-loops-%d,\"08-reactor-master-slave\",ok,", loops));
    }
    cr_assert_null(strstr(csv, "03-poll"));
    expect_text(run_file(run, "echo-loops.svg"), ">08-reactor-master-slave: ");
    expect_text(run_file(run, "report.html"), "MQTT deliveries a second, as loops are added");
}

Test(threads, each_step_of_the_loops_tells_the_server_its_number)
{
    const char *log = scratch_file("");
    const char *server = scratch_printf("mine=sh -c 'echo {threads} >>%s; exec %s none'", log,
                                        stage_program_path("instrument", "faulty"));
    ninebench(0, WORDS("bench", "--echo", server, "--only", "loops", "--threads", "6",
                       "--connections", "2", "--time", "0.01"));
    cr_assert_str_eq(scratch_read_file(log), "1\n2\n4\n6\n");
}
