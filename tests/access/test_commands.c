/* The broker's commands that end by themselves: --check-config and --add-user. */
#include "fixtures.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static struct process *start_adding(const char *path, const char *name, const char *input_path)
{
    return process_start("sh",
                         WORDS("-c", "exec \"$0\" --password-file \"$1\" --add-user \"$2\" <\"$3\"",
                               stage_server_path(9), path, name, input_path),
                         NULL);
}

static void expect_password(const char *path, const char *user, const char *password)
{
    const struct access *access = load_access(scratch_read_file(path), NULL);
    cr_assert(access_password_matches(access, span_of(user), span_of(password)));
}

static mode_t mode_of(const char *path)
{
    struct stat status;
    harness_must(lstat(path, &status), "lstat");
    return status.st_mode;
}

Test(check_config, it_passes_good_files_and_starts_nothing)
{
    const char *text = scratch_printf("password-file %s\nacl-file %s\ndata-dir %s/data\n",
                                      scratch_file("alice:" SECRET_HASH), scratch_file("topic #"),
                                      scratch_folder());
    struct process *check =
        process_run(stage_server_path(9), WORDS("--config", scratch_file(text), "--check-config"));
    process_expect_success(check);
    cr_assert_null(strstr(process_output(check), "listening"));
}

Test(check_config, a_fault_in_any_of_the_three_files_fails_it_and_a_start_too)
{
    const char *path = scratch_file("# fine\nnonsense\n");
    for (const char *const *flag = WORDS("--config", "--password-file", "--acl-file"); *flag;
         flag++) {
        for (const char *const *action = WORDS("--check-config", "--port=0"); *action; action++) {
            struct process *run = process_run(stage_server_path(9), WORDS(*flag, path, *action));
            cr_assert(run->status == 2, "%s %s: status %d", *flag, *action, run->status);
            expect_one_line(process_log(run), scratch_printf("%s:2: ", path));
        }
    }
}

Test(check_config, one_run_reports_every_error)
{
    const char *file = scratch_file("nonsense\nmore nonsense\n");
    const char *config = scratch_file(scratch_printf(
        "threads 0\nacl_file x\nws-port 1883\npassword-file %s\nacl-file %s\ndata-dir %s/no/data\n",
        file, file, scratch_folder()));
    struct process *check = process_run(
        stage_server_path(9), WORDS("--backlog", "x", "--config", config, "--check-config"));
    cr_assert_eq(check->status, 2);
    for (const char *const *error =
             WORDS("--backlog takes", ":1: threads takes", "`acl-file x`", "both want port 1883",
                   ":1: the line is not", ":2: the line is not", ":1: a line must start",
                   ":2: a line must start", "/no/data cannot be made");
         *error != NULL; error++)
        cr_assert_eq(process_count_log(check, *error), 1, "%s in: %s", *error, process_log(check));
    cr_assert_str_empty(process_output(check));
}

Test(check_config, a_data_folder_that_is_a_file_is_refused_and_a_missing_one_is_not_made)
{
    const char *server = stage_server_path(9);
    cr_assert_eq(
        process_run(server, WORDS("--check-config", "--data-dir", scratch_file("")))->status, 2);
    const char *missing = scratch_printf("%s/data/", scratch_folder());
    process_expect_success(process_run(server, WORDS("--check-config", "--data-dir", missing)));
    cr_assert_lt(access(missing, F_OK), 0);
}

Test(add_user, it_replaces_one_line_and_keeps_the_rest_the_mode_and_a_link)
{
    const char *path = scratch_file("# staff\nalice :$6$old$hash\r\nalice2:" SECRET_HASH);
    const char *link = scratch_printf("%s/link", scratch_folder());
    harness_must(chmod(path, 0640), "chmod");
    harness_must(symlink(path, link), "symlink");
    process_expect_success(start_adding(link, "alice", scratch_file("\xef\xbb\xbftwo words\r\n")));

    const char *text = scratch_read_file(path);
    cr_assert(strstr(text, "# staff\nalice2:" SECRET_HASH "\nalice:$7$210000$") == text, "%s",
              text);
    cr_assert(mode_of(path) == (S_IFREG | 0640) && S_ISLNK(mode_of(link)));
    expect_password(path, "alice", "two words");
}

