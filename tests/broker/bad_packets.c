/* 81 is "malformed" and 82 "protocol error". Where the specification names neither, both pass. */
#include "bad_packets.h"

#include "harness/scratch.h"

const char *bad_connect_notation(const struct bad_packet *connect, enum wire_level level)
{
    return scratch_printf("10 <MQTT> %02x %s", level, connect->notation);
}

const struct bad_packet bad_connects[] = {
    {"03 00 00 [] <id>", "81", 0},                       /* the reserved flag */
    {"0a 00 00 [] <id>", "81 82", 0},                    /* a will's QoS, but no will */
    {"22 00 00 [] <id>", "81 82", 0},                    /* a will's retain, but no will */
    {"1e 00 00 [] <id> [] <will> <text>", "81", 0},      /* a will at QoS 3 */
    {"06 00 00 [] <id>", "81", 0},                       /* no will after its flag */
    {"06 00 00 [] <id> [] <will>", "81", 0},             /* half a will */
    {"06 00 00 [] <id> [] <a/#> <text>", "81 82 90", 0}, /* a wildcard in a will's topic */
    {"06 00 00 [] <id> [] <> <text>", "81 82 90", 0},    /* an empty one */
    {"06 00 00 [] <id> [] <%ff> <text>", "81", 0},       /* one that is not UTF-8 */
    {"82 00 00 [] <id>", "81", 0},                       /* no user after its flag */
    {"82 00 00 [] <id> <%c0%80>", "81", 0},              /* a user that is not UTF-8 */
    {"c2 00 00 [] <id> <ann>", "81", 0},                 /* no password after its flag */
    {"02 00 00 [] <id> <ann>", "81", 0},                 /* a user without its flag */
    {"82 00 00 [] <id> <ann> <secret>", "81", 0},        /* a password without its flag */
    {"02 00 00 []", "81", 0},                            /* no client id */
    {"02 00 00 [] 00 09 'id'", "81", 0},                 /* one that runs past the end */
    {"02 00 00 [] <a%00b>", "81 85", 0},                 /* one with a NUL */
    {"02 00 00 [] <%ed%a0%80>", "81 85", 0},             /* one with a surrogate */
    {"02 00 00 [receive-maximum=0] <id>", "82", WIRE_MQTT_5},
    {"02 00 00 [maximum-packet-size=0] <id>", "82", WIRE_MQTT_5},
    {"02 00 00 [request-problem=2] <id>", "82", WIRE_MQTT_5},
    {"02 00 00 [request-response=2] <id>", "82", WIRE_MQTT_5},
    {"02 00 00 [session-expiry=1 session-expiry=1] <id>", "82", WIRE_MQTT_5},
    {"02 00 00 [auth-data=x] <id>", "82", WIRE_MQTT_5},
    {"02 00 00 [will-delay=1] <id>", "81 82", WIRE_MQTT_5},
    {"06 00 00 [] <id> [topic-alias=1] <will> <text>", "81 82", WIRE_MQTT_5},
    {"06 00 00 [] <id> [will-delay=1 will-delay=1] <will> <text>", "82", WIRE_MQTT_5},
    {"06 00 00 [] <id> [response-topic=#] <will> <text>", "81 82", WIRE_MQTT_5},
    {0},
};

const struct bad_packet bad_headers[] = {
    /* Reserved types, and those that only a server sends. */
    {"00", "81 82", 0},
    {"f0", "81 82", 0},
    {"f0 19 [auth-method=other]", "82", WIRE_MQTT_5},
    {"f1", "81", WIRE_MQTT_5},
    {"20 00 00 []", "81 82", 0},
    {"90 00 01 [] 00", "81 82", 0},
    {"b0 00 01 []", "81 82", 0},
    {"d0", "81 82", 0},
    /* Reserved flags. */
    {"41 00 01", "81", 0},
    {"52 00 01", "81", 0},
    {"60 00 01", "81", 0},
    {"6a 00 01", "81", 0},
    {"78 00 01", "81", 0},
    {"80 00 01 [] <a> 00", "81", 0},
    {"8a 00 01 [] <a> 00", "81", 0},
    {"a0 00 01 [] <a>", "81", 0},
    {"a3 00 01 [] <a>", "81", 0},
    {"c1", "81", 0},
    {"e2", "81", 0},
    /* Reason codes that MQTT 5 does not list for the packet. */
    {"40 00 01 01", "82", WIRE_MQTT_5},
    {"40 00 01 92", "82", WIRE_MQTT_5},
    {"50 00 01 81 []", "82", WIRE_MQTT_5},
    {"62 00 01 80", "82", WIRE_MQTT_5},
    {"70 00 01 10", "82", WIRE_MQTT_5},
    /* Too short or too long. */
    {"40 00", "81", 0},
    {"62", "81", 0},
    {"c0 00", "81", 0},
    {"40 00 01 00", "81", WIRE_MQTT_311},
    {"40 00 01 00 [] 00", "81", WIRE_MQTT_5},
    {"e0 00 [] 00", "81", WIRE_MQTT_5},
    {0},
};

