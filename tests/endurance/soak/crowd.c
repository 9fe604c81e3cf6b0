#include "soak/loads.h"

#include <string.h>
#include <sys/socket.h>

enum {
    ENROLLED_AT_ONCE = 250, /* so that they share the store's syncs */
};

int crowd_socket(uint16_t port, bool is_narrow)
{
    const int fd = is_narrow ? tcp_connect_narrow(port) : tcp_connect(port);
    const struct linger reset = {.l_onoff = 1};
    harness_must(setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset), "SO_LINGER");
    return fd;
}

static struct peer *start_joining(const char *id, bool resumes, const char *properties)
{
    struct peer *peer = peer_on(crowd_socket(world->port, false), WIRE_MQTT_5);
    peer_send_connect(peer, (struct wire_connect){.id = id,
                                                  .keep_session = resumes,
                                                  .properties = notation_properties(properties)});
    return peer;
}

struct peer *crowd_join(const char *id, const char *properties)
{
    struct peer *peer = start_joining(id, true, properties);
    const struct received *connack = peer_try_reply(peer);
    if (connack == NULL || connack->code != 0)
        peer_drop(peer);
    peer->batching = true;
    return peer;
}

/* A message that has been sent never expires. So each session starts clean, and can be sent only
 * one while it is connected. */
void crowd_enrol(const char *name, size_t count, const char *filter, unsigned expiry_seconds)
{
    const char *asked = scratch_printf("receive-maximum=1 session-expiry=%u", expiry_seconds);
    const char *subscribe = scratch_printf("82 00 01 [] <%s> 01", filter);
    struct peer *peers[ENROLLED_AT_ONCE];
    for (size_t done = 0; done < count; done += ENROLLED_AT_ONCE) {
        const size_t batch = count - done < ENROLLED_AT_ONCE ? count - done : ENROLLED_AT_ONCE;
        for (size_t i = 0; i < batch; i++) {
            peers[i] = start_joining(scratch_printf("%s-%zu", name, done + i), false, asked);
            peer_send(peers[i], subscribe);
        }
        for (size_t i = 0; i < batch; i++) {
            peer_try_reply(peers[i]); /* the CONNACK */
            peer_try_reply(peers[i]); /* the SUBACK */
            peer_drop(peers[i]);
        }
    }
}

size_t crowd_publish(struct peer *peer, struct wire_message message, size_t count)
{
    size_t accepted = 0;
    message.qos = 1;
    for (size_t i = 0; i < count && !peer->closed; i++)
        peer_send_publish(peer, message);
    for (const struct received *answer; count > 0 && (answer = peer_try_reply(peer)); count--)
        accepted += answer->type == WIRE_PUBACK && answer->code < WIRE_FIRST_FAILURE_CODE;
    return accepted;
}

const char *crowd_filling(size_t length)
{
    return memset(scratch_allocate(length + 1), 'x', length);
}
