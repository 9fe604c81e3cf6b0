/* Fields keep the names that they have in call.h and replay.h. A number that is 0 is left out,
 * which halves the file. Times are in microseconds. */
#include "replay/data.h"

#include "replay/source.h"

#include <inttypes.h>
#include <string.h>

static const char *const actions[] = {
    [CALL_LISTEN] = "listen",      [CALL_ACCEPT] = "accept",         [CALL_READ] = "read",
    [CALL_WRITE] = "write",        [CALL_SHUTDOWN] = "shutdown",     [CALL_CLOSE] = "close",
    [CALL_SYNC] = "sync",          [CALL_CREATE] = "create",         [CALL_SELECT] = "select",
    [CALL_POLL] = "poll",          [CALL_EPOLL_WAIT] = "epoll_wait", [CALL_EPOLL_CTL] = "epoll_ctl",
    [CALL_THREAD_START] = "start", [CALL_THREAD_END] = "end",        [CALL_SPAWN] = "spawn",
    [CALL_AWAIT] = "await",        [CALL_NOTIFY] = "notify",         [CALL_SLEEP] = "sleep"};

static const char *const descriptor_kinds[] = {
    [DESCRIPTOR_OTHER] = "other",           [DESCRIPTOR_LISTENER] = "listener",
    [DESCRIPTOR_CONNECTION] = "connection", [DESCRIPTOR_EPOLL] = "epoll",
    [DESCRIPTOR_WAKE_UP] = "wake-up",       [DESCRIPTOR_TIMER] = "timer",
    [DESCRIPTOR_SIGNAL] = "signal",         [DESCRIPTOR_FILE] = "file"};

static const char *const act_kinds[] = {
    [ACT_CONNECT] = "connect", [ACT_SEND] = "send",   [ACT_RECEIVE] = "receive",
    [ACT_GIVE_UP] = "give up", [ACT_CLOSE] = "close", [ACT_LOSE] = "lose",
    [ACT_MEASURE] = "measure", [ACT_NOTE] = "note",   [ACT_END] = "end"};

void data_write_bytes(FILE *out, const void *bytes, size_t length)
{
    putc('"', out);
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = ((const uint8_t *)bytes)[i];
        if (byte < ' ' || byte > '~' || strchr("\"\\<", byte))
            fprintf(out, "\\u%04x", byte);
        else
            putc(byte, out);
    }
    putc('"', out);
}

static void put_bytes(FILE *out, const char *key, const void *bytes, size_t length)
{
    fprintf(out, ",\"%s\":", key);
    data_write_bytes(out, bytes, length);
}

static void put_text(FILE *out, const char *key, const char *text)
{
    if (text)
        put_bytes(out, key, text, strlen(text));
}

static void put_number(FILE *out, const char *key, int64_t value)
{
    if (value != 0)
        fprintf(out, ",\"%s\":%" PRId64, key, value);
}

/* A time of 0 means never. The fraction keeps calls of one microsecond in order. */
static void put_time(FILE *out, const char *key, int64_t time_ns, int64_t origin_ns)
{
    if (time_ns != 0)
        fprintf(out, ",\"%s\":%.3f", key, (double)(time_ns - origin_ns) / 1000);
}

static void put_watches(FILE *out, const struct call *call)
{
    put_number(out, "watch_total", call->watch_total);
    for (uint32_t i = 0; i < call->watch_count; i++)
        fprintf(out, "%s[%" PRId32 ",%" PRIu32 ",%" PRIu32 "]%s", i ? "," : ",\"watches\":[",
                call->watches[i].fd, call->watches[i].asked, call->watches[i].ready,
                i + 1 == call->watch_count ? "]" : "");
}

