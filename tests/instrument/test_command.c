/* ninebench as a program: real stages, other servers, its reports, bad flags, and Ctrl-C. */
#include "harness/deadline.h"
#include "ninebench.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Test(stages, a_lower_granted_qos_is_remarked_on)
{
    expect_output(ninebench(0, WORDS("bench", "--stages", "3", "--only", "pairs", "--qos", "2")),
                  "delivers at QoS 0");
}

Test(stages, selects_wall_is_named_and_is_no_fault)
{
    require_room_past_the_wall();
    struct run run = ninebench(
        0, WORDS("bench", "--stages", "2,3", "--only", "idle", "--idle", "1100", "--time", "0.02"));
    expect_text(run_file(run, "results.csv"), "idle-1100,\"02-select\",unable,");
    expect_text(run_file(run, "results.csv"), "idle-1100,\"03-poll\",ok,");
    expect_text(run_file(run, "idle-scaling.svg"), "02-select: stops at descriptor 1024");
    expect_text(run_file(run, "idle-close-up.svg"), ">02-select<");
    expect_text(run_file(run, "idle-close-up.svg"), ">03-poll<");
}

Test(stages, a_low_descriptor_limit_scales_the_run_down_and_says_so)
{
    struct run run =
        ninebench_start(WORDS("bench", "--stages", "3", "--only", "idle,fan-out", "--idle", "5000"),
                        &(struct process_limits){.descriptors = 1024});
    process_expect_success(run.process);
    expect_output(run, "scaled down to the descriptor limit");
}

Test(interferer, slow_work_shows_where_it_can_and_says_where_it_cannot)
{
    struct run run = ninebench(0, WORDS("bench", "--stages", "3,6", "--only", "slow"));
    expect_output(run, "no --slow-ms");
    expect_text(run_file(run, "results.csv"), "slow,\"06-reactor-single\",ok,");
}

Test(others, a_running_server_is_loaded_by_address_and_left_running)
{
    struct process *server = stage_start(3, NULL);
    struct run run =
        ninebench(0, WORDS("bench", "--only", "ping-pong,storm", "--connections", "20", "--echo",
                           scratch_printf("mine@localhost:%u", server->port)));
    expect_text(run_file(run, "results.json"), "\"cpu_ns_per_message\": {\"median\": null");
    process_stop(server);
}

Test(others, a_command_is_given_its_port)
{
    const char *server =
        scratch_printf("%s --port {port} >/dev/null", faulty_server("none", "echo"));
    ninebench(0, WORDS("bench", "--only", "ping-pong", "--echo", server));
}

Test(others, a_port_that_someone_else_holds_is_not_loaded)
{
    struct process *holder = stage_start(3, WORDS("--trace"));
    struct run run =
        ninebench(1, WORDS("bench", "--only", "ping-pong", "--echo",
                           scratch_printf("mine@127.0.0.1:%u=sleep 60", holder->port)));
    expect_output(run, "cannot use port");
    cr_assert_eq(process_count_log(holder, " accept "), 0);
    process_stop(holder);
}

Test(others, a_server_that_does_not_start_is_quoted)
{
    expect_output(ninebench(1, WORDS("bench", "--only", "bulk", "--echo", "mine=echo no licence")),
                  "did not start: no licence");
}

Test(report, a_servers_name_stays_text_in_every_format)
{
    const char *server = scratch_printf("<b>\"\\&%s", faulty_server("none", "echo"));
    struct run run = ninebench(0, WORDS("bench", "--only", "ping-pong", "--echo", server));
    expect_text(run_file(run, "results.csv"), ",\"<b>\"\"\\&faulty\",");
    expect_text(run_file(run, "results.json"), "\"server\": \"<b>\\\"\\\\&faulty\"");
    expect_text(run_file(run, "report.html"), "<th>&#60;b&#62;&#34;\\&#38;faulty<td>");
    cr_assert_null(strstr(run_file(run, "report.html"), "<b>\""));
}

