/* SHA-512 (FIPS 180-4), and the password hash that is built on it. No state, no system calls. */
#ifndef BASE_SHA512_H
#define BASE_SHA512_H

#include "base/span.h"

enum {
    SHA512_SIZE = 64,
};

void sha512(struct span message, uint8_t digest[SHA512_SIZE]);

/* The first 64 bytes of PBKDF2-HMAC-SHA512 (RFC 8018, section 5.2). */
void sha512_pbkdf2(struct span password, struct span salt, uint32_t iterations,
                   uint8_t key[SHA512_SIZE]);

/* Takes the same time wherever the first difference lies. */
bool sha512_equals(const uint8_t a[SHA512_SIZE], const uint8_t b[SHA512_SIZE]);

#endif
