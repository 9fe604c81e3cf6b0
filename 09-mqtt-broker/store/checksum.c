/* Computes CRC-32C eight bytes at a time, with x86's instruction for it or else with tables. */
#include "store/checksum.h"

static const uint32_t reflected_polynomial = 0x82f63b78;

/* tables[n][b] is what byte b adds when n more bytes follow it. */
static uint32_t tables[8][256];

/* Runs before main, and so before any thread. */
__attribute__((constructor)) static void fill_tables(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t sum = byte;
        for (int following = 0; following < 8; following++) {
            for (int bit = 0; bit < 8; bit++)
                sum = (sum >> 1) ^ (sum & 1 ? reflected_polynomial : 0);
            tables[following][byte] = sum;
        }
    }
}

uint32_t checksum_add_by_tables(uint32_t chain, struct span bytes)
{
    uint32_t sum = ~chain;
    for (; bytes.length >= 8; bytes = span_after(bytes, 8)) {
        const uint64_t word = little_load64(bytes.data) ^ sum;
        sum = tables[7][word & 0xff] ^ tables[6][(word >> 8) & 0xff] ^
              tables[5][(word >> 16) & 0xff] ^ tables[4][(word >> 24) & 0xff] ^
              tables[3][(word >> 32) & 0xff] ^ tables[2][(word >> 40) & 0xff] ^
              tables[1][(word >> 48) & 0xff] ^ tables[0][word >> 56];
    }
    for (size_t i = 0; i < bytes.length; i++)
        sum = (sum >> 8) ^ tables[0][(sum ^ bytes.data[i]) & 0xff];
    return ~sum;
}

#ifdef __x86_64__
__attribute__((target("sse4.2"))) static uint32_t add_by_cpu(uint32_t chain, struct span bytes)
{
    uint32_t sum = ~chain;
    for (; bytes.length >= 8; bytes = span_after(bytes, 8))
        sum = (uint32_t)__builtin_ia32_crc32di(sum, little_load64(bytes.data));
    for (size_t i = 0; i < bytes.length; i++)
        sum = __builtin_ia32_crc32qi(sum, bytes.data[i]);
    return ~sum;
}
#endif

uint32_t checksum_add(uint32_t chain, struct span bytes)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2"))
        return add_by_cpu(chain, bytes);
#endif
    return checksum_add_by_tables(chain, bytes);
}
