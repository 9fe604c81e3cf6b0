#include "base/address.h"

#include "base/text_file.h"

#include <arpa/inet.h>

bool address_is_numeric(const char *address)
{
    struct in6_addr bytes;
    return inet_pton(AF_INET, address, &bytes) == 1 || inet_pton(AF_INET6, address, &bytes) == 1;
}

bool address_is_loopback(const char *address)
{
    struct in6_addr bytes;
    if (inet_pton(AF_INET, address, &bytes) == 1)
        return bytes.s6_addr[0] == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, address, &bytes) != 1)
        return false;
    return IN6_IS_ADDR_LOOPBACK(&bytes) ||
           (IN6_IS_ADDR_V4MAPPED(&bytes) && bytes.s6_addr[12] == IN_LOOPBACKNET);
}

/* An IPv4 address comes back in its IPv6 form, ::ffff:192.0.2.1. */
static struct in6_addr as_ipv6(const char *address)
{
    struct in6_addr bytes = {.s6_addr = {[10] = 0xff, [11] = 0xff}};
    if (inet_pton(AF_INET, address, &bytes.s6_addr[12]) != 1)
        (void)inet_pton(AF_INET6, address, &bytes); /* the settings have checked it */
    return bytes;
}

static bool covers(struct in6_addr wide, struct in6_addr narrow)
{
    const struct in6_addr all_ipv4 = as_ipv6("0.0.0.0");
    return IN6_ARE_ADDR_EQUAL(&wide, &narrow) || IN6_IS_ADDR_UNSPECIFIED(&wide) ||
           (IN6_ARE_ADDR_EQUAL(&wide, &all_ipv4) && IN6_IS_ADDR_V4MAPPED(&narrow));
}

bool address_overlaps(const char *first, const char *second)
{
    return covers(as_ipv6(first), as_ipv6(second)) || covers(as_ipv6(second), as_ipv6(first));
}

/* Splits HOST:PORT, and copies the host as it is written. */
static bool split(const char *text, char host[ADDRESS_HOST_SIZE], uint16_t *port)
{
    const char *colon = strrchr(text, ':');
    uint64_t number;
    if (colon == NULL || colon - text >= ADDRESS_HOST_SIZE ||
        !text_to_number(span_of(colon + 1), UINT16_MAX, &number))
        return false;
    *port = (uint16_t)number;
    memcpy(host, text, (size_t)(colon - text));
    host[colon - text] = '\0';
    return true;
}

bool address_split_local(const char *text, char address[INET6_ADDRSTRLEN], uint16_t *port)
{
    char host[ADDRESS_HOST_SIZE];
    if (!split(text, host, port))
        return false;
    const bool bracketed = host[0] == '[' && host[strlen(host) - 1] == ']';
    const size_t length = strlen(host) - (bracketed ? 2 : 0);
    if (length >= INET6_ADDRSTRLEN)
        return false;
    memcpy(address, bracketed ? host + 1 : host, length);
    address[length] = '\0';
    struct in6_addr bytes;
    return inet_pton(bracketed ? AF_INET6 : AF_INET, address, &bytes) == 1;
}

/* Digits and dots alone, as in "192.0.2", are a mistyped address and not a name. */
static bool is_host_name(const char *host)
{
    const size_t length = strlen(host);
    return strspn(host, "0123456789.") < length &&
           strspn(host, "0123456789.-_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ") ==
               length;
}

bool address_split_remote(const char *text, char host[ADDRESS_HOST_SIZE], uint16_t *port)
{
    return (address_split_local(text, host, port) ||
            (split(text, host, port) && is_host_name(host))) &&
           *port != 0;
}
