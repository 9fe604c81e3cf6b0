/* Puts the page together from its parts and its data, and writes the two files. */
#include "replay/replay.h"

#include "harness/scratch.h"
#include "replay/data.h"
#include "replay/trace.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* Each script uses only those before it. */
static const char *const scripts[] = {"text.js",     "mqtt.js",    "timeline.js",  "events.js",
                                      "findings.js", "run.js",     "sentences.js", "drawing.js",
                                      "cast.js",     "picture.js", "lanes.js",     "player.js"};

/* The policy forbids the page to fetch anything, whatever a recording holds. */
static const char head[] =
    "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
    "script-src 'unsafe-inline'; style-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\">\n<title>Replay</title>\n";

static bool copy_part(FILE *out, const char *before, const char *name, const char *after)
{
    FILE *part = fopen(scratch_printf("tests/replay/page/%s", name), "re");
    if (!part)
        return false;
    fputs(before, out);
    for (int byte; (byte = getc(part)) != EOF;)
        putc(byte, out);
    fputs(after, out);
    return fclose(part) == 0;
}

static bool write_page(FILE *out, const struct replay *replay)
{
    fputs(head, out);
    if (!copy_part(out, "<style>\n", "style.css", "</style>\n") ||
        !copy_part(out, "", "body.html", ""))
        return false;
    fputs("<script id=\"data\" type=\"application/json\">\n", out);
    data_write(out, replay);
    fputs("</script>\n", out);
    for (size_t i = 0; i < sizeof scripts / sizeof *scripts; i++)
        if (!copy_part(out, "<script>\n\"use strict\";\n", scripts[i], "</script>\n"))
            return false;
    return true;
}

static bool write_trace(FILE *out, const struct replay *replay)
{
    trace_write(out, replay);
    return true;
}

static bool write_file(const char *path, bool (*fill)(FILE *, const struct replay *),
                       const struct replay *replay)
{
    FILE *out = fopen(path, "we");
    if (!out)
        return false;
    bool filled = fill(out, replay) && !ferror(out);
    return fclose(out) == 0 && filled;
}

static bool make_folders(const char *folder)
{
    char *path = scratch_printf("%s/", folder);
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(path, 0777) < 0 && errno != EEXIST)
            return false;
        *slash = '/';
    }
    return true;
}

const char *replay_write_runs(const struct replay *replay, const char *folder)
{
    const char *page = scratch_printf("%s/replay.html", folder);
    bool written = make_folders(folder) && write_file(page, write_page, replay) &&
                   write_file(scratch_printf("%s/trace.json", folder), write_trace, replay);
    return written ? page : NULL;
}

const char *replay_write(const struct recording *recording, size_t fault_index, const char *title,
                         const char *verdict, const char *folder)
{
    const char *slash = strrchr(recording->program, '/');
    const struct replay replay = {
        .title = title,
        .verdict = verdict ? verdict : "",
        .fault_index = fault_index,
        .runs = {{.label = slash ? slash + 1 : "", .recording = recording}},
        .run_count = 1};
    return replay_write_runs(&replay, folder);
}
