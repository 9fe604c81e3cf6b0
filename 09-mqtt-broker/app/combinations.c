#include "app/combinations.h"

#include "base/address.h"
#include "codec/topic.h"

static const char *check_exposure(const struct settings *settings)
{
    const bool open_by_accident = settings->mode == MODE_MQTT && settings->password_file == NULL &&
                                  !settings->allow_anonymous;
    if (open_by_accident && !address_is_loopback(settings->bind))
        return "--bind beyond loopback would let anyone in; "
               "give --password-file FILE, or --allow-anonymous";
    if (open_by_accident && settings->proxy_port != PORT_OFF &&
        !address_is_loopback(settings->proxy_bind))
        return "--proxy-bind beyond loopback would let anyone in; "
               "give --password-file FILE, or --allow-anonymous";
    if (settings->http_password == NULL && !address_is_loopback(settings->http_bind))
        return "--http-bind beyond loopback would show the dashboard to anyone; "
               "give --http-password";
    return NULL;
}

/* The two may be one list; no prefix is compared with itself. */
static bool overlap(const struct string_list *a, const struct string_list *b)
{
    for (size_t i = 0; i < a->count; i++) {
        for (size_t j = a == b ? i + 1 : 0; j < b->count; j++) {
            const struct span one = span_of(a->items[i]);
            const struct span other = span_of(b->items[j]);
            if (topic_is_under(one, other) || topic_is_under(other, one))
                return true;
        }
    }
    return false;
}

static const char *check_bridge(const struct bridge_settings *bridge)
{
    const bool has_prefix = bridge->up.count > 0 || bridge->down.count > 0;
    if (bridge->addresses.count == 0)
        return has_prefix ? "the bridge has nowhere to go; give --bridge-address ADDR:PORT" : NULL;
    if (bridge->client_id == NULL)
        return "the bridge has no client id; give --bridge-client-id, different on each broker";
    if (!has_prefix)
        return "the bridge has no topics; give --bridge-up PREFIX or --bridge-down PREFIX";
    if (overlap(&bridge->up, &bridge->down))
        return "a --bridge-up prefix and a --bridge-down prefix overlap, so messages would loop; "
               "choose prefixes that share no topic";
    if (overlap(&bridge->up, &bridge->up) || overlap(&bridge->down, &bridge->down))
        return "two bridge prefixes of one direction overlap, so messages would go twice; "
               "keep the shorter one";
    if (bridge->password != NULL && bridge->user == NULL)
        return "MQTT 3.1.1 sends no password without a user name; give --bridge-user";
    return NULL;
}

const char *combinations_check(const struct settings *settings)
{
    if (settings->add_user != NULL && settings->password_file == NULL)
        return "--add-user has no file to write to; give --password-file FILE";
    const char *fault = check_exposure(settings);
    return fault != NULL ? fault : check_bridge(&settings->bridge);
}
