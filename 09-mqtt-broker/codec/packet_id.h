/* Packet ids for a sender that numbers its messages 0, 1, 2 and so on. The id is the number wrapped
 * into the range 1 to 65,535. So nothing has to allocate an id, and an acknowledgement leads
 * straight back to its message. */
#ifndef CODEC_PACKET_ID_H
#define CODEC_PACKET_ID_H

#include <stdint.h>

enum {
    PACKET_ID_COUNT = 65535,
};

static inline uint16_t packet_id_of(uint64_t number)
{
    return (uint16_t)(number % PACKET_ID_COUNT + 1);
}

/* The lowest number, from `first` on, that has this id. */
static inline uint64_t packet_id_to_number(uint64_t first, uint16_t id)
{
    return first + (uint32_t)(id + PACKET_ID_COUNT - packet_id_of(first)) % PACKET_ID_COUNT;
}

#endif
