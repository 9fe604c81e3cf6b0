/* Numeric network addresses as people write them in settings. No name is ever looked up. */
#ifndef BASE_ADDRESS_H
#define BASE_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>

bool address_is_numeric(const char *address);
bool address_is_loopback(const char *address);

/* Splits "192.0.2.1:1883" or "[2001:db8::1]:1883". False if `text` is neither. */
bool address_split(const char *text, char address[INET6_ADDRSTRLEN], uint16_t *port);

#endif
