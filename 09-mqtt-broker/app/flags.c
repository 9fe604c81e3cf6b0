/* The table of settings, and --help. notes/settings.md says more about each row. */
#include "app/flags.h"

#include "base/text_file.h"

#define FIELD(name) offsetof(struct settings, name)
#define TEBIBYTES(count) ((uint64_t)(count) << 40)

/* A 32-bit process cannot address 4 GiB, so it would run out of memory before it met that limit. */
#define MAX_MEMORY (sizeof(size_t) > 4 ? "4G" : "1G")

enum {
    DAY_SECONDS = 24 * 60 * 60,
    BILLION = 1000 * 1000 * 1000,
    LONGEST_PACKET = 256 * 1024 * 1024, /* the most that MQTT's length field can say, rounded */
    HELP_COLUMN = 32,
};

/* clang-format off */
const struct flag flags[] = {
    {"config", "FILE", FLAG_TEXT, FIELD(config_file), NULL, 0, 0,
     "read `key value` lines; flags override them"},
    {"check-config", "", FLAG_SWITCH, FIELD(check_config), NULL, 0, 0,
     "check the settings and the access files, and exit"},
    {"mode", "mqtt|echo", FLAG_CHOICE, FIELD(mode), "mqtt", 0, 0,
     "the protocol to serve"},
    {"port", "N", FLAG_PORT, FIELD(port), "1883", 0, 0,
     "the port; 0 for any; 9000 for echo"},
    {"bind", "ADDR", FLAG_ADDRESS, FIELD(bind), "127.0.0.1", 0, 0,
     "the address of --port and --ws-port"},
    {"listener", "SPEC", FLAG_LISTENERS, FIELD(listeners), NULL, 0, 0,
     "'ADDR:PORT [ws|proxy] [anonymous]'"},
    {"backlog", "N", FLAG_NUMBER, FIELD(backlog), "4096", 1, INT32_MAX,
     "connections that may wait to be accepted"},
    {"threads", "N", FLAG_NUMBER, FIELD(threads), NULL, 1, 64,
     "worker loops (default one for each CPU)"},
    {"trigger", "level|edge", FLAG_CHOICE, FIELD(trigger), "level", 0, 0,
     "how epoll reports readiness"},
    {"trace", "", FLAG_SWITCH, FIELD(trace), NULL, 0, 0,
     "log every wait, read, write and packet"},
    {"log-level", "error|warning|info|debug", FLAG_CHOICE, FIELD(log_level), "info", 0, 0,
     "the last level to log"},

    {"password-file", "FILE", FLAG_TEXT, FIELD(password_file), NULL, 0, 0,
     "users and password hashes, as mosquitto's"},
    {"acl-file", "FILE", FLAG_TEXT, FIELD(acl_file), NULL, 0, 0,
     "who may use which topics, as mosquitto's"},
    {"allow-anonymous", "", FLAG_SWITCH, FIELD(allow_anonymous), NULL, 0, 0,
     "admit clients that give no user name"},
    {"add-user", "NAME", FLAG_TEXT, FIELD(add_user), NULL, 0, 0,
     "set a password in --password-file, and exit"},

    {"data-dir", "DIR", FLAG_TEXT, FIELD(data_dir), NULL, 0, 0,
     "keep sessions and messages across restarts"},
    {"sync", "always|interval", FLAG_CHOICE, FIELD(sync), "always", 0, 0,
     "when the store syncs to disk"},
    {"sync-interval-ms", "N", FLAG_NUMBER, FIELD(sync_interval_ms), "1000", 1, 3600000,
     "the period of --sync interval"},
    {"salvage", "", FLAG_SWITCH, FIELD(salvage), NULL, 0, 0,
     "keep what can be read of a damaged --data-dir"},

    {"kick", "ID", FLAG_TEXT, FIELD(kick), NULL, 0, 0,
     "have the running broker disconnect a client, and exit"},
    {"delete-session", "ID", FLAG_TEXT, FIELD(delete_session), NULL, 0, 0,
     "have it delete a session and its queue, and exit"},
    {"backup", "DIR", FLAG_TEXT, FIELD(backup), NULL, 0, 0,
     "have it copy its data to a new folder, and exit"},
    {"control", "PATH", FLAG_TEXT, FIELD(control_path), NULL, 0, 0,
     "the socket for those three (default in --data-dir)"},

    {"session-expiry", "SECONDS", FLAG_NUMBER, FIELD(session_expiry_seconds), "0", 0, BILLION,
     "end MQTT 3 sessions after this long away; 0 for never"},
    {"sys-interval", "SECONDS", FLAG_NUMBER, FIELD(sys_interval_seconds), "10", 0, DAY_SECONDS,
     "the period of $SYS counters; 0 for none"},
    {"shutdown-seconds", "N", FLAG_NUMBER, FIELD(shutdown_seconds), "5", 0, DAY_SECONDS,
     "time to flush after SIGTERM"},
    {"server-reference", "TEXT", FLAG_TEXT, FIELD(server_reference), NULL, 0, 0,
     "where MQTT 5 clients are sent at shutdown"},

    {"max-packet-size", "SIZE", FLAG_SIZE, FIELD(limits.packet_bytes), "16M", 32, LONGEST_PACKET,
     "the largest packet from a client"},
    {"connect-timeout", "SECONDS", FLAG_NUMBER, FIELD(limits.connect_seconds), "10", 1, DAY_SECONDS,
     "time from accept to CONNECT"},
    {"max-connections", "N", FLAG_NUMBER, FIELD(limits.connections), "1000000", 1, BILLION,
     "clients at one time"},
    {"max-subscriptions", "N", FLAG_NUMBER, FIELD(limits.subscriptions), "100000", 1, BILLION,
     "subscriptions of one client"},
    {"max-topic-levels", "N", FLAG_NUMBER, FIELD(limits.topic_levels), "200", 1, 1000,
     "levels of a topic or filter"},
    {"max-retained-bytes", "SIZE", FLAG_SIZE, FIELD(limits.retained_bytes), "1G", 1, TEBIBYTES(16),
     "all retained messages"},
    {"max-queue-bytes", "SIZE", FLAG_SIZE, FIELD(limits.queue_bytes), "256M", 1, TEBIBYTES(16),
     "the queue of one session or group"},
    {"max-parked-bytes", "SIZE", FLAG_SIZE, FIELD(limits.parked_bytes), "1M", 1, TEBIBYTES(16),
     "what is read from a slowed publisher"},
    {"max-memory", "SIZE", FLAG_SIZE, FIELD(limits.memory_bytes), MAX_MEMORY, 1, TEBIBYTES(16),
     "all that the broker holds for clients"},
    {"max-inflight", "N", FLAG_NUMBER, FIELD(limits.in_flight), "1024", 1, UINT16_MAX,
     "unacknowledged messages to one client"},
    {"max-keep-alive", "SECONDS", FLAG_NUMBER, FIELD(limits.keep_alive_seconds), "0", 0, UINT16_MAX,
     "the longest keep-alive; 0 for any"},
    {"max-delayed", "N", FLAG_NUMBER, FIELD(limits.delayed_messages), "1000000", 0, BILLION,
     "messages waiting under $delayed"},
    {"stall-seconds", "N", FLAG_NUMBER, FIELD(limits.stall_seconds), "10", 1, DAY_SECONDS,
     "how long a full queue may hold a publisher"},

    {"ws-port", "N", FLAG_PORT, FIELD(ws_port), "off", 0, 0,
     "MQTT over WebSocket"},
    {"ws-origin", "ORIGIN", FLAG_ORIGINS, FIELD(ws_origins), NULL, 0, 0,
     "a web site whose pages may connect"},
    {"proxy-port", "N", FLAG_PORT, FIELD(proxy_port), "off", 0, 0,
     "MQTT behind the PROXY protocol"},
    {"proxy-bind", "ADDR", FLAG_ADDRESS, FIELD(proxy_bind), "127.0.0.1", 0, 0,
     "the address of --proxy-port"},
    {"http-port", "N", FLAG_PORT, FIELD(http_port), "off", 0, 0,
     "the dashboard and /metrics"},
    {"http-bind", "ADDR", FLAG_ADDRESS, FIELD(http_bind), "127.0.0.1", 0, 0,
     "the address of --http-port"},
    {"http-password", "TEXT", FLAG_TEXT, FIELD(http_password), NULL, 0, 0,
     "the dashboard's password"},
    {"http-host", "NAME", FLAG_NAMES, FIELD(http_hosts), NULL, 0, 0,
     "another name that the dashboard answers to"},

    {"bridge-address", "HOST:PORT", FLAG_ENDPOINTS, FIELD(bridge.addresses), NULL, 0, 0,
     "a node of the broker to bridge to"},
    {"bridge-up", "FILTER", FLAG_FILTERS, FIELD(bridge.up), NULL, 0, 0,
     "topics to forward to it"},
    {"bridge-down", "FILTER", FLAG_FILTERS, FIELD(bridge.down), NULL, 0, 0,
     "topics to fetch from it"},
    {"bridge-topic-prefix", "PREFIX", FLAG_TEXT, FIELD(bridge.topic_prefix), NULL, 0, 0,
     "what those topics start with there"},
    {"bridge-client-id", "ID", FLAG_TEXT, FIELD(bridge.client_id), NULL, 0, 0,
     "this broker's client id there"},
    {"bridge-user", "NAME", FLAG_TEXT, FIELD(bridge.user), NULL, 0, 0,
     "its user name there"},
    {"bridge-password", "TEXT", FLAG_TEXT, FIELD(bridge.password), NULL, 0, 0,
     "its password there"},
    {"bridge-reject-seconds", "N", FLAG_NUMBER, FIELD(bridge.reject_seconds), "20", 0, 3600,
     "how long a rejected message is retried"},
};
/* clang-format on */