Test(add_user, two_at_once_both_reach_a_new_private_file_with_salts_of_their_own)
{
    const char *path = scratch_printf("%s/passwords", scratch_folder());
    struct process *first = start_adding(path, "a", scratch_file("same"));
    process_expect_success(start_adding(path, "b", scratch_file("same")));
    process_expect_success(first);

    char hashes[2][200];
    cr_assert_eq(sscanf(scratch_read_file(path), "%*[ab]:%199s %*[ab]:%199s", hashes[0], hashes[1]),
                 2);
    cr_assert_str_neq(hashes[0], hashes[1]);
    cr_assert_eq(mode_of(path), S_IFREG | 0600);
}

Test(add_user, a_bad_name_or_an_empty_password_changes_nothing)
{
    const char *path = scratch_file("# staff\n");
    for (const char *const *name = WORDS("a:b", "a\nb", "#a", "a "); *name != NULL; name++)
        cr_assert_eq(process_wait(start_adding(path, *name, scratch_file("secret"))), 2);
    cr_assert_eq(process_wait(start_adding(path, "a", scratch_file("\n"))), 2);
    cr_assert_str_eq(scratch_read_file(path), "# staff\n");
}

Test(add_user, a_file_whose_lines_end_in_cr_alone_loses_no_user)
{
    const char *text = "a:" SECRET_HASH "\rb:" SECRET_HASH "\r";
    const char *path = scratch_file(text);
    cr_assert_eq(process_wait(start_adding(path, "a", scratch_file("secret"))), 2);
    cr_assert_str_eq(scratch_read_file(path), text);
}

Test(add_user, it_can_be_interrupted_while_it_waits_for_the_password)
{
    const char *input = scratch_printf("%s/input", scratch_folder());
    harness_must(mkfifo(input, 0600), "mkfifo");
    const int writer = (int)harness_must(open(input, O_RDWR | O_CLOEXEC), "open");
    struct process *add = start_adding(scratch_file(""), "a", input);
    harness_must(write(writer, "half a passw", 12), "write");
    while (tcp_readable_within(writer, 0) && !process_has_ended(add)) /* until it has read that */
        usleep(1000);
    process_signal(add, SIGINT);
    cr_assert_eq(process_wait(add), 128 + SIGINT);
    close(writer);
}

/* The terminal would echo the password ahead of the next prompt, so this sees an echo too. */
static void type_at_prompt(int terminal, const char *prompt, const char *line)
{
    for (; *prompt != '\0'; prompt++) {
        char shown;
        tcp_await(terminal, POLLIN, "a prompt");
        cr_assert(read(terminal, &shown, 1) == 1 && shown == *prompt, "before \"%s\"", prompt);
    }
    harness_must(write(terminal, line, strlen(line)), "write");
}

Test(add_user, a_terminal_is_asked_twice_without_echo)
{
    const int terminal = (int)harness_must(posix_openpt(O_RDWR | O_NOCTTY), "posix_openpt");
    harness_must(unlockpt(terminal), "unlockpt");
    const char *path = scratch_file("");
    /* In a session of its own, the terminal that it opens becomes its controlling one. */
    struct process *add = process_start(
        "setsid",
        WORDS("--wait", "sh", "-c", "exec \"$0\" --password-file \"$1\" --add-user a <>\"$2\"",
              stage_server_path(9), path, ptsname(terminal)),
        NULL);
    type_at_prompt(terminal, "Password: ", "typed\n");
    type_at_prompt(terminal, "\r\nAgain: ", "typo\n");
    cr_assert_eq(process_wait(add), 2);
    expect_one_line(process_log(add), "the passwords differ");
}
