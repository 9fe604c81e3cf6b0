/* The few MQTT 3.1.1 packets that only a client writes or reads; codec/ has the rest. No state and
 * no system calls. The caller frees each text. */
#ifndef BRIDGE_CLIENT_CODEC_H
#define BRIDGE_CLIENT_CODEC_H

#include "base/text.h"
#include "include/settings.h"

/* `user` and `password` may be NULL. */
struct text client_encode_connect(const char *client_id, const char *user, const char *password,
                                  bool clean_session, uint16_t keep_alive);

/* HEAD PREFIX/# at QoS 1, for each prefix. */
struct text client_encode_subscribe(const char *head, struct string_list prefixes);
struct text client_encode_ping(void);

/* Each takes one whole packet. NULL means that the connection is accepted. */
const char *client_check_connack(struct span packet);
bool client_suback_grants_all(struct span packet);

#endif
