/* Connects many clients. See crowd.h. */
#include "engine/crowd.h"

#include "base/format.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

enum {
    BATCH = 100, /* within the listen backlog of any server, so no SYN has to be sent twice */
    FILTERS_PER_PACKET = 200,
    FILTERS_PER_CLIENT = 50000,
};

static const char greeting[] = "hello\n";

/* One client's share of a step that the whole batch takes together. */
struct member {
    struct crowd *crowd;
    const struct venue *venue;
    enum role role;
    size_t index;
    struct client *client;
    int64_t started;
};

struct venue venue_make(const struct address *address, const struct load *load)
{
    struct venue venue = {*address, *load, 0};
    if (getrandom(&venue.run, sizeof venue.run, 0) < 0)
        fatal("the kernel gave no random bytes");
    return venue;
}

static unsigned venue_tag(const struct venue *venue)
{
    return (unsigned)venue->run & 0xffff;
}

void venue_topic(const struct venue *venue, size_t sender, char topic[TOPIC_SIZE])
{
    text_set(topic, TOPIC_SIZE, "bench/%04x/%zu", venue_tag(venue), sender);
}

static int send_hello(struct member *member)
{
    const struct load *load = &member->venue->load;
    member->started = clock_now();
    int result =
        client_open(member->client, &member->venue->address, clock_from_seconds(load->patience));
    if (result < 0)
        return result;
    if (load_protocol(load) == PROTOCOL_ECHO)
        return client_say(member->client, greeting);

    enum role role = member->role == ROLE_RETURNING_SUBSCRIBER ? ROLE_SUBSCRIBER : member->role;
    char id[24];
    text_set(id, sizeof id, "bench%04xr%dn%zu", venue_tag(member->venue), (int)role, member->index);
    struct mqtt_connect connect = {.version = load_version(load),
                                   .client_id = id,
                                   .stored = load->stored && role == ROLE_SUBSCRIBER,
                                   .keep_alive = 600};
    mqtt_put_connect(&member->client->output, &connect);
    return client_flush(member->client);
}

static int await_hello(struct member *member)
{
    const struct load *load = &member->venue->load;
    if (load_protocol(load) == PROTOCOL_ECHO)
        return client_hear(member->client, greeting);
    struct mqtt_connack connack;
    int result = client_await_connack(member->client, load_version(load), &connack);
    if (result == 0 && connack.receive_maximum < member->crowd->receive_maximum)
        member->crowd->receive_maximum = connack.receive_maximum;
    return result;
}

static int send_subscribe(struct member *member)
{
    const struct venue *venue = member->venue;
    char filter[TOPIC_SIZE];
    if (member->role == ROLE_IDLE && venue->load.deep_idle)
        text_set(filter, sizeof filter, "plant/%zu/sensor/temp", member->index);
    else if (member->role == ROLE_IDLE)
        text_set(filter, sizeof filter, "idle/%04x/%zu", venue_tag(venue), member->index);
    else if (venue->load.shape == SHAPE_FAN_IN)
        text_set(filter, sizeof filter, "bench/%04x/+", venue_tag(venue));
    else
        venue_topic(venue, venue->load.shape == SHAPE_FAN_OUT ? 0 : member->index, filter);
    mqtt_put_subscribe(&member->client->output, load_version(&venue->load),
                       (const char *const[]){filter}, 1, venue->load.qos);
    return client_flush(member->client);
}

static int await_subscribe(struct member *member)
{
    int granted = client_await_suback(member->client, load_version(&member->venue->load));
    if (granted < 0)
        return granted;
    if ((unsigned)granted < member->crowd->granted_qos)
        member->crowd->granted_qos = (unsigned)granted;
    return 0;
}

/* A failure cuts the batch short at that client; those before it still finish, so that `served`
 * says exactly how many the server took. */