const struct bad_packet bad_strings[] = {
    {"30 <a%00> []", "81", 0},
    {"30 <%80> []", "81", 0},          /* a continuation byte alone */
    {"30 <%c3> []", "81", 0},          /* cut short */
    {"30 <%e2%82a> []", "81", 0},      /* cut short by a letter */
    {"30 <%c0%af> []", "81", 0},       /* "/" in two bytes, */
    {"30 <%e0%80%af> []", "81", 0},    /* in three */
    {"30 <%f0%80%80%af> []", "81", 0}, /* and in four */
    {"30 <%ed%a0%80> []", "81", 0},    /* the first surrogate */
    {"30 <%ed%bf%bf> []", "81", 0},    /* the last */
    {"30 <%f4%90%80%80> []", "81", 0}, /* past U+10FFFF */
    {"30 <%f8%88%80%80%80> []", "81", 0},
    {"82 00 01 [] <%ff> 00", "81", 0},
    {"82 00 01 [] <a%00> 00", "81", 0},
    {"a2 00 01 [] <%ff>", "81", 0},
    {"30 <a> [content-type=%ff]", "81", WIRE_MQTT_5},
    {"30 <a> [response-topic=%ff]", "81", WIRE_MQTT_5},
    {"30 <a> [user=%ff:b]", "81", WIRE_MQTT_5},
    {"30 <a> [user=a:%00]", "81", WIRE_MQTT_5},
    {"e0 00 [reason-string=%ff]", "81", WIRE_MQTT_5},
    {0},
};

const struct bad_packet bad_publishes[] = {
    {"36 <a> 00 01 []", "81", 0},    /* QoS 3 */
    {"38 <a> []", "81 82", 0},       /* DUP at QoS 0 */
    {"32 <a> 00 00 []", "81 82", 0}, /* packet id 0 */
    {"34 <a> 00 00 []", "81 82", 0},
    {"32 <a>", "81", 0},
    {"30", "81", 0},
    {"30 00 05 'a'", "81", 0},
    {"30 <> []", "82 90 94", 0},
    {"30 <a/+> []", "81 82 90", 0},
    {"30 <#> []", "81 82 90", 0},
    {"30 <a#b> []", "81 82 90", 0},
    {0},
};

const struct bad_packet bad_subscribes[] = {
    {"82 00 01 []", "82", 0},
    {"a2 00 01 []", "82", 0},
    {"82 00 00 [] <a> 00", "81 82", 0},
    {"a2 00 00 [] <a>", "81 82", 0},
    {"82 00 01 [] <a>", "81", 0},
    {"82 00 01 [] <a> 00 00", "81", 0},
    {"82 00 01 [] <a> 03", "81 82", 0},
    {"82 00 01 [] <a> 40", "81", 0},
    {"82 00 01 [] <a> 80", "81", 0},
    {"82 00 01 <a> 04", "81", WIRE_MQTT_311},
    {"82 00 01 [] <a> 30", "82", WIRE_MQTT_5},
    {"82 00 01 [] <> 00", "81 82 8f", 0},
    {"a2 00 01 [] <>", "81 82 8f", 0},
    {"82 00 01 [] <a/#/b> 00", "81 82 8f", 0},
    {"82 00 01 [] <a#> 00", "81 82 8f", 0},
    {"82 00 01 [] <#/> 00", "81 82 8f", 0},
    {"82 00 01 [] <a+/b> 00", "81 82 8f", 0},
    {"82 00 01 [] <a/+b> 00", "81 82 8f", 0},
    {"82 00 01 [] <good> 00 <++> 00", "81 82 8f", 0},
    {0},
};

const struct bad_packet bad_properties[] = {
    {"30 <a>", "81", WIRE_MQTT_5},            /* no property length */
    {"30 <a> 05 01 01", "81", WIRE_MQTT_5},   /* one that runs past the end */
    {"30 <a> 80 00", "81", WIRE_MQTT_5},      /* one in more bytes than it needs */
    {"30 <a> [02 00 00]", "81", WIRE_MQTT_5}, /* a value cut short */
    {"30 <a> [7f 00]", "81", WIRE_MQTT_5},    /* no such property */
    {"30 <a> [00 00]", "81", WIRE_MQTT_5},
    {"30 <a> [session-expiry=1]", "81 82", WIRE_MQTT_5},
    {"30 <a> [subscription-id=1]", "81 82", WIRE_MQTT_5},
    {"30 <a> [payload-format=2]", "81 82", WIRE_MQTT_5},
    {"30 <a> [content-type=a content-type=a]", "82", WIRE_MQTT_5},
    {"30 <a> [message-expiry=1 message-expiry=1]", "82", WIRE_MQTT_5},
    {"30 <a> [response-topic=a/+]", "81 82", WIRE_MQTT_5},
    {"82 00 01 [subscription-id=0] <a> 00", "82", WIRE_MQTT_5},
    {"82 00 01 [subscription-id=1 subscription-id=2] <a> 00", "82", WIRE_MQTT_5},
    {"82 00 01 [0b ff ff ff ff 01] <a> 00", "81", WIRE_MQTT_5},
    {"a2 00 01 [subscription-id=1] <a>", "81 82", WIRE_MQTT_5},
    {"40 00 01 00 [topic-alias=1]", "81 82", WIRE_MQTT_5},
    {0},
};
