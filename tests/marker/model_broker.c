/* What stage 09 adds: sessions that outlast a connection, and a log that is synced before
 * an ack. */
#include "marker/model.h"

#include "harness/harness.h"
#include "marker/data_folder.h"
#include "marker/evidence.h"

#include <string.h>
#include <sys/mman.h>

enum {
    SYNC_DELAY_MS = 100,
    MESSAGES = 2 /* the second comes when the sync for the session has long ended */
};

static const struct wire_connect lamp = {.id = "lamp", .keep_session = true};

static void leave_a_session(const struct recorder *server)
{
    struct device *device = device_connect_with(server->process->port, lamp);
    const uint8_t granted = device_subscribe(device, "hall/lamp", 1);
    if (granted == 0)
        marker_accuse("wrong-model", "Stage 09 keeps sessions, and delivers to them at QoS 1. We "
                                     "subscribed at QoS 1, and yours granted only QoS 0.");
    device_disconnect(device);
}

void model_expect_sessions(struct recorder *server)
{
    leave_a_session(server);
    device_publish(device_connect(server->process->port, "switch"), "hall/lamp", "on", 1);
    struct device *device = device_connect_with(server->process->port, lamp);
    if (!device->session_present)
        marker_accuse(
            "wrong-model",
            "Stage 09 keeps sessions. A client connected with Clean Session 0, subscribed, "
            "left and came back, and your CONNACK said that it had no session.");
    device_acknowledge(device, device_expect_message(device, "hall/lamp", "on"));
    device_disconnect(device);
}

static bool is_file_write(const struct call *call)
{
    return call->action == CALL_WRITE && call->kind == DESCRIPTOR_FILE && call->result > 0;
}

static bool is_sync(const struct call *call)
{
    return (call->action == CALL_SYNC && !call->error && call->argument != MS_ASYNC) ||
           (is_file_write(call) && call->writes_through);
}

/* The calls from the read of a PUBLISH on, and among them the write of its PUBACK. */
struct publication {
    const struct call *read, *ack, *end;
};

static struct publication find_publication(const struct evidence *evidence, int publisher)
{
    const struct connection_facts *facts = evidence_client(evidence, publisher);
    const struct call *ack = facts->last_write, *read = NULL;
    for (const struct call *call = facts->first_read; call < ack; call++) {
        if (call->connection == ack->connection && call->action == CALL_READ && call->result > 0)
            read = call;
    }
    if (!read)
        harness_fail(MARKER_NO_VERDICT "only some of your server's calls can be seen.");
    return (struct publication){read, ack, evidence->end};
}

static const struct call *find_write(const struct publication *publication,
                                     const struct data_file *file)
{
    for (const struct call *call = publication->read; call < publication->end; call++) {
        if (is_file_write(call) && call->inode == file->inode)
            return call;
    }
    return NULL;
}

/* msync is given an address, and syncfs covers a whole disk, so either may be for any file. */
static bool names_a_file(const struct call *sync)
{
    return sync->fd >= 0 && strcmp(sync->name, "syncfs") != 0;
}

/* A sync must begin after the message's write. A write through stdio or a mapping cannot be seen,
 * so then it must begin after the read, and after the file grew if the message made it grow. */
static bool covers(const struct publication *publication, const struct call *sync,
                   const struct data_file *file)
{
    if (names_a_file(sync) && sync->inode != file->inode)
        return false;
    const struct call *write = find_write(publication, file);
    if (write)
        return sync == write || sync->entered_ns >= write->returned_ns;
    const bool grew_later = names_a_file(sync) && file->size > file->earlier_size &&
                            sync->file_size == file->earlier_size;
    return sync->entered_ns >= publication->read->returned_ns && !grew_later;
}

/* Returns the first sync to end that covers the message in one of these files, or NULL. */
static const struct call *find_sync(const struct publication *publication,
                                    const struct data_file *files)
{
    for (const struct call *call = publication->read; call < publication->end; call++) {
        for (const struct data_file *file = files; file && is_sync(call); file = file->next) {
            if (covers(publication, call, file))
                return call;
        }
    }
    return NULL;
}

/* A broker that keeps its log in some other place is wrong, but its PUBACK may not be early. */
static void expect_no_log_elsewhere(const struct publication *publication,
                                    const struct data_file *files)
{
    for (const struct call *call = publication->read; call < publication->end; call++) {
        if (is_sync(call) && !data_folder_find(files, call->inode))
            harness_fail("your server called %s for a message, but no file in the folder that we "
                         "gave as --data-dir has changed. Does it keep its log there?",
                         call->name);
    }
}

static const char *describe_lapse(const struct call *ack, const struct call *sync, bool is_written)
{
    if (!is_written)
        return "for a message that had reached no file under --data-dir (what you give to fwrite "
               "stays in your own memory until fflush)";
    if (!sync)
        return "for a message whose file was not synced after the message had reached it";
    return sync->entered_ns < ack->entered_ns
               ? scratch_printf("while the %s for its message was still running", sync->name)
               : scratch_printf("before you called %s for its message", sync->name);
}

static void judge_acknowledgement(const struct publication *publication,
                                  const struct data_file *before, const struct data_file *after)
{
    const struct data_file *changed = data_folder_changes(before, after);
    if (!changed)
        expect_no_log_elsewhere(publication, after);
    const struct call *ack = publication->ack, *sync = find_sync(publication, changed);
    if (sync && sync->returned_ns && sync->returned_ns <= ack->entered_ns)
        return;
    marker_point_at(ack);
    marker_accuse("early-ack",
                  "You sent a PUBACK on fd %d %s. The publisher now forgets the message, and a "
                  "power cut would lose it. Write it to the log, wait for fdatasync to return, and "
                  "only then acknowledge it.",
                  ack->fd, describe_lapse(ack, sync, changed != NULL));
}

static const char *data_folder_of(const struct recorder *server)
{
    for (const char *const *word = server->process->words; *word; word++) {
        if (strcmp(*word, "--data-dir") == 0)
            return word[1];
    }
    harness_abort("this check must start the server with --data-dir");
}

static void publish_and_judge(struct recorder *server, struct device *publisher,
                              const char *payload)
{
    const char *folder = data_folder_of(server);
    const struct data_file *before = data_folder_read(folder, payload);
    device_publish(publisher, "hall/lamp", payload, 1);
    deadline_sleep_ms(SYNC_DELAY_MS);
    marker_await_asleep(server);
    const struct data_file *after = data_folder_read(folder, payload);
    const struct publication publication =
        find_publication(evidence_gather(recorder_read(server)), publisher->fd);
    judge_acknowledgement(&publication, before, after);
}

void model_expect_sync_before_ack(struct recorder *server)
{
    leave_a_session(server);
    struct device *publisher = device_connect(server->process->port, "switch");
    marker_require_sight(server);
    recorder_delay_syncs(server, SYNC_DELAY_MS);
    for (int i = 1; i <= MESSAGES; i++)
        publish_and_judge(server, publisher, scratch_printf("promise number %d", i));
    recorder_delay_syncs(server, 0);
    device_disconnect(publisher);
}
