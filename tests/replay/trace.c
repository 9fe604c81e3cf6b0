#include "replay/trace.h"

#include "replay/data.h"

#include <inttypes.h>
#include <string.h>

static void write_text(FILE *out, const char *text)
{
    data_write_bytes(out, text, strlen(text));
}

static int64_t find_end_ns(const struct replay_run *run)
{
    int64_t end = run->act_count ? run->acts[run->act_count - 1].at_ns : 0;
    for (size_t i = 0; i < run->recording->count; i++) {
        const struct call *call = &run->recording->calls[i];
        int64_t last = call->repeats ? call->last_ns : call->returned_ns;
        if (last == 0)
            last = call->entered_ns;
        if (last > end)
            end = last;
    }
    return end;
}

static void begin_event(FILE *out, const char *phase, const char *name, const struct call *call)
{
    fprintf(out, ",\n{\"ph\":\"%s\",\"pid\":%" PRId32 ",\"tid\":%" PRId32 ",\"name\":", phase,
            call->process, call->thread);
    write_text(out, name);
}

/* A thread names itself after it has started, so its last call has its true name. */
static void name_thread(FILE *out, const struct recording *recording, size_t first)
{
    const struct call *last = &recording->calls[recording->count - 1];
    while (last->thread != recording->calls[first].thread)
        last--;
    begin_event(out, "M", "thread_name", last);
    fputs(",\"args\":{\"name\":", out);
    write_text(out, last->thread == last->process ? "main" : last->thread_name);
    fputs("}}", out);
}

/* A call that never returned lasts until the end of the run. A folded call is its first time. */
static void write_call(FILE *out, const struct call *call, int64_t origin_ns, int64_t end_ns)
{
    int64_t returned_ns = call->returned_ns ? call->returned_ns : end_ns;
    begin_event(out, "X", call->name, call);
    fprintf(out, ",\"ts\":%.3f,\"dur\":%.3f,\"args\":{\"call\":",
            (double)(call->entered_ns - origin_ns) / 1000,
            (double)(returned_ns - call->entered_ns) / 1000);
    write_text(out, call_describe(call));
    if (call->fd >= 0)
        fprintf(out, ",\"fd\":%" PRId32, call->fd);
    if (call->returned_ns)
        fprintf(out, ",\"result\":%" PRId64, call->result);
    if (call->error)
        fprintf(out, ",\"error\":\"%s\"", call_error_name(call->error));
    if (call->repeats)
        fprintf(out, ",\"repeats\":%" PRIu64, call->repeats);
    fputs("}}", out);
}

static void write_run(FILE *out, const struct replay_run *run)
{
    const struct recording *recording = run->recording;
    int64_t origin_ns = data_origin_ns(run);
    int64_t end_ns = find_end_ns(run);
    fprintf(out,
            "{\"ph\":\"M\",\"pid\":%" PRId32 ",\"name\":\"process_name\",\"args\":{"
            "\"calls_left_out\":%" PRIu64 ",\"name\":",
            recording->count ? recording->calls[0].process : 0, recording->lost);
    write_text(out, run->label);
    fputs("}}", out);
    for (size_t i = 0; i < recording->count; i++) {
        const struct call *call = &recording->calls[i];
        if (i == 0 || call->action == CALL_THREAD_START)
            name_thread(out, recording, i);
        if (call->action != CALL_THREAD_START && call->action != CALL_THREAD_END)
            write_call(out, call, origin_ns, end_ns);
    }
}

void trace_write(FILE *out, const struct replay *replay)
{
    fputs("{\"traceEvents\":[", out);
    for (size_t i = 0; i < replay->run_count; i++) {
        fputs(i ? ",\n" : "\n", out);
        write_run(out, &replay->runs[i]);
    }
    fputs("\n]}\n", out);
}
