/* Turns a host name into numeric addresses. getaddrinfo can block for many seconds, so it runs on a
 * thread of its own.
 *
 * The thread posts no task when it has finished, because by then the loop may have shut down. The
 * caller asks from time to time instead. So nobody ever has to wait for a slow name server. */
#ifndef BRIDGE_LOOKUP_H
#define BRIDGE_LOOKUP_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stddef.h>

enum {
    LOOKUP_MAX_ADDRESSES = 8,
};

struct lookup_result {
    char addresses[LOOKUP_MAX_ADDRESSES][INET6_ADDRSTRLEN];
    size_t count;
    const char *failure; /* NULL unless count is 0 */
};

struct lookup;

/* A host that is numeric already needs no thread, and is done at once. */
struct lookup *lookup_start(const char *host);

/* Returns false while the lookup is still going on. */
bool lookup_poll(const struct lookup *lookup, struct lookup_result *result);

/* It need not be done yet. `lookup` may be NULL. */
void lookup_release(struct lookup *lookup);

#endif
