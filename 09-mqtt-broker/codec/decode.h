/* Bytes from a client in, checked packets out. No state, no allocation, no system calls. */
#ifndef CODEC_DECODE_H
#define CODEC_DECODE_H

#include "codec/packet.h"

/* Reads a fixed header, and sets *length to the length of the whole packet, which may be more than
 * has arrived. If the header itself is not all there yet, *length is 0. */
struct fault decode_length(struct span input, size_t *length);

/* Decodes one whole packet, as measured by decode_length. */
struct fault decode_packet(struct span bytes, enum mqtt_version version, struct packet *packet);

/* Takes the next filter from a decoded list. `options` is NULL for an UNSUBSCRIBE. */
struct span decode_next_filter(struct filter_list *list, uint8_t *options);

#endif
