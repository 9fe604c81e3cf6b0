/* The table of clients, their output queues and their deadlines. One thread, so no locks. */
#include "clients.h"

#include "support/clock.h"
#include "support/log.h"
#include "support/memory.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    SWEEP_GAP_MS = 100 /* deadlines that fall close together share one sweep */
};

/* Frees nothing, so it is safe in the middle of routing. After shutdown() the socket reports the
 * end of its input, and the client leaves in the usual way. It fails only on a dead connection. */
static void hang_up(void *owner, const char *reason)
{
    struct client *client = owner;
    if (client->hung_up)
        return;
    log_line("fd %d: closing: %s", client->fd, reason);
    client->hung_up = true;
    buffer_clear(&client->output);
    (void)shutdown(client->fd, SHUT_RDWR);
    client_mark_pending(client);
}

static void queue_output(void *owner, struct bytes bytes)
{
    struct client *client = owner;
    if (client->output.length + bytes.length > SESSION_MAX_BACKLOG)
        hang_up(client, "it reads too slowly: its backlog passed 8 MiB");
    if (client->hung_up)
        return;
    buffer_append(&client->output, bytes.data, bytes.length);
    client_mark_pending(client);
}

static void trace_packet(void *owner, const char *packet)
{
    const struct client *client = owner;
    TRACE("packet", "fd %d: %s", client->fd, packet);
}

void clients_init(struct clients *clients, bool mqtt)
{
    *clients = (struct clients){.protocol = {.mqtt = mqtt,
                                             .send = queue_output,
                                             .hang_up = hang_up,
                                             .trace = log_tracing ? trace_packet : NULL},
                                .highest_fd = -1,
                                .next_deadline = NEVER};
}

static void note_deadline(const struct client *client)
{
    int64_t deadline = conversation_deadline(&client->conversation);
    if (deadline < client->table->next_deadline)
        client->table->next_deadline = deadline;
}

struct client *clients_add(struct clients *clients, int fd)
{
    if (fd >= clients->capacity) {
        clients->capacity = 2 * fd + 1;
        clients->by_fd =
            memory_resize(clients->by_fd, (size_t)clients->capacity * sizeof(struct client *));
    }
    while (clients->highest_fd < fd)
        clients->by_fd[++clients->highest_fd] = NULL;

    struct client *client = memory_zeroed(sizeof *client);
    client->fd = fd;
    client->table = clients;
    conversation_start(&client->conversation, &clients->protocol, client, clock_now());
    note_deadline(client);
    clients->by_fd[fd] = client;
    return client;
}

struct client *clients_find(const struct clients *clients, int fd)
{
    return fd <= clients->highest_fd ? clients->by_fd[fd] : NULL;
}

void clients_close(struct clients *clients, struct client *client)
{
    TRACE("close", "fd %d", client->fd);
    close(client->fd);
    clients->by_fd[client->fd] = NULL;
    while (clients->highest_fd >= 0 && clients->by_fd[clients->highest_fd] == NULL)
        clients->highest_fd--;
    conversation_end(&client->conversation, clock_now());
    buffer_clear(&client->output);
    free(client);
}

void clients_close_all(struct clients *clients)
{
    while (clients->highest_fd >= 0)
        clients_close(clients, clients->by_fd[clients->highest_fd]);
    free(clients->by_fd);
}

/* The silence may be our own. If this process was stopped, or too busy to read, the client's packet
 * is waiting in the socket. The next turn reads it, and that moves the deadline. */
static bool has_unread_input(const struct client *client)
{
    int unread;
    return client_wants_input(client) && ioctl(client->fd, FIONREAD, &unread) == 0 && unread > 0;
}

/* We know when the first deadline may fall, but not whose it is, and so look at everyone. Stage 06
 * replaces this sweep with timers. */
void clients_expire(struct clients *clients, int64_t now)
{
    if (now < clients->next_deadline)
        return;
    TRACE("timer", "sweep up to fd %d", clients->highest_fd);
    clients->next_deadline = NEVER;
    for (int fd = 0; fd <= clients->highest_fd; fd++) {
        struct client *client = clients->by_fd[fd];
        if (client == NULL || client->hung_up)
            continue;
        if (conversation_deadline(&client->conversation) <= now && !has_unread_input(client))
            hang_up(client, conversation_timeout_reason(&client->conversation));
        else
            note_deadline(client);
    }
    if (clients->next_deadline < now + SWEEP_GAP_MS)
        clients->next_deadline = now + SWEEP_GAP_MS;
}

void client_mark_pending(struct client *client)
{
    if (client->pending)
        return;
    client->pending = true;
    client->next_pending = client->table->pending;
    client->table->pending = client;
}

struct client *clients_take_pending(struct clients *clients)
{
    struct client *client = clients->pending;
    if (client != NULL) {
        clients->pending = client->next_pending;
        client->pending = false;
    }
    return client;
}

void client_receive(struct client *client, struct bytes input)
{
    const char *problem = NULL;
    if (input.length > 0)
        problem = conversation_receive(&client->conversation, input, clock_now());
    else
        conversation_end(&client->conversation, clock_now());
    if (problem != NULL)
        log_line("fd %d: closing: %s", client->fd, problem);
    note_deadline(client);
    client_mark_pending(client);
}

bool client_wants_input(const struct client *client)
{
    return conversation_wants_input(&client->conversation, client->output.length);
}

bool client_is_finished(const struct client *client)
{
    return conversation_has_ended(&client->conversation) && client->output.length == 0;
}
