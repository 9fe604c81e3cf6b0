#include "codec/packet.h"

const char *packet_type_name(enum packet_type type)
{
    static const char *const names[] = {
        "reserved", "CONNECT",  "CONNACK",    "PUBLISH", "PUBACK",      "PUBREC",
        "PUBREL",   "PUBCOMP",  "SUBSCRIBE",  "SUBACK",  "UNSUBSCRIBE", "UNSUBACK",
        "PINGREQ",  "PINGRESP", "DISCONNECT", "AUTH",
    };
    return names[type];
}

const char *mqtt_version_name(enum mqtt_version version)
{
    static const char *const names[] = {
        [MQTT_UNKNOWN] = "", [MQTT_3_1] = "3.1", [MQTT_3_1_1] = "3.1.1", [MQTT_5] = "5.0"};
    return names[version];
}
