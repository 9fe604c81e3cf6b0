/* The marker numbers its clients, and shows the calls that concern one of them. A step's story has
 * names, and its faults often lie between two clients. So where a check has guests, those two parts
 * of the marker's text are replaced. */
#include "harness/observer.h"
#include "learn/check/check.h"

#include <stdio.h>
#include <string.h>

enum {
    NAMED_GUESTS = 4,
    SHOWN_CALLS = 14
};

static const char CALLS_HEADING[] = "Your server's calls:\n";

static struct {
    const char *name;
    uint16_t port;
} guests[NAMED_GUESTS]; /* the latest first */

static const char *question;
static const char *(*marker_explain)(const char *message);

static bool begins_with(const char *line, const char *start)
{
    return strncmp(line, start, strlen(start)) == 0;
}

/* Replaces a heading, and the indented lines under it. */
static const char *replace_section(const char *text, const char *heading, const char *replacement)
{
    const char *start = strstr(text, heading);
    if (!start)
        return text;
    const char *end = strchr(start, '\n');
    while (end && end[1] == ' ')
        end = strchr(end + 1, '\n');
    return scratch_printf("%.*s%s%s", (int)(start - text), text, replacement, end ? end + 1 : "");
}

static const char *name_descriptors(const struct recording *recording)
{
    const char *names = "";
    for (size_t i = 0; i < recording->count; i++) {
        const struct call *call = &recording->calls[i];
        for (size_t g = 0; g < NAMED_GUESTS && call->action == CALL_ACCEPT; g++) {
            if (guests[g].name && guests[g].port == call->peer_port)
                names = scratch_printf("%s%s %s as fd %d", names, *names ? "," : "", guests[g].name,
                                       (int)call->result);
        }
    }
    return *names ? scratch_printf("Your server accepted%s.\n", names) : "";
}

/* A timer's ticks would crowd out everything else while the check waits. */
static bool is_tick(const struct recording *recording, const struct call *call)
{
    if (call->action != CALL_EPOLL_WAIT || call->watch_count != 1)
        return call->kind == DESCRIPTOR_TIMER;
    for (const struct call *next = call + 1; next < recording->calls + recording->count; next++) {
        if (next->thread == call->thread)
            return next->kind == DESCRIPTOR_TIMER;
    }
    return false;
}

static const char *list_last_calls(const struct recording *recording)
{
    bool has_threads = false;
    for (size_t i = 0; i < recording->count; i++)
        has_threads |= recording->calls[i].thread != recording->calls[0].thread;
    const char *text = "";
    for (size_t i = recording->count, shown = 0; i-- > 0 && shown < SHOWN_CALLS;) {
        const struct call *call = &recording->calls[i];
        if (call->action == CALL_AWAIT || is_tick(recording, call))
            continue;
        text = scratch_printf("    %s%s\n%s",
                              has_threads ? scratch_printf("thread %d: ", call->thread) : "",
                              call_describe(call), text);
        shown++;
    }
    return scratch_printf("%s%s", CALLS_HEADING, text);
}

static const char *explain(const char *message)
{
    const char *text = marker_explain(message);
    const char *asked = question ? scratch_printf("Ask yourself: %s\n", question) : "";
    if (!server_recorder())
        return text;
    const struct recording *recording = recorder_read(server_recorder());
    bool is_diagnosed = text[0] == '[';
    text = replace_section(text, "Our clients",
                           scratch_printf("%s%s", asked, name_descriptors(recording)));
    return is_diagnosed ? text : replace_section(text, CALLS_HEADING, list_last_calls(recording));
}

void verdict_note_guest(struct guest guest)
{
    memmove(guests + 1, guests, sizeof guests - sizeof *guests);
    guests[0].name = guest.name;
    guests[0].port = recorder_client_port(guest.fd);
    if (harness_observer.explain != explain) {
        marker_explain = harness_observer.explain;
        harness_observer.explain = explain;
    }
}

void verdict_ask(const char *new_question)
{
    question = new_question;
}

static void print_line(const char *line, const char *builds)
{
    const char *state = begins_with(line, builds) ? strstr(line, "/server ") : NULL;
    if (state)
        printf("\nYour %s\n", state + 1);
    else if (begins_with(line, "Our clients") || begins_with(line, "Your server's calls"))
        printf("\n%s\n", line);
    else if (begins_with(line, "gave up"))
        printf("The check %s\n", line);
    else if (*line && !begins_with(line, "We ran:") && !begins_with(line, builds) &&
             !begins_with(line, "--")) /* those are the command, which the story has told */
        puts(line);
}

void verdict_print(char *verdict, const char *builds)
{
    bool has_report = strstr(verdict, "Sanitizer:") || strstr(verdict, "runtime error:");
    bool in_dump = false; /* AddressSanitizer ends with 30 lines that only its developers need */
    puts("What went wrong:");
    for (const char *line; (line = strsep(&verdict, "\n"));) {
        in_dump = begins_with(line, "Shadow bytes") || (in_dump && !begins_with(line, "Lesson:"));
        if (!in_dump)
            print_line(line, builds);
    }
    if (has_report)
        puts("\nThe report in that log is from a sanitizer: extra tests that `make learn` builds\n"
             "into your program. They stop it at a misuse of memory, such as an index past the\n"
             "end of an array, or at a data race. Begin at the first line that names your file.");
}