Test(report, every_run_and_the_flags_are_recorded)
{
    struct run run =
        ninebench(0, WORDS("bench", "--stages", "3", "--only", "bulk", "--repeat", "3"));
    const char *json = run_file(run, "results.json");
    expect_text(json, "--only bulk --repeat 3\"");
    expect_text(json, "\"kernel\": \"Linux ");

    char *rest = strstr(json, "\"median\": ") + strlen("\"median\": ");
    double median = strtod(rest, &rest);
    rest = strchr(rest, '[');
    int below = 0;
    int above = 0;
    while (*rest != ']') {
        double figure = strtod(rest + 1, &rest);
        below += figure <= median;
        above += figure >= median;
    }
    cr_assert(median > 0 && below >= 2 && above >= 2, "%s", json);
}

Test(usage, a_mistake_gets_one_line_and_status_2)
{
    const struct {
        const char *const *words;
        const char *advice;
    } mistakes[] = {
        {WORDS("dance"), "unknown command"},
        {WORDS("lab"), "a stage's number"},
        {WORDS("lab", "10"), "from 01 to 09"},
        {WORDS("bench", "--payload", "15"), "from 16 to"},
        {WORDS("bench", "--qos", "1.5"), "whole number"},
        {WORDS("bench", "--time", "nan"), "--time takes a number"},
        {WORDS("bench", "--window"), "needs a value"},
        {WORDS("bench", "--stages", "3", "--only", "pair"), "choose from"},
        {WORDS("bench", "--stages", "3,"), "--stages takes"},
        {WORDS("bench", "--echo", "nameless"), "NAME=COMMAND"},
        {WORDS("bench", "--stages", "3", "--window", "10000"), "1 GiB in flight"},
        {WORDS("bench", "--generator-threads", "0"), "from 1 to 256"},
        {WORDS("bench", "--stages", "3", "--only", "loops"), "needs stage 7, 8 or 9"},
        {WORDS("demo", "--root", "/nonexistent"), "run make"},
    };
    for (size_t i = 0; i < sizeof mistakes / sizeof mistakes[0]; i++) {
        const char *log = process_log(ninebench(2, mistakes[i].words).process);
        expect_text(log, mistakes[i].advice);
        cr_assert_str_eq(strchr(log, '\n'), "\n");
    }
}

/* Gone, or a zombie that waits for whoever has inherited it. */
static bool is_dead(long pid)
{
    return access(scratch_printf("/proc/%ld/exe", pid), F_OK) < 0;
}

/* `shell` runs the server, which first writes its pid to a file. */
static void interrupt(const char *shell, int signal_number)
{
    const char *pid_file = scratch_file("");
    const char *script = scratch_file(scratch_printf("echo $$ >%s; exec %s none\n", pid_file,
                                                     stage_program_path("instrument", "faulty")));
    const char *server = scratch_printf("mine=sh -c '%s %s; exit'", shell, script);
    struct run run = ninebench_start(
        WORDS("bench", "--only", "ping-pong", "--time", "600", "--echo", server), NULL);
    for (struct deadline deadline = deadline_start(); scratch_read_file(pid_file)[0] == '\0';)
        deadline_pause(deadline, "the server to start");
    long pid = strtol(scratch_read_file(pid_file), NULL, 10);

    process_signal(run.process, signal_number);
    cr_assert_eq(process_wait(run.process), 128 + signal_number);
    for (struct deadline deadline = deadline_start(); !is_dead(pid);)
        deadline_pause(deadline, "the server to be killed");
}

Test(interrupt, ctrl_c_leaves_no_process_behind_not_even_a_grandchild)
{
    interrupt("sh", SIGINT);
}

Test(interrupt, kill_9_leaves_no_server_behind)
{
    interrupt("exec sh", SIGKILL);
}

/* A "profiler" that kills the server shows both that it ran and that it had the right process. */
Test(profile, the_command_runs_during_a_storm_as_during_traffic)
{
    static const char *const scenarios[] = {"storm", "ping-pong"};
    for (size_t i = 0; i < 2; i++)
        expect_output(ninebench(1, WORDS("bench", "--stages", "4", "--only", scenarios[i], "--time",
                                         "10", "--profile", "sh -c 'kill -9 {pid}'")),
                      "signal 9");
}
