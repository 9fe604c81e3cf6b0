/* Follows a check through the harness's observer, and writes the message of its failure. */
#include "marker/marker.h"

#include "harness/fail.h"
#include "harness/scratch.h"
#include "marker/activity.h"
#include "marker/evidence.h"
#include "marker/story.h"
#include "replay/replay.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum {
    COLUMNS = 96,
    ASLEEP_MS = 10,
    SPIN_MS = 60,
    TEXT_BYTES = 1024
};

struct charge {
    const char *name, *text;
};

static struct {
    const char *title, *lesson, *replay_folder;
    int patience_ms;
    struct recorder *server;
    const char *command; /* of a server that has yet to listen */
    struct charge accusation, suspicion;
    const struct call *exhibit; /* the call that an accusation is about, from an earlier reading */
} check = {.title = "A failed check"};

/* Breaks a paragraph into lines, and ends it with one. */
static const char *wrap(const char *paragraph)
{
    char *text = scratch_printf("%s\n", paragraph);
    char *line = text, *space = NULL;
    for (char *at = text; *at; at++) {
        if (at - line > COLUMNS && space > line) {
            *space = '\n';
            line = space + 1;
        }
        if (*at == '\n')
            line = at + 1;
        else if (*at == ' ')
            space = at;
    }
    return text;
}

static const char *section(const char *heading, const char *lines)
{
    return *lines ? scratch_printf("%s\n%s", heading, lines) : "";
}

static size_t find_exhibit(const struct recording *recording)
{
    for (size_t i = 0; check.exhibit && i < recording->count; i++) {
        if (recording->calls[i].thread == check.exhibit->thread &&
            recording->calls[i].entered_ns == check.exhibit->entered_ns)
            return i;
    }
    return SIZE_MAX;
}

/* The harness speaks of the other end of a connection, which here is always the student's. */
static const char *address_student(const char *message)
{
    static const char peer[] = "the peer";
    for (const char *at; (at = strstr(message, peer));)
        message =
            scratch_printf("%.*syour server%s", (int)(at - message), message, at + strlen(peer));
    return message;
}

/* An experiment proves nothing if the server died during it. */
static struct diagnosis judge(void)
{
    struct diagnosis verdict = diagnose(check.server);
    struct charge charge = check.accusation;
    if (!charge.name && !verdict.name && !process_has_ended(check.server->process))
        charge = check.suspicion;
    if (charge.name) {
        verdict.index = find_exhibit(verdict.recording);
        verdict.name = charge.name;
        verdict.text = charge.text;
    }
    return verdict;
}

static const char *describe_end(void)
{
    struct process *process = check.server->process;
    if (check.command)
        return scratch_printf("We ran: %s\n", check.command);
    if (!process_has_ended(process) || process->stop_asked_ms ||
        (process->signalled && process->status == 128 + SIGKILL))
        return "";
    return scratch_printf("Your server %s.\n", process_describe_state(process));
}

/* With no log to show, it is left out if the opening has said how the server ended. */
static const char *describe_state_and_log(const char *opening)
{
    struct process *process = check.server->process;
    if (!*process_log(process) && process->ended &&
        strstr(opening, process_describe_state(process)))
        return "";
    const char *state = process_describe(process);
    return state[strlen(state) - 1] == '\n' ? state : scratch_printf("%s\n", state);
}

/* Not a bug, since most homework begins with echo alone, but it explains every MQTT failure. */
static const char *describe_echoed_connect(const struct recording *recording)
{
    const struct evidence *evidence = evidence_gather(recording);
    const struct call *read = evidence->connection_count ? evidence->connections->first_read : NULL;
    const struct call *write = read ? evidence->connections->last_write : NULL;
    if (!write || !memmem(read->data, read->data_length, "MQ", 2) ||
        read->data_length != write->data_length ||
        memcmp(read->data, write->data, read->data_length) != 0)
        return "";
    return "We sent an MQTT CONNECT and expected a CONNACK, but our own bytes came back. Does your "
           "server act on --mode mqtt?\n";
}

static const char *leave_replay(const struct diagnosis *verdict, const char *headline)
{
    if (!check.replay_folder || verdict->recording->count == 0)
        return "";
    const char *page = replay_write(verdict->recording, story_climax(verdict), check.title,
                                    headline, check.replay_folder);
    return page ? scratch_printf("Replay: %s\n", page) : "";
}

