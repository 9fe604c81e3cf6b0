#include "transport/websocket/sha1.h"

enum {
    BLOCK_SIZE = 64,
    LENGTH_FIELD_SIZE = 8,
    ROUNDS = 80,
};

static uint32_t rotate(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

/* The message is followed by one set bit, zeros, and its length in bits. */
static uint8_t padded_byte(struct span message, size_t padded_length, size_t at)
{
    if (at <= message.length)
        return at < message.length ? message.data[at] : 0x80;
    const size_t from_end = padded_length - 1 - at;
    if (from_end >= LENGTH_FIELD_SIZE)
        return 0;
    return (uint8_t)((uint64_t)message.length * 8 >> 8 * from_end);
}

static uint32_t mix(size_t round, uint32_t b, uint32_t c, uint32_t d)
{
    if (round < 20)
        return ((b & c) ^ (~b & d)) + 0x5a827999;
    if (round < 40)
        return (b ^ c ^ d) + 0x6ed9eba1;
    if (round < 60)
        return ((b & c) ^ (b & d) ^ (c & d)) + 0x8f1bbcdc;
    return (b ^ c ^ d) + 0xca62c1d6;
}

/* Mixes one block into the state. The caller puts the block in the first sixteen `words`. The
 * one-letter names are those of the standard (section 6.1.2). */
static void compress(uint32_t state[5], uint32_t words[ROUNDS])
{
    for (size_t i = 16; i < ROUNDS; i++)
        words[i] = rotate(words[i - 3] ^ words[i - 8] ^ words[i - 14] ^ words[i - 16], 1);
    uint32_t a = state[0], b = state[1], c = state[2], d = state[3], e = state[4];
    for (size_t i = 0; i < ROUNDS; i++) {
        const uint32_t t = rotate(a, 5) + mix(i, b, c, d) + e + words[i];
        e = d;
        d = c;
        c = rotate(b, 30);
        b = a;
        a = t;
    }
    const uint32_t result[5] = {a, b, c, d, e};
    for (size_t i = 0; i < 5; i++)
        state[i] += result[i];
}

void sha1(struct span message, uint8_t digest[SHA1_SIZE])
{
    uint32_t state[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
    const size_t length = ((message.length + LENGTH_FIELD_SIZE) / BLOCK_SIZE + 1) * BLOCK_SIZE;
    for (size_t start = 0; start < length; start += BLOCK_SIZE) {
        uint32_t words[ROUNDS] = {0};
        for (size_t i = 0; i < BLOCK_SIZE; i++)
            words[i / 4] = words[i / 4] << 8 | padded_byte(message, length, start + i);
        compress(state, words);
    }
    for (size_t i = 0; i < SHA1_SIZE; i++)
        digest[i] = (uint8_t)(state[i / 4] >> (24 - 8 * (i % 4)));
}
