/* Appends each record that a client sends to logbook.txt, and answers "stored" once it is on the
 * disk. Records and answers follow their length, in two bytes:
 *
 *     printf '\0\5hello' | nc -N 127.0.0.1 9000
 *
 * Waiting for the disk would stall every client of the loop, so a business pool does that. */
#include "reactor/business_pool.h"
#include "reactor/framers.h"
#include "reactor/log.h"
#include "reactor/memory.h"
#include "reactor/serve.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    POOL_THREADS = 4,
    MAX_JOBS = 4096,
    LENGTH_WIDTH = 2,
    MAX_RECORD = 4096,
};

static struct business_pool *pool;
static int logbook;

/* A job has its own copy of the record, since the channel may close while the job is away. */
struct entry {
    struct business_job job;
    bool is_stored;
    size_t length;
    char line[];
};

/* On a pool thread. */
static void store(struct business_job *job)
{
    struct entry *entry = CONTAINER_OF(job, struct entry, job);
    entry->is_stored = write(logbook, entry->line, entry->length) == (ssize_t)entry->length &&
                       fdatasync(logbook) == 0;
}

/* Back on the channel's loop. */
static void answer(struct business_job *job, struct channel *channel)
{
    struct entry *entry = CONTAINER_OF(job, struct entry, job);
    if (channel != NULL) {
        const char *text = entry->is_stored ? "stored" : "failed";
        struct pipeline_message reply = {PIPELINE_BYTES,
                                         .bytes = {(const uint8_t *)text, strlen(text), NULL}};
        channel_write(channel, &reply, NULL);
        if (channel_is_writable(channel))
            channel_resume_reading(channel);
        else
            channel_abort(channel); /* it does not read its answers */
    }
    free(entry);
}

static void read_record(struct handler_context *context, struct pipeline_message *record)
{
    const size_t length = record->bytes.length;
    struct entry *entry = reactor_alloc(sizeof *entry + length + 1);
    *entry = (struct entry){.job = {.work = store, .done = answer}, .length = length + 1};
    memcpy(entry->line, record->bytes.data, length);
    entry->line[length] = '\n';

    if (business_pool_submit(pool, context->channel, &entry->job) == 0) {
        channel_pause_reading(context->channel); /* so that one client cannot fill the pool */
    } else {
        free(entry);
        handler_fire_error(context, "too many records are waiting for the disk");
    }
}

static void initialize(struct channel *channel, void *context)
{
    static const struct handler records = {.name = "records", .read = read_record};
    (void)context;
    length_framer_add(channel, LENGTH_WIDTH, MAX_RECORD);
    pipeline_add_last(channel, &records);
}

int main(int argc, char **argv)
{
    static const struct channel_options options = {.initialize = initialize};
    logbook = open("logbook.txt", O_WRONLY | O_CREAT | O_APPEND, 0644);
    if (logbook < 0 || business_pool_start(&pool, POOL_THREADS, MAX_JOBS) < 0) {
        reactor_log("cannot open logbook.txt, or cannot start the pool's threads");
        return EXIT_FAILURE;
    }
    const int status = serve_until_stopped(argc, argv, 0, &options);
    business_pool_stop(pool);
    business_pool_free(pool);
    return status;
}