const size_t flag_count = sizeof flags / sizeof flags[0];
_Static_assert(sizeof flags / sizeof flags[0] <= MAX_FLAGS, "MAX_FLAGS is too small");

static bool is_among(const struct flag *flag, const char *names)
{
    for (struct span rest = span_of(names); rest.length > 0;) {
        if (text_is(text_next_word(&rest), flag->name))
            return true;
    }
    return false;
}

bool flag_is_for_command_line_only(const struct flag *flag)
{
    return is_among(flag, "config check-config add-user kick delete-session backup");
}

bool flag_is_reloadable(const struct flag *flag)
{
    return is_among(flag, "password-file acl-file allow-anonymous log-level");
}

const struct flag *flag_find(struct span name)
{
    for (size_t i = 0; i < flag_count; i++) {
        if (text_is(name, flags[i].name))
            return &flags[i];
    }
    return NULL;
}

/* These would make an abbreviation ambiguous that scripts may be using, such as --back or --d. */
static bool must_be_written_out(const struct flag *flag)
{
    return is_among(flag, "backup delete-session session-expiry");
}

const struct flag *flag_find_abbreviated(struct span name)
{
    const struct flag *found = NULL;
    size_t count = 0;
    for (size_t i = 0; i < flag_count; i++) {
        if (span_starts_with(span_of(flags[i].name), name) && !must_be_written_out(&flags[i])) {
            found = &flags[i];
            count++;
        }
    }
    return count == 1 && flag_find(name) == NULL ? found : flag_find(name);
}

static void print_row(const char *name, const char *placeholder, const char *help)
{
    const int used = printf("  --%s %s", name, placeholder);
    printf("%*s%s", used < HELP_COLUMN ? HELP_COLUMN - used : 1, "", help);
}

void flags_print_help(const char *program)
{
    printf("Usage: %s [FLAG]...\nAn MQTT 3.1, 3.1.1 and 5.0 broker. A SIZE may end in K, M or G.\n",
           program);
    for (const struct flag *flag = flags; flag < flags + flag_count; flag++) {
        putchar('\n');
        print_row(flag->name, flag->placeholder, flag->help);
        if (flag->initial != NULL)
            printf(" (default %s)", flag->initial);
        if (flag_is_repeatable(flag))
            printf(" (repeatable)");
    }
    putchar('\n');
    print_row("help", "", "print this, and exit\n");
    print_row("version", "", "print the version, and exit\n");
}
