#include "app/combinations.h"

#include "admin/admin_command.h"
#include "app/listener_plan.h"
#include "base/address.h"
#include "bridge/names.h"
#include "codec/topic.h"
#include "reactor/log.h"

#include <stdlib.h>

/* Logs the message if `is_fault`, and returns the number of faults: 0 or 1. */
static size_t refuse_if(bool is_fault, const char *message)
{
    if (is_fault)
        reactor_log("%s", message);
    return is_fault;
}

static bool is_open_to_the_network(const struct settings *settings,
                                   const struct listener_spec *spec)
{
    /* With --mode echo, a WebSocket or PROXY listener still speaks MQTT. */
    const bool speaks_mqtt =
        spec->kind == LISTENER_PLAIN ? settings->mode == MODE_MQTT : spec->kind != LISTENER_HTTP;
    return speaks_mqtt && !spec->admits_anonymous && !address_is_loopback(spec->address);
}

/* For a broker that checks no passwords. */
static size_t refuse_open_listeners(const struct settings *settings)
{
    const struct listener_plan plan = listener_plan_make(settings);
    const char *reported = ""; /* --port and --ws-port share --bind, and one line is enough */
    size_t faults = 0;
    for (const struct listener_spec *spec = plan.items; spec < plan.items + plan.count; spec++) {
        if (!is_open_to_the_network(settings, spec) || strcmp(spec->address_flag, reported) == 0)
            continue;
        reported = spec->address_flag;
        reactor_log("%s beyond loopback would let anyone in; "
                    "give --password-file FILE, or --allow-anonymous",
                    spec->address_flag);
        faults++;
    }
    free(plan.items);
    return faults;
}

bool combinations_check_access(const struct settings *settings, const struct ninemq_hooks *hooks)
{
    const bool has_own_logins = hooks != NULL && hooks->authenticate != NULL;
    const bool has_own_acl = hooks != NULL && hooks->authorize != NULL;
    size_t faults = 0;
    if (settings->password_file == NULL && !settings->allow_anonymous && !has_own_logins)
        faults += refuse_open_listeners(settings);
    faults +=
        refuse_if(settings->http_password == NULL && !address_is_loopback(settings->http_bind),
                  "--http-bind beyond loopback would show the dashboard to anyone; "
                  "give --http-password");
    faults += refuse_if(settings->add_user != NULL && settings->password_file == NULL,
                        "--add-user has no file to write to; give --password-file FILE");
    faults += refuse_if(has_own_logins && settings->password_file != NULL,
                        "this program checks logins itself; leave out --password-file");
    faults += refuse_if(has_own_acl && settings->acl_file != NULL,
                        "this program decides on topics itself; leave out --acl-file");
    return faults == 0;
}

static bool clash(const struct listener_spec *a, const struct listener_spec *b)
{
    if (a->port != b->port || a->port == 0)
        return false;
    const bool same_family = (strchr(a->address, ':') != NULL) == (strchr(b->address, ':') != NULL);
    return address_overlaps(a->address, b->address) &&
           (same_family || !(a->ipv6_only || b->ipv6_only));
}

bool combinations_check_ports(const struct settings *settings)
{
    const struct listener_plan plan = listener_plan_make(settings);
    size_t faults = 0;
    for (const struct listener_spec *later = plan.items; later < plan.items + plan.count; later++) {
        const struct listener_spec *earlier = plan.items;
        while (earlier < later && !clash(earlier, later))
            earlier++;
        if (earlier == later)
            continue;
        reactor_log("%s on %s and %s on %s both want port %u; give one of them another",
                    earlier->port_flag, earlier->address, later->port_flag, later->address,
                    later->port);
        faults++;
    }
    free(plan.items);
    return faults == 0;
}

enum overlap {
    OVERLAP_NONE,
    OVERLAP_SOME,
    OVERLAP_ALL,
};

