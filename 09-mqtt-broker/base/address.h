/* Network addresses as people write them in settings. No name is ever looked up. */
#ifndef BASE_ADDRESS_H
#define BASE_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    ADDRESS_HOST_SIZE = 256,
};

bool address_is_numeric(const char *address);
bool address_is_loopback(const char *address);

/* Whether two listeners on one port would clash: they have the same address, or one has a wildcard
 * address that covers the other. 0.0.0.0 covers all of IPv4, and :: covers IPv4 and IPv6. */
bool address_overlaps(const char *first, const char *second);

/* Splits "192.0.2.1:1883" or "[2001:db8::1]:1883". False if `text` is neither. Port 0 asks the
 * system for any free port. */
bool address_split_local(const char *text, char address[INET6_ADDRSTRLEN], uint16_t *port);

/* The same for a server to connect to. It may have a name, as in "example.com:1883", and its port
 * is never 0. */
bool address_split_remote(const char *text, char host[ADDRESS_HOST_SIZE], uint16_t *port);

#endif