static void write_call(FILE *out, const struct call *call, int64_t origin_ns)
{
    fprintf(out, "{\"action\":\"%s\"", actions[call->action]);
    put_text(out, "name", call->name);
    put_text(out, "text", call_describe(call));
    put_number(out, "process", call->process);
    put_number(out, "thread", call->thread);
    put_text(out, "thread_name", call->thread_name);
    put_number(out, "caller", (int64_t)call->caller);
    put_time(out, "entered", call->entered_ns, origin_ns);
    put_time(out, "returned", call->returned_ns, origin_ns);
    put_time(out, "last", call->repeats ? call->last_ns : 0, origin_ns);
    put_number(out, "repeats", (int64_t)call->repeats);
    put_number(out, "fd", call->fd);
    put_text(out, "kind", descriptor_kinds[call->kind]);
    put_number(out, "argument", call->argument);
    put_number(out, "epoll", call->epoll);
    put_number(out, "interest", call->interest);
    put_number(out, "timeout_ms", call->timeout_ms);
    put_number(out, "size", (int64_t)call->size);
    put_number(out, "object", (int64_t)call->object);
    put_number(out, "result", call->result);
    put_text(out, "error", call->error ? call_error_name(call->error) : NULL);
    put_number(out, "injected", call->injected);
    put_number(out, "blocking", call->blocking);
    put_number(out, "peeking", call->peeking);
    put_number(out, "writes_through", call->writes_through);
    put_number(out, "connection", call->connection);
    put_number(out, "peer_port", call->peer_port);
    put_number(out, "receive_queue", call->receive_queue);
    put_number(out, "send_queue", call->send_queue);
    put_number(out, "total_read", (int64_t)call->total_read);
    put_number(out, "total_written", (int64_t)call->total_written);
    if (call->kind == DESCRIPTOR_CONNECTION && call->data_length > 0)
        put_bytes(out, "data", call->data, call->data_length);
    put_watches(out, call);
    putc('}', out);
}

static void write_act(FILE *out, const struct act *act, int64_t origin_ns)
{
    fprintf(out, "{\"kind\":\"%s\"", act_kinds[act->kind]);
    put_time(out, "at", act->at_ns, origin_ns);
    put_number(out, "beat", act->beat);
    put_text(out, "client", act->client);
    put_number(out, "port", act->port);
    put_text(out, "note", act->note);
    put_number(out, "size", (int64_t)act->size);
    put_bytes(out, "data", act->data, act->size < ACT_DATA_BYTES ? act->size : ACT_DATA_BYTES);
    put_number(out, "receive_queue", act->receive_queue);
    put_number(out, "send_queue", act->send_queue);
    putc('}', out);
}

static void write_source(FILE *out, const struct source_line *source)
{
    fprintf(out, "{\"caller\":%" PRIu64, source->caller);
    put_text(out, "file", source->file);
    put_number(out, "line", source->number);
    put_text(out, "text", source->text);
    putc('}', out);
}

int64_t data_origin_ns(const struct replay_run *run)
{
    int64_t origin = run->act_count ? run->acts[0].at_ns : INT64_MAX;
    for (size_t i = 0; i < run->recording->count; i++)
        if (run->recording->calls[i].entered_ns < origin)
            origin = run->recording->calls[i].entered_ns;
    return origin - 1000;
}

static void write_run(FILE *out, const struct replay_run *run)
{
    const struct recording *recording = run->recording;
    int64_t origin_ns = data_origin_ns(run);
    fprintf(out, "{\"lost\":%" PRIu64 ",\"gap\":%zu", recording->lost, recording->gap);
    put_text(out, "label", run->label);
    put_number(out, "opening_beat", run->opening_beat);
    fputs(",\"calls\":[", out);
    for (size_t i = 0; i < recording->count; i++) {
        fputs(i ? ",\n" : "\n", out);
        write_call(out, &recording->calls[i], origin_ns);
    }
    fputs("],\"acts\":[", out);
    for (size_t i = 0; i < run->act_count; i++) {
        fputs(i ? ",\n" : "\n", out);
        write_act(out, &run->acts[i], origin_ns);
    }
    fputs("],\"sources\":[", out);
    const struct source_line *first = source_find_lines(recording);
    for (const struct source_line *source = first; source; source = source->next) {
        fputs(source == first ? "\n" : ",\n", out);
        write_source(out, source);
    }
    fputs("]}", out);
}

void data_write(FILE *out, const struct replay *replay)
{
    fputs("{\"runs\":[", out);
    for (size_t i = 0; i < replay->run_count; i++) {
        fputs(i ? ",\n" : "\n", out);
        write_run(out, &replay->runs[i]);
    }
    putc(']', out);
    put_text(out, "title", replay->title);
    put_text(out, "about", replay->about);
    put_text(out, "verdict", replay->verdict);
    if (replay->verdict && replay->fault_index < replay->runs[0].recording->count)
        fprintf(out, ",\"fault_index\":%zu", replay->fault_index);
    fputs("}\n", out);
}
