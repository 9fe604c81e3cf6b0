#include "bridge/lookup.h"

#include "base/address.h"
#include "reactor/log.h"
#include "reactor/memory.h"
#include "reactor/thread.h"

#include <netdb.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

/* The caller and the thread each hold a reference. The result belongs to the thread until it sets
 * `is_done`. */
struct lookup {
    atomic_int references;
    atomic_bool is_done;
    struct lookup_result result;
    char host[ADDRESS_HOST_SIZE];
};

void lookup_release(struct lookup *lookup)
{
    if (lookup != NULL && atomic_fetch_sub(&lookup->references, 1) == 1)
        free(lookup);
}

static void note_addresses(struct lookup_result *result, const struct addrinfo *list)
{
    for (; list != NULL && result->count < LOOKUP_MAX_ADDRESSES; list = list->ai_next) {
        if (getnameinfo(list->ai_addr, list->ai_addrlen, result->addresses[result->count],
                        INET6_ADDRSTRLEN, NULL, 0, NI_NUMERICHOST) == 0)
            result->count++;
    }
}

static void *look_up(void *context)
{
    struct lookup *lookup = context;
    const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
    struct addrinfo *list;
    reactor_name_thread("lookup");
    const int error = getaddrinfo(lookup->host, NULL, &hints, &list);
    if (error == 0) {
        note_addresses(&lookup->result, list);
        freeaddrinfo(list);
    }
    if (lookup->result.count == 0)
        lookup->result.failure = gai_strerror(error != 0 ? error : EAI_NONAME);
    lookup->is_done = true;
    lookup_release(lookup);
    return NULL;
}

struct lookup *lookup_start(const char *host)
{
    struct lookup *lookup = reactor_alloc(sizeof *lookup);
    pthread_t thread;
    *lookup = (struct lookup){.references = 2};
    (void)snprintf(lookup->host, sizeof lookup->host, "%s", host);
    if (address_is_numeric(host)) {
        (void)snprintf(lookup->result.addresses[lookup->result.count++], INET6_ADDRSTRLEN, "%s",
                       host);
    } else if (reactor_thread_start(&thread, look_up, lookup) < 0) {
        lookup->result.failure = "there is no thread to look up its name";
    } else {
        reactor_require(pthread_detach(thread), "pthread_detach");
        return lookup;
    }
    lookup->references = 1;
    lookup->is_done = true;
    return lookup;
}

bool lookup_poll(const struct lookup *lookup, struct lookup_result *result)
{
    if (!lookup->is_done)
        return false;
    *result = lookup->result;
    return true;
}
