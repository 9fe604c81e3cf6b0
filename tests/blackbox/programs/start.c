/* The first thing that `make check` runs: start STAGE FOLDER. A server that does not start
 * as the tests need would fail them all for the same reason, so this says it once and exits 1. */
#include "harness/child.h"
#include "harness/harness.h"
#include "marker/activity.h"
#include "marker/marker.h"
#include "marker/results.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 3000,
    SHOWN_BYTES = 2000
};

static const char ready_line[] = "listening on ";

static const char *check_file(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return scratch_printf("SERVER=%s: %s. Build your server first. A relative path starts at "
                              "the course's top folder.",
                              path, strerror(errno));
    if (!S_ISREG(status.st_mode) || access(path, X_OK) < 0)
        return scratch_printf("SERVER=%s is not a program that can be run. Name the file that the "
                              "compiler made.",
                              path);
    return NULL;
}

/* The port of the ready line, which may be wrong; or -1 while there is no whole line. */
static long find_port(const struct process *server)
{
    char address[CHILD_ADDRESS_SIZE];
    FILE *output = fopen(server->output_path, "re");
    const bool found = output && child_find_listener(output, 0, address);
    if (output)
        fclose(output);
    const char *colon = found ? strrchr(address, ':') : NULL;
    return !found ? -1 : colon ? strtol(colon + 1, NULL, 10) : 0;
}

static const char *explain_silence(const struct recorder *server)
{
    if (process_count_log(server->process, ready_line) > 0)
        return "It printed its line to stderr, and we read it from stdout.";
    const struct recording *recording = recorder_read(server);
    for (size_t i = 0; i < recording->count; i++) {
        if (recording->calls[i].action == CALL_LISTEN && !recording->calls[i].error)
            return "It called listen, but no such line came. When stdout is not a terminal, printf "
                   "keeps its text in a buffer:\nend the line with \\n, and call fflush(stdout).";
    }
    return "No such line came.";
}

/* Asks /proc rather than connecting, since a wrong number may be the port of another program. */
static bool is_listening(const struct process *server, long port)
{
    const char *entry = scratch_printf(":%04lX 0", port);
    for (const char *const *table = WORDS("tcp", "tcp6"); *table; table++) {
        FILE *file = fopen(scratch_printf("/proc/%d/net/%s", server->pid, *table), "re");
        bool found = false;
        char line[256];
        while (file && !found && fgets(line, sizeof line, file))
            found = strstr(line, entry) && strstr(line, ":0000 0A ");
        if (file)
            fclose(file);
        if (found)
            return port > 0;
    }
    return false;
}

static const char *check_start(struct recorder *recorder)
{
    struct process *server = recorder->process;
    long port;
    for (struct deadline deadline = deadline_start(); (port = find_port(server)) < 0;) {
        if (process_has_ended(server))
            break;
        if (deadline_left_ms(deadline) == 0 || activity_is_hopeless(server, deadline, PATIENCE_MS))
            return explain_silence(recorder);
        deadline_sleep_ms(2);
    }
    marker_await_asleep(recorder);
    if (process_has_ended(server))
        return scratch_printf("It %s. It must take these flags, and stay in the foreground.",
                              process_describe_state(server));
    if (!is_listening(server, port))
        return scratch_printf("It does not listen on port %ld. With --port 0 the kernel chooses "
                              "the port:\nask getsockname for it, and turn it round with ntohs.",
                              port);
    return NULL;
}

static const char *show(const char *stream, const char *text)
{
    if (!*text)
        return scratch_printf("It printed nothing to %s.\n", stream);
    const bool whole = strlen(text) <= SHOWN_BYTES;
    return scratch_printf("It printed this to %s:\n%.*s%s", stream, SHOWN_BYTES, text,
                          !whole                           ? "...\n"
                          : text[strlen(text) - 1] == '\n' ? ""
                                                           : "\n");
}

static const char *find_problem(int stage, const char *path)
{
    const char *problem = check_file(path);
    if (problem)
        return problem;
    const char *const *flags = process_join_words(WORDS("--port", "0", "--mode", "echo"),
                                                  stage >= 8 ? WORDS("--threads", "3") : NULL);
    const struct process_limits limits = {.file_bytes = 32 << 20};
    struct recorder *server = recorder_start(path, flags, &limits);
    problem = check_start(server);
    if (!problem)
        return NULL;
    return scratch_printf("We ran: %s --port 0 --mode echo%s\n"
                          "We expected the line \"listening on 127.0.0.1:PORT\" on stdout.\n"
                          "%s\n%s%sNo test was run. What a server must do: "
                          "notes/instructor.md#what-a-students-server-must-do",
                          path, stage >= 8 ? " --threads 3" : "", problem,
                          show("stdout", process_output(server->process)),
                          show("stderr", process_log(server->process)));
}

int main(int argc, char **argv)
{
    if (argc != 3)
        harness_fail("usage: start STAGE FOLDER");
    const int stage = (int)strtol(argv[1], NULL, 10);
    const struct result result = {.group = "start",
                                  .test = "the_server_starts",
                                  .status = RESULT_FAIL,
                                  .message = find_problem(stage, stage_server_path(stage))};
    if (!result.message)
        return EXIT_SUCCESS;
    results_print(&result, 1);
    results_write(&result, 1, argv[2]);
    return EXIT_FAILURE;
}
