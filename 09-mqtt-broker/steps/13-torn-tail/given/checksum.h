/* CRC-32, the checksum of zip files and Ethernet. */
#ifndef CHECKSUM_H
#define CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* Damage to the bytes changes the result, but for one chance in four thousand million. */
static inline uint32_t checksum(const uint8_t *bytes, size_t length)
{
    const uint32_t polynomial = 0xedb88320;
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < length; i++) {
        crc ^= bytes[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? polynomial : 0);
    }
    return ~crc;
}

#endif
