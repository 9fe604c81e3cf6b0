#include "dashboard/metrics.h"

#include "base/time_units.h"

static struct metric gauge(const char *name, uint64_t value, const char *help)
{
    return (struct metric){name, METRIC_GAUGE, (double)value, help};
}

static struct metric counter(const char *name, uint64_t value, const char *help)
{
    return (struct metric){name, METRIC_COUNTER, (double)value, help};
}

struct metrics metrics_of_broker(const struct broker *broker)
{
    uint64_t total[COUNTER_KINDS];
    for (enum counter kind = 0; kind < COUNTER_KINDS; kind++)
        total[kind] = broker_total(broker, kind);
    const struct broker_stats stats = broker_stats(broker);
    return (struct metrics){{
        gauge("uptime_seconds", stats.uptime_ms / MS_PER_SECOND, "Time since the start."),
        gauge("clients_online", total[COUNT_CONNECTED], "Sessions that have a connection."),
        gauge("sessions", total[COUNT_SESSIONS], "Sessions, online or not."),
        gauge("subscriptions", total[COUNT_SUBSCRIPTIONS], "Subscriptions, shared ones too."),
        gauge("shared_subscriptions", total[COUNT_SHARED_SUBSCRIPTIONS], "Work queues' members."),
        gauge("queued_messages", total[COUNT_QUEUED], "Messages in queues or in flight."),
        gauge("retained_messages", stats.retained_count, "Retained messages, without $SYS."),
        gauge("retained_bytes", stats.retained_bytes, "What --max-retained-bytes counts."),
        gauge("delayed_messages", stats.delayed_count, "Messages that are not due yet."),
        gauge("memory_bytes", stats.memory_bytes, "What --max-memory counts."),
        gauge("memory_limit_bytes", broker_settings(broker)->limits.memory_bytes, "--max-memory."),
        counter("connects", total[COUNT_CONNECTS], "CONNECT packets accepted."),
        counter("messages_received", total[COUNT_PUBLISHES_RECEIVED], "PUBLISH packets received."),
        counter("messages_sent", total[COUNT_PUBLISHES_SENT], "PUBLISH packets sent."),
        counter("messages_dropped", total[COUNT_DROPPED], "Messages that a subscriber lost."),
        counter("messages_expired", total[COUNT_MESSAGES_EXPIRED], "Messages expired in a queue."),
        counter("sessions_expired", total[COUNT_SESSIONS_EXPIRED], "Sessions that expired."),
        counter("refusals", total[COUNT_REFUSED], "Packets refused by a limit or the ACL."),
        counter("payload_received_bytes", total[COUNT_PAYLOAD_BYTES_RECEIVED], "Payload received."),
        counter("payload_sent_bytes", total[COUNT_PAYLOAD_BYTES_SENT], "Payload sent."),
    }};
}

struct metrics metrics_of_loop(const struct event_loop *loop)
{
    const struct event_loop_stats stats = event_loop_stats(loop);
    return (struct metrics){{
        gauge("connections", stats.channels, "Sockets that the loop owns, without listeners."),
        counter("turns", stats.turns, "Turns of the loop."),
        counter("read_bytes", stats.bytes_read, "Bytes read from sockets."),
        counter("written_bytes", stats.bytes_written, "Bytes written to sockets."),
        {"waiting_seconds", METRIC_COUNTER, seconds_of(stats.waiting_ns), "Time in epoll_wait."},
        {"io_seconds", METRIC_COUNTER, seconds_of(stats.io_ns),
         "Time spent reading, handling input and writing."},
        {"task_seconds", METRIC_COUNTER, seconds_of(stats.task_ns), "Time in tasks and timers."},
        {"longest_turn_seconds", METRIC_GAUGE, seconds_of(stats.longest_turn_ns),
         "The longest turn since the start."},
    }};
}

struct metrics metrics_of_store(struct broker_store_stats stats)
{
    if (!stats.has_store)
        return (struct metrics){0};
    return (struct metrics){{
        gauge("disk_bytes", stats.disk_bytes, "The size of the data folder."),
        gauge("pending_bytes", stats.pending_bytes, "Records that wait for the disk."),
        counter("records", stats.records, "Records written."),
        counter("syncs", stats.syncs, "Syncs of the log."),
        counter("compactions", stats.compactions, "Snapshots that replaced older files."),
    }};
}

struct metrics metrics_of_bridge(struct bridge_watch bridge)
{
    if (bridge.bridge == NULL)
        return (struct metrics){0};
    const struct bridge_status status = bridge.status(bridge.bridge);
    return (struct metrics){{
        gauge("connected", status.address != NULL, "1 while the bridge is connected, else 0."),
        counter("messages_up", status.sent_up, "Messages that the remote broker took."),
        counter("messages_down", status.sent_down, "Messages from the remote broker."),
        counter("messages_set_aside", status.dead_letters, "Messages that became dead letters."),
    }};
}
