/* The two files, and the command that writes them. tests/interop/replay.sh tries the
 * page itself. */
#include "harness/harness.h"
#include "replay/director.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static size_t count_text(const char *text, const char *wanted)
{
    size_t count = 0;
    for (; (text = strstr(text, wanted)); text++)
        count++;
    return count;
}

static const struct recording *record_echo(const char *text)
{
    struct director *director = director_start(stage_server_path(4), NULL);
    struct actor *client = director_connect(director, "A");
    director_send(director, client, text, strlen(text));
    cr_assert(director_await(director, client, strlen(text)));
    return director_run(director, "").recording;
}

static const char *write_page(const struct recording *recording, const char *words)
{
    const char *page = replay_write(recording, 3, words, words, scratch_folder());
    cr_assert_not_null(page);
    return scratch_read_file(page);
}

Test(files, no_payload_or_verdict_can_add_markup)
{
    const char *hostile = "</script><!--<script>\"\\\n\xff";
    cr_assert_eq(count_text(write_page(record_echo(hostile), hostile), "<"),
                 count_text(write_page(record_echo("hello"), "hello"), "<"));
}

Test(files, the_page_has_the_line_that_made_a_call)
{
    const char *page = write_page(record_echo("hello"), "");
    cr_assert(strstr(page, "\"file\":\"server.c\""));
    cr_assert(strstr(page, "recv(client->fd, input, sizeof input, 0)"));
}

Test(files, the_trace_has_one_complete_event_for_each_call_under_its_own_name)
{
    const struct recording *recording = record_echo("hello");
    const char *folder = scratch_printf("%s/new/新 folder", scratch_folder());
    cr_assert_not_null(replay_write(recording, SIZE_MAX, "", "", folder));
    const char *trace = scratch_read_file(scratch_printf("%s/trace.json", folder));
    cr_assert_eq(count_text(trace, "\"ph\":\"X\""), recording->count);
    cr_assert_eq(count_text(trace, "\"name\":\"accept4\""), 2);
    cr_assert_eq(count_text(trace, "\"name\":\"recv\""), 1);
}

Test(files, a_folder_that_cannot_be_made_does_not_fail_the_caller)
{
    const struct recording nothing = {.program = ""};
    cr_assert_not_null(replay_write(&nothing, 0, "", NULL, scratch_folder()));
    cr_assert_null(replay_write(&nothing, 0, "", NULL, scratch_file("")));
    cr_assert_eq(errno, ENOTDIR);
}

static void expect_refusal(const char *const *words, const char *message)
{
    struct process *command = process_run(stage_program_path("replay", "replay"), words);
    cr_assert_eq(command->status, 1);
    cr_assert(strstr(process_log(command), message), "it said: %s", process_log(command));
}

Test(files, the_command_names_what_is_wrong)
{
    const char *to = scratch_folder();
    expect_refusal(WORDS("05", "", "flod", "", to), "flood");
    expect_refusal(WORDS("07", "04", "", "", to), "Stage 04 cannot play 'slow'");
    expect_refusal(WORDS("05", "", "", "no/such", to), "No such file");
    expect_refusal(WORDS("05", "", "", "tests", to), "is a folder");
    expect_refusal(WORDS("05", "", "", "", to, "--colour"), "--colour");
    expect_refusal(WORDS("05", "", "", "", scratch_file("")), "Not a directory");
}

static const char *run_for_page(const char *const *words, const char *folder)
{
    struct process *command = process_run(stage_program_path("replay", "replay"), words);
    cr_assert_eq(command->status, 0, "it said: %s", process_log(command));
    return scratch_read_file(scratch_printf("%s/replay.html", folder));
}

Test(files, flags_of_the_users_own_leave_the_server_in_the_scenes_mode)
{
    const char *to = scratch_folder(), *waited_in_vain = "\"kind\":\"give up\"";
    cr_assert_null(strstr(run_for_page(WORDS("08", "", "qos1", "", to, "--threads", "4"), to),
                          waited_in_vain));
    const char *page = run_for_page(WORDS("09", "", "turns", "", to, "--threads", "4"), to);
    cr_assert_null(strstr(page, "\"kind\":\"lose\""));
    cr_assert_null(strstr(page, waited_in_vain));
    cr_assert(strstr(run_for_page(WORDS("08", "", "qos1", "", to, "--mode", "echo"), to),
                     waited_in_vain));
}

Test(files, a_tilde_that_the_shell_has_left_is_the_home_folder)
{
    const char *home = scratch_folder();
    cr_assert_eq(setenv("HOME", home, 1), 0);
    char *server = realpath(stage_server_path(4), NULL);
    cr_assert_eq(symlink(server, scratch_printf("%s/mine", home)), 0);
    free(server);
    run_for_page(WORDS("04", "", "", "~/mine", "~/out"), scratch_printf("%s/out", home));
}
