/* `make check` as its user sees it. tests/interop/marker.sh tries every planted bug. */
#include "harness/harness.h"

#include <criterion/criterion.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct marks {
    int status;
    const char *output, *folder;
};

static struct marks check(int stage, const char *server, const char *pattern)
{
    const char *folder = scratch_printf("%s/my marks", scratch_folder());
    struct process *run =
        process_start("env",
                      WORDS("-u", "BXFI_MAP", "tests/blackbox/check.sh",
                            scratch_printf("%02d", stage), server, pattern, folder),
                      NULL);
    while (!process_has_ended(run))
        deadline_sleep_ms(10);
    return (struct marks){run->status, process_output(run), folder};
}

static void expect_in(const char *text, const char *part)
{
    cr_assert_not_null(strstr(text, part), "\"%s\" is not in:\n%s", part, text);
}

static void expect_wrong_model(int server, int stage, const char *reason)
{
    const struct marks marks = check(stage, stage_server_path(server), "model/*");
    cr_assert_eq(marks.status, 1, "%d passed as %d", server, stage);
    expect_in(marks.output, "[wrong-model]");
    expect_in(marks.output, "model: 0 of");
    for (char *at = (char *)marks.output; (at = strstr(at, "\n    "));)
        memmove(at, at + 4, strlen(at + 4) + 1);
    expect_in(marks.output, reason);
}

/* 06 is an edge-triggered server, and 09 has the loops of 08, so those two pass the
 * stage before. */
Test(neighbours, the_first_five_fail_the_stage_after)
{
    expect_wrong_model(1, 2, "and slept there");
    expect_wrong_model(2, 3, "in select");
    expect_wrong_model(3, 4, "in poll");
    expect_wrong_model(4, 5, "that is level-triggered");
    expect_wrong_model(5, 6, "one word went unanswered");
}

Test(neighbours, the_first_five_fail_the_stage_before)
{
    expect_wrong_model(2, 1, "in select");
    expect_wrong_model(3, 2, "in poll");
    expect_wrong_model(4, 3, "in epoll_wait");
    expect_wrong_model(5, 4, "that is edge-triggered");
}

Test(neighbours, the_reactors_and_the_broker_fail_each_others)
{
    expect_wrong_model(7, 6, "came back from another thread");
    expect_wrong_model(6, 7, "has one thread");
    expect_wrong_model(7, 8, "also reads it");
    expect_wrong_model(8, 7, "and another read it");
    expect_wrong_model(8, 9, "granted only QoS 0");
    expect_wrong_model(1, 7, "and slept there");
}

static struct marks check_specimen(const char *name, const char *words, int stage,
                                   const char *pattern)
{
    harness_must(setenv("SPECIMEN", words, true), "setenv");
    return check(stage, scratch_printf("build/specimens/%s", name), pattern);
}

static const char *file_of(struct marks marks, const char *name)
{
    return scratch_read_file(scratch_printf("%s/%s", marks.folder, name));
}

static void expect_one_stop(struct marks marks, const char *cause)
{
    cr_assert_eq(marks.status, 1);
    expect_in(marks.output, cause);
    expect_in(marks.output, "In all, 0 of 1 passed.");
    expect_in(file_of(marks, "results.json"), "\"score\": 0,");
}

Test(start, a_missing_or_failing_program_stops_the_check_once)
{
    expect_one_stop(check(4, "no/such/server", "*"), "no/such/server: No such file");
    expect_one_stop(check(4, "README.md", "*"), "is not a program");
    expect_one_stop(check_specimen("plain/events", "port-zero", 4, "*"), "getsockname");

    const char *script =
        scratch_file("#!/bin/sh\nprintf '<&\"\\\\\\033\\377\\344\\270\\255' >&2; exit 3");
    harness_must(chmod(script, 0700), "chmod");
    const struct marks marks = check(4, script, "*");
    expect_one_stop(marks, "exited with status 3");
    expect_in(file_of(marks, "junit.xml"), "&lt;&amp;&quot;\\??\xe4\xb8\xad");
    expect_in(file_of(marks, "results.json"), "\\n<&\\\"\\\\??\xe4\xb8\xad\\n");
    expect_in(file_of(marks, "results.tsv"), "\\n<&\"\\\\??\xe4\xb8\xad\\n");
}

