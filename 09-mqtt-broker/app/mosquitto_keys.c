#include "app/mosquitto_keys.h"

#include "app/flags.h"
#include "base/text_file.h"

#include <stdlib.h>

struct translation {
    const char *theirs;
    const char *ours;
};

/* Keys that take the same value under another name. Those that differ only in having _ for our -,
 * such as password_file, need no row. */
static const struct translation renamed[] = {
    {"persistence_location", "data-dir"},
    {"bind_address", "bind"},
    {"message_size_limit", "max-packet-size"},
    {"max_inflight_messages", "max-inflight"},
    {"max_keepalive", "max-keep-alive"},
    {"max_queued_bytes", "max-queue-bytes"},
    {"memory_limit", "max-memory"},
    {"address", "bridge-address"},
    {"remote_clientid", "bridge-client-id"},
    {"remote_username", "bridge-user"},
};

#define NO_TLS "end TLS at a proxy in front of the broker, and write `proxy-port N`"

static const struct translation explained[] = {
    {"persistence", "write `data-dir DIR` to keep data on disk"},
    {"persistence_file", "write `data-dir DIR`; the broker names the files in it"},
    {"autosave_interval", "leave it out: with `data-dir DIR`, each change is saved as it happens"},
    {"max_queued_messages", "write `max-queue-bytes SIZE`, which limits a queue by its bytes"},
    {"protocol", "for WebSocket, write `listener ADDR:PORT ws`; otherwise leave it out"},
    {"per_listener_settings", "leave it out, and write `listener ADDR:PORT anonymous` for a "
                              "listener that needs no password"},
    {"connection", "write `bridge-client-id ID`; there is one bridge"},
    {"topic", "write `bridge-up FILTER` or `bridge-down FILTER`"},
    {"remote_password", "write `bridge-password` and the same password"},
    {"cafile", NO_TLS},
    {"certfile", NO_TLS},
    {"keyfile", NO_TLS},
    {"persistent_client_expiration", "write `session-expiry SECONDS`"},
    {"log_type", "write `log-level` and one of error, warning, info and debug"},
    {"log_dest", "leave it out: the log goes to stderr"},
    {"include_dir", "leave it out, and put all settings in one file"},
    {"pid_file", "leave it out: the broker stays in the foreground"},
    {"user", "leave it out, and start the broker as that user"},
};

static const char *translate(const struct translation *table, size_t count, struct span key)
{
    for (size_t i = 0; i < count; i++) {
        if (text_is(key, table[i].theirs))
            return table[i].ours;
    }
    return NULL;
}

/* Our name for the key, or NULL. */
static const char *find_our_key(struct span key)
{
    char *dashed = text_copy(key);
    for (char *mark = dashed; (mark = strchr(mark, '_')) != NULL;)
        *mark = '-';
    const struct flag *flag = flag_find(span_of(dashed));
    free(dashed);
    return flag != NULL ? flag->name : translate(renamed, sizeof renamed / sizeof renamed[0], key);
}

/* Mosquitto's form is "listener PORT [ADDR]", and without an address it listens on all of them. */
static bool advise_on_listener(struct text *advice, struct span value)
{
    uint64_t port;
    if (!text_to_number(text_next_word(&value), UINT16_MAX, &port) || port == 0)
        return false;
    if (value.length == 0 || text_is(value, "localhost"))
        value = span_of(value.length == 0 ? "0.0.0.0" : "127.0.0.1");
    const bool is_ipv6 = memchr(value.data, ':', value.length) != NULL;
    text_printf(advice, "write `listener %s%.*s%s:%u`", is_ipv6 ? "[" : "", SPAN_ARGUMENTS(value),
                is_ipv6 ? "]" : "", (unsigned)port);
    return true;
}

bool mosquitto_keys_advise(struct text *advice, struct span key, struct span value)
{
    if (text_is(key, "listener"))
        return advise_on_listener(advice, value);
    const char *explanation = translate(explained, sizeof explained / sizeof explained[0], key);
    if (explanation != NULL) {
        text_printf(advice, "%s", explanation);
        return true;
    }
    const char *our_key = find_our_key(key);
    if (our_key == NULL || text_is(key, our_key))
        return false;
    if (strcmp(our_key, "http-password") == 0 || strcmp(our_key, "bridge-password") == 0)
        value = span_of("TEXT"); /* a password stays out of the log */
    text_printf(advice, "write `%s %.*s`", our_key, SPAN_ARGUMENTS(value));
    return true;
}