/* How many of the topics that match `inner` also match `outer`. */
static enum overlap overlap_of(struct span outer, struct span inner)
{
    struct topic_levels outer_levels = topic_levels_of(outer);
    struct topic_levels inner_levels = topic_levels_of(inner);
    enum overlap most = OVERLAP_ALL;
    if (topic_is_reserved(outer) != topic_is_reserved(inner))
        return OVERLAP_NONE;
    while (!outer_levels.finished || !inner_levels.finished) {
        const bool one_has_ended = outer_levels.finished || inner_levels.finished;
        const struct span a = outer_levels.finished ? span_of("") : topic_next_level(&outer_levels);
        const struct span b = inner_levels.finished ? span_of("") : topic_next_level(&inner_levels);
        if (topic_level_is(a, '#'))
            return most;
        if (topic_level_is(b, '#'))
            return OVERLAP_SOME;
        if (one_has_ended)
            return OVERLAP_NONE;
        if (topic_level_is(a, '+') || span_equals(a, b))
            continue;
        if (!topic_level_is(b, '+'))
            return OVERLAP_NONE;
        most = OVERLAP_SOME;
    }
    return most;
}

/* Whether any two filters overlap this much. If both lists are the same, a filter is not compared
 * with itself. */
static bool any_overlap(const struct string_list *outer, const struct string_list *inner,
                        enum overlap at_least)
{
    for (size_t i = 0; i < outer->count; i++) {
        for (size_t j = outer == inner ? i + 1 : 0; j < inner->count; j++) {
            if (overlap_of(span_of(outer->items[i]), span_of(inner->items[j])) >= at_least)
                return true;
        }
    }
    return false;
}

/* The bridge puts the topic prefix, or the name of its own queue, in front of each filter. */
static bool any_is_too_long(const struct string_list *filters, const char *topic_prefix)
{
    const size_t added =
        strlen(BRIDGE_QUEUE_HEAD) + (topic_prefix != NULL ? strlen(topic_prefix) : 0);
    for (size_t i = 0; i < filters->count; i++) {
        if (added + strlen(filters->items[i]) > UINT16_MAX)
            return true;
    }
    return false;
}

static size_t check_bridge_topics(const struct bridge_settings *bridge)
{
    const char *prefix = bridge->topic_prefix;
    size_t faults = 0;
    faults +=
        refuse_if(bridge->up.count + bridge->down.count == 0,
                  "the bridge has no topics; give --bridge-up FILTER or --bridge-down FILTER");
    faults +=
        refuse_if(any_overlap(&bridge->down, &bridge->up, OVERLAP_ALL),
                  "a --bridge-down filter overlaps all of a --bridge-up filter, and what comes "
                  "down never goes up; narrow the one that comes down");
    faults += refuse_if(any_overlap(&bridge->up, &bridge->up, OVERLAP_SOME) ||
                            any_overlap(&bridge->down, &bridge->down, OVERLAP_SOME),
                        "two bridge filters of one direction overlap, so messages would go twice; "
                        "keep the wider one");
    faults +=
        refuse_if(prefix != NULL && topic_check_name(span_of(prefix)) != NULL,
                  "--bridge-topic-prefix takes topic levels with no wildcard, such as site/1");
    faults +=
        refuse_if(any_is_too_long(&bridge->up, prefix) || any_is_too_long(&bridge->down, prefix),
                  "a bridge filter is too long for MQTT");
    return faults;
}

bool combinations_check_bridge(const struct bridge_settings *bridge)
{
    if (bridge->addresses.count == 0)
        return !refuse_if(bridge->up.count + bridge->down.count > 0,
                          "the bridge has nowhere to go; give --bridge-address HOST:PORT");
    size_t faults = check_bridge_topics(bridge);
    faults +=
        refuse_if(bridge->client_id == NULL,
                  "the bridge has no client id; give --bridge-client-id, different on each broker");
    faults += refuse_if(bridge->password != NULL && bridge->user == NULL,
                        "MQTT 3.1.1 sends no password without a user name; give --bridge-user");
    return faults == 0;
}

bool combinations_check_admin(const struct settings *settings)
{
    const int commands = admin_command_count(settings);
    size_t faults =
        refuse_if(commands > 1, "give only one of --kick, --delete-session and --backup at a time");
    faults +=
        refuse_if(commands > 0 && settings->data_dir == NULL && settings->control_path == NULL,
                  "there is no broker to ask; give its --data-dir or --control");
    return faults == 0;
}
