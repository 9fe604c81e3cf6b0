#include "transport/proxy/header.h"

#include "base/text_file.h"
#include "base/tls.h"

#include <arpa/inet.h>

enum {
    V1_LONGEST = 107,

    V2_COMMAND_AT = 12,
    V2_TRANSPORT_AT = 13,
    V2_LENGTH_AT = 14,
    V2_FIXED_SIZE = 16,
    V2_LONGEST = 16 * 1024, /* room for a client's certificate among the extensions */
    V2_LOCAL = 0x20,        /* the high four bits are the version, the low four the command */
    V2_PROXY = 0x21,
    V2_TCP4 = 0x11, /* the high four bits are the address family, the low four the protocol */
    V2_TCP6 = 0x21,
    V2_LAST_FAMILY = 3,
    V2_LAST_PROTOCOL = 2,
};

/* The address is printed from its parsed form, so the sender's own text never reaches the log. */
static void name_peer(struct proxy_header *header, int family, const void *address, uint16_t port)
{
    char text[INET6_ADDRSTRLEN];
    if (inet_ntop(family, address, text, sizeof text) != NULL)
        (void)snprintf(header->peer, sizeof header->peer, family == AF_INET6 ? "[%s]:%u" : "%s:%u",
                       text, port);
}

static bool parse_address(int family, struct span text, struct in6_addr *address)
{
    char terminated[INET6_ADDRSTRLEN] = {0};
    if (text.length >= sizeof terminated || memchr(text.data, '\0', text.length) != NULL)
        return false;
    memcpy(terminated, text.data, text.length);
    return inet_pton(family, terminated, address) == 1;
}

static bool parse_port(struct span text, uint64_t *port)
{
    return text_to_number(text, UINT16_MAX, port) && (text.data[0] != '0' || text.length == 1);
}

/* Version 1 is a line of text, such as "PROXY TCP4 192.0.2.1 192.0.2.2 50000 8883\r\n". It has the
 * source address, the destination address, the source port and the destination port. */
static const char *read_version_1(struct span input, struct proxy_header *header)
{
    const uint8_t *end =
        memchr(input.data, '\n', input.length < V1_LONGEST ? input.length : V1_LONGEST);
    if (end == NULL && input.length < V1_LONGEST)
        return NULL;
    if (end == NULL || end[-1] != '\r')
        return "a PROXY line must end in CRLF within 107 bytes";
    header->length = (size_t)(end + 1 - input.data);

    struct span line = span_after((struct span){input.data, header->length - 2}, strlen("PROXY "));
    const struct span protocol = text_next_field(&line, ' ');
    if (text_is(protocol, "UNKNOWN"))
        return NULL;
    if (!text_is(protocol, "TCP4") && !text_is(protocol, "TCP6"))
        return "a PROXY line must name TCP4, TCP6 or UNKNOWN";
    const int family = text_is(protocol, "TCP4") ? AF_INET : AF_INET6;
    struct in6_addr source, destination;
    uint64_t source_port, destination_port;
    if (!parse_address(family, text_next_field(&line, ' '), &source) ||
        !parse_address(family, text_next_field(&line, ' '), &destination) ||
        !parse_port(text_next_field(&line, ' '), &source_port) ||
        !parse_port(line, &destination_port))
        return "a PROXY line must have two addresses of its family, and two ports";
    name_peer(header, family, &source, (uint16_t)source_port);
    return NULL;
}

static uint16_t read_uint16(const uint8_t *bytes)
{
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

/* The body of version 2 has the same four fields in binary, and then extensions, which we skip. */
static const char *read_addresses(uint8_t transport, struct span body, struct proxy_header *header)
{
    if (transport >> 4 > V2_LAST_FAMILY || (transport & 0x0f) > V2_LAST_PROTOCOL)
        return "a PROXY header's family and protocol must be known ones";
    if (transport != V2_TCP4 && transport != V2_TCP6)
        return NULL;
    const size_t size = transport == V2_TCP4 ? sizeof(struct in_addr) : sizeof(struct in6_addr);
    if (body.length < 2 * size + 2 * sizeof(uint16_t))
        return "a PROXY header must be long enough for its addresses";
    name_peer(header, transport == V2_TCP4 ? AF_INET : AF_INET6, body.data,
              read_uint16(body.data + 2 * size));
    return NULL;
}

static const char *read_version_2(struct span input, struct proxy_header *header)
{
    if (input.length < V2_FIXED_SIZE)
        return NULL;
    const uint8_t command = input.data[V2_COMMAND_AT];
    const struct span body = {input.data + V2_FIXED_SIZE, read_uint16(input.data + V2_LENGTH_AT)};
    if (command != V2_LOCAL && command != V2_PROXY)
        return "a binary PROXY header must be of version 2, and say LOCAL or PROXY";
    if (V2_FIXED_SIZE + body.length > V2_LONGEST)
        return "a PROXY header must fit in 16 KiB";
    if (input.length < V2_FIXED_SIZE + body.length)
        return NULL;
    header->length = V2_FIXED_SIZE + body.length;
    return command == V2_LOCAL ? NULL : read_addresses(input.data[V2_TRANSPORT_AT], body, header);
}

/* Whether the input starts with the signature, or still could once more of it has arrived. */
static bool agrees_so_far(struct span input, struct span signature)
{
    return span_starts_with(input, signature) || span_starts_with(signature, input);
}

const char *proxy_header_read(struct span input, struct proxy_header *header)
{
    static const uint8_t signature[] = "\r\n\r\n\0\r\nQUIT\n";
    *header = (struct proxy_header){0};
    if (agrees_so_far(input, (struct span){signature, V2_COMMAND_AT}))
        return read_version_2(input, header);
    if (agrees_so_far(input, span_of("PROXY ")))
        return read_version_1(input, header);
    if (tls_starts(input))
        return tls_refusal;
    return "this port is for a proxy, and a connection must start with a PROXY header";
}
