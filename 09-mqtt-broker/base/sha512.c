#include "base/sha512.h"

#include <endian.h>

enum {
    BLOCK_SIZE = 128,
    LENGTH_FIELD_SIZE = 16,
    ROUNDS = 80,
    INNER_PAD = 0x36,
    OUTER_PAD = 0x5c,
};

struct hasher {
    uint64_t state[8];
    uint8_t block[BLOCK_SIZE];
    uint64_t length;
};

/* The fractions of the first 8 primes' square roots, and of the first 80 primes' cube roots. */
static const struct hasher fresh_hasher = {.state = {
                                               0x6a09e667f3bcc908,
                                               0xbb67ae8584caa73b,
                                               0x3c6ef372fe94f82b,
                                               0xa54ff53a5f1d36f1,
                                               0x510e527fade682d1,
                                               0x9b05688c2b3e6c1f,
                                               0x1f83d9abfb41bd6b,
                                               0x5be0cd19137e2179,
                                           }};
static const uint64_t round_constants[ROUNDS] = {
    0x428a2f98d728ae22, 0x7137449123ef65cd, 0xb5c0fbcfec4d3b2f, 0xe9b5dba58189dbbc,
    0x3956c25bf348b538, 0x59f111f1b605d019, 0x923f82a4af194f9b, 0xab1c5ed5da6d8118,
    0xd807aa98a3030242, 0x12835b0145706fbe, 0x243185be4ee4b28c, 0x550c7dc3d5ffb4e2,
    0x72be5d74f27b896f, 0x80deb1fe3b1696b1, 0x9bdc06a725c71235, 0xc19bf174cf692694,
    0xe49b69c19ef14ad2, 0xefbe4786384f25e3, 0x0fc19dc68b8cd5b5, 0x240ca1cc77ac9c65,
    0x2de92c6f592b0275, 0x4a7484aa6ea6e483, 0x5cb0a9dcbd41fbd4, 0x76f988da831153b5,
    0x983e5152ee66dfab, 0xa831c66d2db43210, 0xb00327c898fb213f, 0xbf597fc7beef0ee4,
    0xc6e00bf33da88fc2, 0xd5a79147930aa725, 0x06ca6351e003826f, 0x142929670a0e6e70,
    0x27b70a8546d22ffc, 0x2e1b21385c26c926, 0x4d2c6dfc5ac42aed, 0x53380d139d95b3df,
    0x650a73548baf63de, 0x766a0abb3c77b2a8, 0x81c2c92e47edaee6, 0x92722c851482353b,
    0xa2bfe8a14cf10364, 0xa81a664bbc423001, 0xc24b8b70d0f89791, 0xc76c51a30654be30,
    0xd192e819d6ef5218, 0xd69906245565a910, 0xf40e35855771202a, 0x106aa07032bbd1b8,
    0x19a4c116b8d2d0c8, 0x1e376c085141ab53, 0x2748774cdf8eeb99, 0x34b0bcb5e19b48a8,
    0x391c0cb3c5c95a63, 0x4ed8aa4ae3418acb, 0x5b9cca4f7763e373, 0x682e6ff3d6b2b8a3,
    0x748f82ee5defb2fc, 0x78a5636f43172f60, 0x84c87814a1f0ab72, 0x8cc702081a6439ec,
    0x90befffa23631e28, 0xa4506cebde82bde9, 0xbef9a3f7b2c67915, 0xc67178f2e372532b,
    0xca273eceea26619c, 0xd186b8c721c0c207, 0xeada7dd6cde0eb1e, 0xf57d4f7fee6ed178,
    0x06f067aa72176fba, 0x0a637dc5a2c898a6, 0x113f9804bef90dae, 0x1b710b35131c471b,
    0x28db77f523047d84, 0x32caab7b40c72493, 0x3c9ebe0a15c9bebc, 0x431d67c49c100d4c,
    0x4cc5d4becb3e42b6, 0x597f299cfc657e2a, 0x5fcb6fab3ad6faec, 0x6c44198c4a475817,
};

static uint64_t rotate(uint64_t word, unsigned bits)
{
    return word >> bits | word << (64 - bits);
}

static void schedule(const uint8_t block[BLOCK_SIZE], uint64_t words[ROUNDS])
{
    memcpy(words, block, BLOCK_SIZE);
    for (size_t i = 0; i < 16; i++)
        words[i] = be64toh(words[i]);
    for (size_t i = 16; i < ROUNDS; i++) {
        const uint64_t early = words[i - 15];
        const uint64_t late = words[i - 2];
        words[i] = words[i - 16] + (rotate(early, 1) ^ rotate(early, 8) ^ early >> 7) +
                   words[i - 7] + (rotate(late, 19) ^ rotate(late, 61) ^ late >> 6);
    }
}

