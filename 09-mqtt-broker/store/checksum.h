/* CRC-32C, and the little-endian integers that it and the file format are made of. Any thread. */
#ifndef STORE_CHECKSUM_H
#define STORE_CHECKSUM_H

#include "base/span.h"

#include <endian.h>

/* `chain` is 0, or the checksum of the bytes that came before. */
uint32_t checksum_add(uint32_t chain, struct span bytes);

/* The same result from tables alone. checksum_add uses this where the CPU has no
 * CRC instruction. */
uint32_t checksum_add_by_tables(uint32_t chain, struct span bytes);

static inline uint32_t little_load32(const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return le32toh(value);
}

static inline uint64_t little_load64(const uint8_t *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return le64toh(value);
}

static inline void little_store32(uint8_t *bytes, uint32_t value)
{
    value = htole32(value);
    memcpy(bytes, &value, sizeof value);
}

static inline void little_store64(uint8_t *bytes, uint64_t value)
{
    value = htole64(value);
    memcpy(bytes, &value, sizeof value);
}

#endif
