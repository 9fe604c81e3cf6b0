/* What stage 09 adds: sessions that outlast a connection, and a log that is synced before
 * an ack. */
#include "marker/model.h"

#include "harness/harness.h"
#include "marker/evidence.h"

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

/* A sync counts if it began after the message's write, and ended before the PUBACK's. Writes
 * through stdio or a mapping cannot be seen, so for those it need only begin after the read. */
static void judge_acknowledgement(const struct evidence *evidence, int publisher)
{
    const struct connection_facts *facts = evidence_client(evidence, publisher);
    const struct call *ack = facts->last_write, *read = NULL, *write = NULL, *sync = NULL;
    for (const struct call *call = facts->first_read; call < ack; call++) {
        if (call->connection == ack->connection && call->action == CALL_READ && call->result > 0)
            read = call;
    }
    if (!read)
        harness_fail(MARKER_NO_VERDICT "only some of your server's calls can be seen.");
    for (const struct call *call = read; call < evidence->end && !write; call++)
        write = is_file_write(call) ? call : NULL;
    for (const struct call *call = read; call < evidence->end; call++) {
        if (!is_sync(call) ||
            (call != write && call->entered_ns < (write ? write : read)->returned_ns))
            continue;
        if (call->returned_ns && call->returned_ns <= ack->entered_ns)
            return;
        sync = sync ? sync : call;
    }
    marker_point_at(ack);
    marker_accuse("early-ack",
                  "You sent a PUBACK on fd %d %s. The publisher now forgets the message, and a "
                  "power cut would lose it. Write it to the log, wait for fdatasync to return, and "
                  "only then acknowledge it.",
                  ack->fd,
                  !sync ? (write ? "for a message that was written to a file and not synced"
                                 : "for a message that was not synced to a file")
                  : sync->entered_ns < ack->entered_ns
                      ? scratch_printf("while the %s for its message was still running", sync->name)
                      : scratch_printf("before you called %s for its message", sync->name));
}

void model_expect_sync_before_ack(struct recorder *server)
{
    leave_a_session(server);
    struct device *publisher = device_connect(server->process->port, "switch");
    marker_require_sight(server);
    recorder_delay_syncs(server, SYNC_DELAY_MS);
    for (int i = 0; i < MESSAGES; i++) {
        device_publish(publisher, "hall/lamp", "on", 1);
        deadline_sleep_ms(SYNC_DELAY_MS);
        marker_await_asleep(server);
        judge_acknowledgement(evidence_gather(recorder_read(server)), publisher->fd);
    }
    recorder_delay_syncs(server, 0);
    device_disconnect(publisher);
}