Test(start, a_line_that_is_not_flushed_is_told_so)
{
    expect_one_stop(check_specimen("plain/events", "no-flush", 4, "*"), "fflush(stdout)");
}

Test(messages, missing_the_sigterm_rule_loses_one_test)
{
    const struct marks marks =
        check_specimen("plain/events", "no-sigterm", 4, "*/@(it_exits*|many*|one_thread*)");
    expect_in(marks.output, "was killed by SIGTERM");
    expect_in(marks.output, "In all, 3 of 4 passed.");
}

Test(messages, a_crash_names_its_signal_and_an_ignored_flag_its_cause)
{
    expect_in(check_specimen("plain/threads", "crash", 1, "model/*").output,
              "Your server was killed by SIGSEGV");
    const struct marks marks = check_specimen("plain/events", "", 4, "flags/it_restarts*");
    expect_in(marks.output, "we passed --bind 127.9.");
    expect_in(marks.output, "refused");
}

Test(messages, an_echo_server_is_told_that_it_does_not_speak_mqtt)
{
    expect_in(check_specimen("plain/events", "", 4, "mqtt/an_empty*").output,
              "expected a CONNACK, but our own bytes came back");
}

Test(messages, a_failure_tells_both_sides_and_leaves_a_replay)
{
    const struct marks marks =
        check_specimen("plain/events", "edge edge-not-drained", 5, "model/*");
    for (const char *const *part = WORDS(
             "[edge-not-drained] fd 6 is edge-triggered. You read 8,192 bytes", "31,808 bytes",
             "sent 40,000 bytes", "The check: expected [", "received 8,192 bytes",
             "> recvfrom(fd 6, 8192) = 8192", "Lesson: 05-epoll-et/README.md");
         *part; part++)
        expect_in(marks.output, *part);
    const char *replay = strstr(marks.output, "Replay: ") + strlen("Replay: ");
    expect_in(scratch_read_file(scratch_printf("%.*s", (int)strcspn(replay, "\n"), replay)),
              "[edge-not-drained]");
    expect_in(file_of(marks, "results.tsv"), "\tfail\tedge-not-drained\t[edge");
    expect_in(file_of(marks, "junit.xml"), "<failure type=\"edge-not-drained\"");
}

Test(messages, a_program_that_cannot_be_seen_gets_no_verdict)
{
    struct marks marks = check_specimen("static/events", "", 5, "*/@(many*|one_thread_waits*)");
    expect_in(marks.output, "-static");
    expect_in(marks.output, "In all, 1 of 1 passed. There is no verdict on 1 more.");
    expect_in(file_of(marks, "results.tsv"), "\tunseen\t\tNo verdict");
    expect_in(check_specimen("plain/threads", "raw", 1, "model/*").output, "syscall()");
}

Test(messages, a_fault_that_cannot_be_injected_earns_no_mark)
{
    const struct marks marks =
        check_specimen("static/events", "", 4, "echo/@(many*|*one_write*|signals*|*half_close*)");
    expect_in(marks.output, "In all, 1 of 1 passed. There is no verdict on 3 more.");
}

Test(start, a_script_may_name_its_server_by_a_relative_path)
{
    const char *script = scratch_file("#!/bin/sh\nexec build/specimens/plain/events \"$@\"");
    harness_must(chmod(script, 0700), "chmod");
    expect_in(check(4, script, "echo/many*").output, "In all, 1 of 1 passed.");
}

Test(start, a_tilde_that_the_shell_has_left_alone_is_the_home_folder)
{
    const char *home = scratch_folder();
    harness_must(
        symlink(scratch_absolute_path(stage_server_path(4)), scratch_printf("%s/mine", home)),
        "symlink");
    process_expect_success(process_run(
        "env", WORDS("-u", "BXFI_MAP", scratch_printf("HOME=%s", home), "tests/blackbox/check.sh",
                     "04", "~/mine", "echo/many*", "~/marks")));
    cr_assert_eq(access(scratch_printf("%s/marks/junit.xml", home), F_OK), 0);
}
