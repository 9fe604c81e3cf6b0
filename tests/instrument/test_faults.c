/* Each way in which a server can misbehave is reported as that, with the exact count, in every
 * shape of load. The faulty server strikes twice per receiver. The generator has two threads for
 * its three connections, unless a test says otherwise. */
#include "ninebench.h"

#include <string.h>

static const struct {
    const char *name;
    int receivers;
} shapes[] = {{"ping-pong", 3}, {"pairs", 3}, {"fan-out", 3}, {"fan-in", 1}};
enum {
    ECHO,
    PAIRS,
    SHAPE_COUNT = 4
};

/* The phase at a fixed rate sends a fixed number of messages, however busy the machine is. */
static struct run load(int status, size_t shape, const char *fault, const char *const *more)
{
    return ninebench(status, process_join_words(
                                 WORDS("bench", "--only", shapes[shape].name, "--connections", "3",
                                       "--rate", "1500", "--window", "4", "--generator-threads",
                                       "2", shape == ECHO ? "--echo" : "--broker",
                                       faulty_server(fault, shape == ECHO ? "echo" : "mqtt")),
                                 more));
}

static void expect_twice_per_receiver(const char *fault, const char *word)
{
    for (size_t step = 0; step < 2 * SHAPE_COUNT; step++) {
        size_t shape = step / 2;
        struct run run = load(1, shape, fault, WORDS("--generator-threads", step % 2 ? "2" : "1"));
        int count = 2 * shapes[shape].receivers;
        expect_output(run, scratch_printf("FAULT: %d %s\n", count, word));
        expect_text(run_file(run, "results.json"), scratch_printf("\"%s\": %d,", word, count));
    }
}

Test(faults, a_sound_server_has_none)
{
    for (size_t shape = 0; shape < SHAPE_COUNT; shape++)
        expect_text(run_file(load(0, shape, "none", NULL), "results.csv"), ",\"faulty\",ok,1,");
}

Test(faults, a_dropped_message_is_lost)
{
    expect_twice_per_receiver("drop", "lost");
}

Test(faults, a_drop_with_one_message_in_flight_is_a_loss_and_not_a_stall)
{
    expect_output(load(1, ECHO, "drop", WORDS("--window", "1")), "FAULT: 6 lost\n");
}

Test(faults, a_second_copy_is_a_duplicate)
{
    expect_twice_per_receiver("duplicate", "duplicated");
}

Test(faults, an_overtaken_message_is_reordered_and_not_lost)
{
    /* In a fan-in, a message that only another publisher's overtakes is still in order. */
    for (size_t shape = 0; shape < SHAPE_COUNT; shape++)
        expect_output(load(1, shape, "reorder", WORDS("--connections", "1")),
                      "FAULT: 2 reordered\n");
}

Test(faults, one_wrong_bit_is_corruption)
{
    for (size_t shape = 0; shape < SHAPE_COUNT; shape++)
        expect_output(load(1, shape, "corrupt", NULL), "FAULT: 1 corrupted: a payload differs");
}

Test(faults, a_wrong_topic_is_corruption)
{
    expect_output(load(1, PAIRS, "retopic", NULL), "a topic differs");
}

Test(faults, another_clients_message_is_corruption)
{
    expect_output(load(1, PAIRS, "broadcast", NULL), "reached the wrong client");
}

Test(faults, a_wrong_packet_id_is_reported)
{
    expect_output(load(1, PAIRS, "misacknowledge", NULL), "an acknowledgement came out of turn");
}

Test(faults, a_server_that_stops_answering_is_stalled)
{
    expect_output(load(1, ECHO, "stall", WORDS("--patience", "3")),
                  " stalled: the server stopped answering");
}

Test(faults, a_stall_that_ends_is_remarked_on)
{
    expect_output(load(0, ECHO, "pause", WORDS("--connections", "1")), "stalled for ");
}

Test(faults, a_closed_connection_is_reported)
{
    expect_output(load(1, ECHO, "close", NULL), "the server closed the connection");
}

Test(faults, a_run_with_a_fault_has_no_figures)
{
    struct run run = load(1, ECHO, "duplicate", NULL);
    expect_text(run_file(run, "results.json"), "\"messages_per_second\": {\"median\": null");
    expect_text(run_file(run, "report.html"), "Runs with a fault: 1.");
}

static const char *root_with_faulty_stage(const char *fault)
{
    const char *root = scratch_folder();
    plant_stage(root, 4,
                scratch_printf("%s %s", stage_program_path("instrument", "faulty"), fault));
    return root;
}

Test(faults, the_demo_fails_when_a_stage_corrupts)
{
    struct run run = ninebench(1, WORDS("demo", "--stages", "4", "--idle", "0", "--root",
                                        root_with_faulty_stage("corrupt")));
    expect_output(run, "04-epoll-lt, MQTT: FAULT: 1 corrupted");
    cr_assert_null(strstr(process_output(run.process), "OK:"));
}

Test(faults, a_stage_must_exit_with_status_0)
{
    expect_output(ninebench(1, WORDS("bench", "--only", "fan-in", "--stages", "4", "--root",
                                     root_with_faulty_stage("bad-exit"))),
                  "FAULT: the server stopped with status 4");
}