/* The letters are the standard's (section 6.4.2). */
static void compress(struct hasher *hasher)
{
    uint64_t words[ROUNDS];
    schedule(hasher->block, words);
    uint64_t *state = hasher->state;
    uint64_t a = state[0], b = state[1], c = state[2], d = state[3];
    uint64_t e = state[4], f = state[5], g = state[6], h = state[7];
    for (size_t i = 0; i < ROUNDS; i++) {
        const uint64_t t1 = h + (rotate(e, 14) ^ rotate(e, 18) ^ rotate(e, 41)) +
                            ((e & f) ^ (~e & g)) + round_constants[i] + words[i];
        const uint64_t t2 =
            (rotate(a, 28) ^ rotate(a, 34) ^ rotate(a, 39)) + ((a & b) ^ (a & c) ^ (b & c));
        h = g;
        g = f;
        f = e;
        e = d + t1;
        d = c;
        c = b;
        b = a;
        a = t1 + t2;
    }
    const uint64_t result[8] = {a, b, c, d, e, f, g, h};
    for (size_t i = 0; i < 8; i++)
        state[i] += result[i];
}

static void absorb(struct hasher *hasher, struct span bytes)
{
    while (bytes.length > 0) {
        const size_t used = hasher->length % BLOCK_SIZE;
        const size_t count = bytes.length < BLOCK_SIZE - used ? bytes.length : BLOCK_SIZE - used;
        memcpy(hasher->block + used, bytes.data, count);
        hasher->length += count;
        bytes = span_after(bytes, count);
        if (used + count == BLOCK_SIZE)
            compress(hasher);
    }
}

/* Hashes `last` and gives the digest. It works on a copy, so the caller can reuse its hasher. */
static void finish(struct hasher hasher, struct span last, uint8_t digest[SHA512_SIZE])
{
    static const uint8_t padding[BLOCK_SIZE] = {0x80};
    absorb(&hasher, last);
    const uint64_t bits[2] = {0, htobe64(hasher.length * 8)};
    const size_t count = BLOCK_SIZE - (hasher.length + LENGTH_FIELD_SIZE) % BLOCK_SIZE;
    absorb(&hasher, (struct span){padding, count});
    absorb(&hasher, (struct span){(const uint8_t *)bits, sizeof bits});
    for (size_t i = 0; i < 8; i++)
        hasher.state[i] = htobe64(hasher.state[i]);
    memcpy(digest, hasher.state, SHA512_SIZE);
}

void sha512(struct span message, uint8_t digest[SHA512_SIZE])
{
    finish(fresh_hasher, message, digest);
}

/* One half of HMAC (RFC 2104): a hasher that has taken in the padded key. */
static struct hasher keyed_hasher(struct span key, uint8_t pad)
{
    uint8_t block[BLOCK_SIZE] = {0};
    uint8_t *cursor = block;
    if (key.length > BLOCK_SIZE)
        sha512(key, block);
    else
        span_copy(&cursor, key);
    for (size_t i = 0; i < BLOCK_SIZE; i++)
        block[i] ^= pad;
    struct hasher hasher = fresh_hasher;
    absorb(&hasher, (struct span){block, BLOCK_SIZE});
    return hasher;
}

void sha512_pbkdf2(struct span password, struct span salt, uint32_t iterations,
                   uint8_t key[SHA512_SIZE])
{
    static const uint8_t block_number[] = {0, 0, 0, 1};
    const struct hasher inner = keyed_hasher(password, INNER_PAD);
    const struct hasher outer = keyed_hasher(password, OUTER_PAD);
    uint8_t link[SHA512_SIZE];
    const struct span previous = {link, sizeof link};

    struct hasher salted = inner;
    absorb(&salted, salt);
    finish(salted, (struct span){block_number, sizeof block_number}, link);
    finish(outer, previous, link);
    memcpy(key, link, SHA512_SIZE);
    for (uint32_t round = 1; round < iterations; round++) {
        finish(inner, previous, link);
        finish(outer, previous, link);
        for (size_t i = 0; i < SHA512_SIZE; i++)
            key[i] ^= link[i];
    }
}

bool sha512_equals(const uint8_t a[SHA512_SIZE], const uint8_t b[SHA512_SIZE])
{
    volatile uint8_t difference = 0; /* so that the compiler cannot stop early either */
    for (size_t i = 0; i < SHA512_SIZE; i++)
        difference |= a[i] ^ b[i];
    return difference == 0;
}
