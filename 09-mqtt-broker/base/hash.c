/* Eight bytes at a time: mix in the secret, multiply to 128 bits, and fold the halves together. */
#include "base/hash.h"

#include <errno.h>
#include <sys/random.h>

static uint64_t secret[2] = {0x9e3779b97f4a7c15U, 0xd1b54a32d192ed03U};

int hash_seed(void)
{
    return getrandom(secret, sizeof secret, 0) < 0 ? -errno : 0;
}

#ifdef __SIZEOF_INT128__
static uint64_t high_half_of_product(uint64_t one, uint64_t other)
{
    return (uint64_t)((unsigned __int128)one * other >> 64);
}
#else
/* A 32-bit machine has no 128-bit type. This is long multiplication, with digits of 32 bits. */
static uint64_t high_half_of_product(uint64_t one, uint64_t other)
{
    const uint64_t one_low = one & UINT32_MAX;
    const uint64_t other_low = other & UINT32_MAX;
    const uint64_t first = (one >> 32) * other_low + (one_low * other_low >> 32);
    const uint64_t second = one_low * (other >> 32) + (first & UINT32_MAX);
    return (one >> 32) * (other >> 32) + (first >> 32) + (second >> 32);
}
#endif

uint64_t hash_number(uint64_t chain, uint64_t number)
{
    number ^= secret[0];
    chain ^= secret[1];
    return number * chain ^ high_half_of_product(number, chain);
}

uint64_t hash_bytes(uint64_t chain, struct span bytes)
{
    uint64_t word;
    for (; bytes.length >= sizeof word; bytes = span_after(bytes, sizeof word)) {
        memcpy(&word, bytes.data, sizeof word);
        chain = hash_number(chain, word);
    }
    /* The last word starts from the number of bytes left. Otherwise "a" and "\0a" would collide. */
    word = bytes.length;
    for (size_t i = 0; i < bytes.length; i++)
        word = word << 8 | bytes.data[i];
    return hash_number(chain, word);
}