static int open_batch(struct crowd *crowd, const struct venue *venue, enum role role, size_t count)
{
    static int (*const steps[])(struct member *) = {send_hello, await_hello, send_subscribe,
                                                    await_subscribe};
    bool subscribes = load_protocol(&venue->load) == PROTOCOL_MQTT &&
                      (role == ROLE_SUBSCRIBER || role == ROLE_IDLE);
    size_t step_count = subscribes ? 4 : 2;
    struct member members[BATCH];
    for (size_t i = 0; i < count; i++) {
        size_t index = crowd->served + i;
        members[i] = (struct member){crowd, venue, role, index, &crowd->clients[index], 0};
    }
    int failure = 0;
    for (size_t step = 0; step < step_count; step++) {
        for (size_t i = 0; i < count; i++) {
            int result = steps[step](&members[i]);
            if (result < 0) {
                failure = result;
                count = i;
            } else if (step == step_count - 1 && crowd->waits != NULL) {
                histogram_add(crowd->waits, clock_now() - members[i].started);
            }
        }
    }
    crowd->served += count;
    return failure;
}

int crowd_open(struct crowd *crowd, const struct venue *venue, enum role role, size_t count,
               struct problem *problem)
{
    *crowd = (struct crowd){.clients = memory_zeroed(count, sizeof(struct client)),
                            .count = count,
                            .granted_qos = venue->load.qos,
                            .receive_maximum = MQTT_PACKET_IDS,
                            .waits = crowd->waits};
    for (size_t i = 0; i < count; i++)
        crowd->clients[i].fd = -1;
    while (crowd->served < count) {
        size_t left = count - crowd->served;
        int result = open_batch(crowd, venue, role, left < BATCH ? left : BATCH);
        if (result < 0)
            return problem_set(problem, -result, "%s after %s of %s clients",
                               client_explain(result), format_count((double)crowd->served).text,
                               format_count((double)count).text);
    }
    return 0;
}

/* Half of these hold a wildcard, and most sit beside the live topics in a broker's tree. */
static void unrelated_filter(const struct venue *venue, size_t number, char filter[TOPIC_SIZE])
{
    switch (number % 4) {
    case 0:
        text_set(filter, TOPIC_SIZE, "bench/%04x/u%zu", venue_tag(venue), number);
        break;
    case 1:
        text_set(filter, TOPIC_SIZE, "bench/+/u%zu", number);
        break;
    case 2:
        text_set(filter, TOPIC_SIZE, "+/u%zu/#", number);
        break;
    default:
        text_set(filter, TOPIC_SIZE, "other/%zu/state", number);
    }
}

static int subscribe_unrelated(struct client *client, const struct venue *venue, size_t first)
{
    char texts[FILTERS_PER_PACKET][TOPIC_SIZE];
    const char *filters[FILTERS_PER_PACKET];
    size_t count = 0;
    for (; count < FILTERS_PER_PACKET && first + count < venue->load.unrelated; count++) {
        unrelated_filter(venue, first + count, texts[count]);
        filters[count] = texts[count];
    }
    mqtt_put_subscribe(&client->output, load_version(&venue->load), filters, count, 0);
    int result = client_flush(client);
    return result < 0 ? result : client_await_suback(client, load_version(&venue->load));
}

int crowd_open_unrelated(struct crowd *crowd, const struct venue *venue, struct problem *problem)
{
    size_t total = venue->load.unrelated;
    size_t clients = (total + FILTERS_PER_CLIENT - 1) / FILTERS_PER_CLIENT;
    int result = crowd_open(crowd, venue, ROLE_UNRELATED, clients, problem);
    for (size_t made = 0; result == 0 && made < total; made += FILTERS_PER_PACKET) {
        result = subscribe_unrelated(&crowd->clients[made / FILTERS_PER_CLIENT], venue, made);
        if (result < 0)
            problem_set(problem, -result, "%s after %s subscriptions", client_explain(result),
                        format_count((double)made).text);
    }
    return result;
}

void crowd_close(struct crowd *crowd)
{
    for (size_t i = 0; i < crowd->count; i++)
        client_close(&crowd->clients[i]);
    free(crowd->clients);
    crowd->clients = NULL;
    crowd->count = 0;
}