static const char *explain(const char *message)
{
    if (strncmp(message, MARKER_NO_VERDICT, strlen(MARKER_NO_VERDICT)) == 0)
        return wrap(message);
    const char *lesson = check.lesson ? scratch_printf("Lesson: %s\n", check.lesson) : "";
    if (!check.server)
        return scratch_printf("%s%s\n%s", wrap(message), process_describe_all(), lesson);

    message = address_student(message);
    const struct diagnosis verdict = judge();
    const char *headline = scratch_printf("%s%s%s", describe_end(),
                                          describe_echoed_connect(verdict.recording), message);
    const char *opening = wrap(headline);
    if (verdict.name) {
        headline = scratch_printf("[%s] %s", verdict.name, verdict.text);
        opening = scratch_printf(
            "%s%s", wrap(headline),
            check.accusation.name ? "" : wrap(scratch_printf("The check: %s", message)));
        lesson = scratch_printf("%sThis bug: notes/diagnoses.md#%s\n", lesson, verdict.name);
    }
    const char *calls = recorder_is_loaded(check.server)
                            ? section("Your server's calls:", story_of_server(&verdict))
                            : "Your server's calls cannot be seen. Is it linked statically?\n";
    return scratch_printf("%s%s%s%s%s%s", opening,
                          section("Our clients, at the end:", story_of_clients(verdict.recording)),
                          calls, describe_state_and_log(opening), lesson,
                          leave_replay(&verdict, headline));
}

static bool wait_is_hopeless(struct deadline wait)
{
    return check.server && check.patience_ms &&
           activity_is_hopeless(check.server->process, wait, check.patience_ms);
}

static void observe(void)
{
    harness_observer = (struct observer){
        .client_acted = story_note, .wait_is_hopeless = wait_is_hopeless, .explain = explain};
}

void marker_begin(const char *title, const char *lesson, const char *replay_folder)
{
    check.title = title;
    check.lesson = lesson;
    check.replay_folder = replay_folder;
    observe();
}

void marker_give_up_after(int milliseconds)
{
    check.patience_ms = milliseconds;
}

void marker_watch(struct recorder *server)
{
    check.server = server;
    check.suspicion.name = NULL;
    check.exhibit = NULL;
    observe();
}

struct recorder *marker_start(const char *path, const char *const *flags,
                              const struct process_limits *limits)
{
    flags = process_join_words(WORDS("--port", "0"), flags);
    struct recorder *server = recorder_start(path, flags, limits);
    marker_watch(server);
    for (check.command = path; *flags; flags++)
        check.command = scratch_printf("%s %s", check.command, *flags);
    server->process->port = process_await_port(server->process, 0);
    check.command = NULL;
    return server;
}

bool marker_await_asleep(const struct recorder *server)
{
    return activity_await_rest(server->process, ASLEEP_MS, SPIN_MS);
}

void marker_pause(struct recorder *server)
{
    marker_await_asleep(server);
    recorder_pause(server);
}

void marker_accuse(const char *name, const char *format, ...)
{
    char *text = scratch_allocate(TEXT_BYTES);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, TEXT_BYTES, format, arguments);
    va_end(arguments);
    check.accusation = (struct charge){name, text};
    harness_fail("[%s] %s", name, text);
}

void marker_point_at(const struct call *call)
{
    check.exhibit = call;
}

void marker_suspect(const char *name, const char *text)
{
    check.suspicion = (struct charge){name, text};
}

bool marker_can_see(const struct recorder *server)
{
    marker_await_asleep(server);
    struct recording *recording = recorder_read(server);
    bool reads = false, writes = false;
    for (const struct call *call = recording->calls; call < recording->calls + recording->count;
         call++) {
        reads |= call->connection && call->action == CALL_READ;
        writes |= call->connection && call->action == CALL_WRITE;
    }
    recording_free(recording);
    return reads && writes;
}

void marker_require_sight(const struct recorder *server)
{
    if (marker_can_see(server))
        return;
    harness_fail(MARKER_NO_VERDICT "this check needs to see your server's calls, and cannot. %s",
                 recorder_is_loaded(server)
                     ? "It serves its clients without the C library's accept, read and write or "
                       "their relatives: perhaps with syscall(), stdio, splice or io_uring."
                     : "It does not load shared libraries: link it without -static.");
}
