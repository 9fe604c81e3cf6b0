/* Everything that flags and the configuration file can set. notes/settings.md gives each setting's
 * meaning and default. The struct is filled in before the broker starts and never changes after
 * that, so any thread may read it. */
#ifndef INCLUDE_SETTINGS_H
#define INCLUDE_SETTINGS_H

#include "reactor/event_loop_group.h"
#include "reactor/log.h"

enum settings_mode {
    MODE_MQTT,
    MODE_ECHO,
};

enum store_sync {
    STORE_SYNC_ALWAYS,   /* durable means synced */
    STORE_SYNC_INTERVAL, /* durable means written; synced within --sync-interval */
};

enum {
    PORT_OFF = -1,
};

/* The values of a flag that may be repeated. */
struct string_list {
    const char **items;
    size_t count;
};

struct limits {
    uint64_t packet_bytes;       /* --max-packet-size */
    uint64_t connect_seconds;    /* --connect-timeout */
    uint64_t connections;        /* --max-connections */
    uint64_t subscriptions;      /* --max-subscriptions, of one client */
    uint64_t topic_levels;       /* --max-topic-levels */
    uint64_t retained_bytes;     /* --max-retained-bytes */
    uint64_t queue_bytes;        /* --max-queue-bytes, of one session or group */
    uint64_t parked_bytes;       /* --max-parked-bytes, of one slowed publisher */
    uint64_t memory_bytes;       /* --max-memory */
    uint64_t in_flight;          /* --max-inflight, towards one client */
    uint64_t keep_alive_seconds; /* --max-keep-alive; 0: the client's choice */
    uint64_t delayed_messages;   /* --max-delayed */
    uint64_t stall_seconds;      /* --stall-seconds */
};

struct bridge_settings {
    struct string_list addresses; /* --bridge-address HOST:PORT; none: no bridge */
    struct string_list up;        /* these two are filters; a prefix has had "/#" added */
    struct string_list down;
    const char *topic_prefix;
    const char *client_id;
    const char *user;
    const char *password;
    uint64_t reject_seconds;
};

/* A string that was not given is NULL. */
struct settings {
    enum settings_mode mode;
    const char *bind;
    int32_t port;                 /* PORT_OFF if --listener has taken its place */
    struct string_list listeners; /* --listener, as written */
    uint64_t backlog;
    uint64_t threads; /* 0: one for each CPU */
    enum event_loop_trigger trigger;
    bool trace;
    enum reactor_log_level log_level;
    bool check_config;
    const char *config_file;

    const char *password_file;
    const char *acl_file;
    bool allow_anonymous;
    const char *add_user;

    const char *data_dir;
    enum store_sync sync;
    uint64_t sync_interval_ms;
    bool salvage;

    const char *control_path;
    const char *kick;
    const char *delete_session;
    const char *backup;

    uint64_t session_expiry_seconds; /* of MQTT 3's stored sessions; 0: never */
    uint64_t sys_interval_seconds;   /* 0: no $SYS counters */
    uint64_t shutdown_seconds;
    const char *server_reference;
    struct limits limits;

    int32_t ws_port;
    struct string_list ws_origins;
    int32_t proxy_port;
    const char *proxy_bind;
    int32_t http_port;
    const char *http_bind;
    const char *http_password;
    struct string_list http_hosts;
    struct bridge_settings bridge;

    /* What the values above cannot show: how they were given. */
    bool bind_was_given;
    bool anonymous_was_given;
    bool address_was_repeated; /* --port or --bind came twice on the command line */
};

#endif
