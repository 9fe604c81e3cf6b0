/* A blocking client. See client.h. */
#include "engine/client.h"

#include "base/base.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <sys/time.h>
#include <unistd.h>

int client_open(struct client *client, const struct address *address, int64_t patience)
{
    *client = (struct client){.patience = patience};
    client->fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (client->fd < 0)
        return -errno;
    int on = 1;
    struct linger reset = {.l_onoff = 1, .l_linger = 0};
    struct timeval timeout = {.tv_sec = (time_t)(patience / SECOND),
                              .tv_usec = (suseconds_t)(patience % SECOND / 1000)};
    if (setsockopt(client->fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on) < 0 ||
        setsockopt(client->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset) < 0 ||
        setsockopt(client->fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof timeout) < 0 ||
        connect(client->fd, &address->any, address->size) < 0)
        return errno == EINPROGRESS ? -ETIMEDOUT : -errno;
    return 0;
}

void client_close(struct client *client)
{
    if (client->fd >= 0)
        close(client->fd);
    client->fd = -1;
    bytes_free(&client->input);
    bytes_free(&client->output);
}

int client_flush(struct client *client)
{
    struct bytes *output = &client->output;
    while (bytes_size(output) > 0) {
        ssize_t sent = send(client->fd, bytes_front(output), bytes_size(output), MSG_NOSIGNAL);
        if (sent >= 0)
            bytes_consume(output, (size_t)sent);
        else if (errno != EINTR)
            return errno == EAGAIN ? -ETIMEDOUT : -errno;
    }
    return 0;
}

static int client_receive(struct client *client)
{
    struct pollfd wanted = {.fd = client->fd, .events = POLLIN};
    int ready = poll(&wanted, 1, (int)(client->patience / MILLISECOND));
    if (ready <= 0)
        return ready == 0 ? -ETIMEDOUT : -errno;
    uint8_t chunk[4096];
    ssize_t size = recv(client->fd, chunk, sizeof chunk, 0);
    if (size <= 0)
        return size == 0 ? -ECONNRESET : -errno;
    bytes_append(&client->input, chunk, (size_t)size);
    return 0;
}

int client_say(struct client *client, const char *text)
{
    bytes_append(&client->output, text, strlen(text));
    return client_flush(client);
}

int client_hear(struct client *client, const char *text)
{
    size_t size = strlen(text);
    while (bytes_size(&client->input) < size) {
        int result = client_receive(client);
        if (result < 0)
            return result;
    }
    if (memcmp(bytes_front(&client->input), text, size) != 0)
        return -EPROTO;
    bytes_consume(&client->input, size);
    return 0;
}

int client_await(struct client *client, enum mqtt_type type, struct mqtt_packet *packet)
{
    struct bytes *input = &client->input;
    for (;;) {
        ptrdiff_t size = 0;
        if (bytes_size(input) > 0)
            size = mqtt_frame((struct mqtt_span){bytes_front(input), bytes_size(input)}, packet);
        if (size < 0)
            return -EPROTO;
        if (size > 0) {
            bytes_consume(input, (size_t)size);
            return packet->type == type ? 0 : -EPROTO;
        }
        int result = client_receive(client);
        if (result < 0)
            return result;
    }
}

int client_await_connack(struct client *client, enum mqtt_version version,
                         struct mqtt_connack *connack)
{
    struct mqtt_packet packet;
    int result = client_await(client, MQTT_CONNACK, &packet);
    if (result < 0)
        return result;
    if (!mqtt_read_connack(&packet, version, connack))
        return -EPROTO;
    return connack->code == 0 ? 0 : -EACCES;
}

int client_await_suback(struct client *client, enum mqtt_version version)
{
    struct mqtt_packet packet;
    struct mqtt_span codes;
    int result = client_await(client, MQTT_SUBACK, &packet);
    if (result < 0)
        return result;
    if (!mqtt_read_suback(&packet, version, &codes))
        return -EPROTO;
    int lowest = 2;
    for (size_t i = 0; i < codes.size; i++) {
        if (codes.data[i] >= MQTT_FIRST_ERROR_CODE)
            return -EACCES;
        if (codes.data[i] < lowest)
            lowest = codes.data[i];
    }
    return lowest;
}

int client_join(struct client *client, const struct address *address, int64_t patience,
                const struct mqtt_connect *connect, const char *filter)
{
    int result = client_open(client, address, patience);
    if (result < 0)
        return result;
    struct mqtt_connack connack;
    mqtt_put_connect(&client->output, connect);
    result = client_flush(client);
    if (result == 0)
        result = client_await_connack(client, connect->version, &connack);
    if (result < 0 || filter == NULL)
        return result;
    mqtt_put_subscribe(&client->output, connect->version, &filter, 1, 0);
    result = client_flush(client);
    return result < 0 ? result : client_await_suback(client, connect->version);
}

const char *client_explain(int error)
{
    switch (-error) {
    case ETIMEDOUT:
        return "the server did not answer";
    case ECONNRESET:
    case EPIPE:
        return "the server closed the connection";
    case EPROTO:
        return "the server's answer was wrong";
    case EACCES:
        return "the broker refused the request";
    default:
        return strerror(-error);
    }
}
