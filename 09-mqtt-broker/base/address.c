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

bool address_split(const char *text, char address[INET6_ADDRSTRLEN], uint16_t *port)
{
    const char *colon = strrchr(text, ':');
    uint64_t number;
    if (colon == NULL || !text_to_number(span_of(colon + 1), UINT16_MAX, &number) || number == 0)
        return false;
    *port = (uint16_t)number;

    const bool bracketed = text[0] == '[' && colon[-1] == ']';
    const size_t length = (size_t)(colon - text) - (bracketed ? 2 : 0);
    if (length >= INET6_ADDRSTRLEN)
        return false;
    memcpy(address, bracketed ? text + 1 : text, length);
    address[length] = '\0';
    struct in6_addr bytes;
    return inet_pton(bracketed ? AF_INET6 : AF_INET, address, &bytes) == 1;
}
