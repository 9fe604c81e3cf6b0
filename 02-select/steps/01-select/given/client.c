/* The list of clients. It is linked in both directions, so a client can leave without a search. */
#include "client.h"

#include "memory.h"

#include <stdlib.h>
#include <unistd.h>

struct client *clients;

struct client *client_create(int fd)
{
    struct client *client = allocate(sizeof *client);
    client->fd = fd;
    client->next = clients;
    if (clients != NULL)
        clients->previous = client;
    clients = client;
    return client;
}

void client_destroy(struct client *client)
{
    if (client->previous != NULL)
        client->previous->next = client->next;
    else
        clients = client->next;
    if (client->next != NULL)
        client->next->previous = client->previous;
    close(client->fd);
    free(client);
}
