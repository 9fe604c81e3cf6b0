/* The runner is linked with --wrap for the log's two functions, which sends the store's
 * lines here. */
#include "support/rig.h"

#include "reactor/log.h"
#include "store/live_size.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static const char *_Atomic log_text = "";

static void keep_line(const char *format, va_list arguments)
{
    char line[1024];
    vsnprintf(line, sizeof line, format, arguments);
    pthread_mutex_lock(&log_lock);
    log_text = scratch_printf("%s%s\n", log_text, line);
    pthread_mutex_unlock(&log_lock);
}

void __wrap_reactor_log(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    keep_line(format, arguments);
    va_end(arguments);
}

void __wrap_reactor_log_at(enum reactor_log_level level, const char *format, ...)
{
    (void)level;
    va_list arguments;
    va_start(arguments, format);
    keep_line(format, arguments);
    va_end(arguments);
}

const char *rig_log(void)
{
    return log_text;
}

bool rig_logged(const char *text)
{
    return strstr(log_text, text) != NULL;
}

static void note_progress(void *context)
{
    struct rig *rig = context;
    rig->announced = store_durable(rig->store);
}

static void note_failure(void *context)
{
    ((struct rig *)context)->failures++;
}

int rig_try_open(struct rig *rig, const char *folder, struct store_options options)
{
    log_text = "";
    *rig = (struct rig){.folder = folder};
    options.directory = folder;
    options.progressed = note_progress;
    options.failed = note_failure;
    options.context = rig;
    struct store_image *image;
    const int result = store_open(&rig->store, &image, &options);
    if (result == 0)
        rig->image = flat_image_of(image);
    return result;
}

static void must_open(struct rig *rig, const char *folder, struct store_options options)
{
    if (rig_try_open(rig, folder, options) < 0)
        harness_fail("the store did not open: %s", rig_log());
}

struct rig *rig_open_with(const char *folder, struct store_options options)
{
    struct rig *rig = scratch_allocate(sizeof *rig);
    must_open(rig, folder, options);
    return rig;
}

struct rig *rig_open(const char *folder)
{
    return rig_open_with(folder, (struct store_options){0});
}

int rig_close(struct rig *rig)
{
    store_image_free(rig->image->source);
    return store_close(rig->store);
}

void rig_reopen(struct rig *rig)
{
    if (rig_close(rig) < 0)
        harness_fail("the store did not close: %s", rig_log());
    must_open(rig, rig->folder, (struct store_options){0});
}

bool rig_commit(struct rig *rig)
{
    const uint64_t position = store_sync_now(rig->store);
    for (struct deadline deadline = deadline_start(); rig->announced < position;) {
        if (rig->failures > 0)
            return false;
        deadline_pause(deadline, "a commit");
    }
    return true;
}

void rig_waste(struct rig *rig)
{
    static uint8_t filler[LIVE_SIZE_SLACK_BYTES + LIVE_SIZE_SLACK_BYTES / 8];
    store_publish(rig->store, &(struct store_publish){.message.payload = {filler, sizeof filler}});
}

void rig_compact(struct rig *rig)
{
    const uint64_t before = store_stats(rig->store).compactions;
    rig_waste(rig);
    for (struct deadline deadline = deadline_start();
         store_stats(rig->store).compactions == before;)
        deadline_pause(deadline, "a compaction");
}

static void note_backup(void *context, int result)
{
    ((struct rig *)context)->backup_result = result;
}

int rig_start_backup(struct rig *rig, const char *folder)
{
    rig->backup_result = 1;
    return store_backup(rig->store, folder, note_backup, rig);
}

int rig_await_backup(struct rig *rig)
{
    for (struct deadline deadline = deadline_start(); rig->backup_result == 1;)
        deadline_pause(deadline, "a backup");
    return rig->backup_result;
}

int rig_backup(struct rig *rig, const char *folder)
{
    const int result = rig_start_backup(rig, folder);
    return result < 0 ? result : rig_await_backup(rig);
}

void rig_add_queue(struct rig *rig, uint64_t key)
{
    store_put_queue(rig->store, &(struct store_queue){.key = key, .name = span_of("client")});
}

uint64_t rig_enqueue(struct rig *rig, uint64_t key, uint64_t number, struct span payload)
{
    const struct store_publish publish = {
        .message = {.topic = span_of("topic"), .payload = payload, .qos = 1},
        .entries = &(struct store_entry){.key = key, .number = number, .qos = 1},
        .entry_count = 1,
    };
    return store_publish(rig->store, &publish);
}

const char *rig_payloads(const struct rig *rig)
{
    const struct flat_image *image = rig->image;
    const char *text = "";
    for (size_t i = 0; image->queue_count > 0 && i < image->queues[0].entry_count; i++) {
        const struct span payload = image->messages[image->queues[0].entries[i].message].payload;
        text = scratch_printf("%s%.*s ", text, SPAN_ARGUMENTS(payload));
    }
    return text;
}
