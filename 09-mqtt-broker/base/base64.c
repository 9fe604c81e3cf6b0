#include "base/base64.h"

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

void base64_encode(struct span bytes, char *text)
{
    for (size_t start = 0; start < bytes.length; start += 3) {
        const size_t left = bytes.length - start;
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (i < left ? bytes.data[start + i] : 0U);
        for (size_t i = 0; i < 4; i++)
            *text++ = (char)(i <= left ? alphabet[group >> (18 - 6 * i) & 63] : '=');
    }
    *text = '\0';
}

size_t base64_decode(struct span text, uint8_t *bytes, size_t capacity)
{
    if (text.length == 0 || text.length % 4 != 0)
        return 0;
    for (int i = 0; i < 2 && text.data[text.length - 1] == '='; i++)
        text.length--;
    if (text.length * 6 / 8 > capacity)
        return 0;
    size_t count = 0;
    uint32_t bits = 0;
    for (size_t i = 0; i < text.length; i++) {
        const char *digit = memchr(alphabet, text.data[i], sizeof alphabet - 1);
        if (digit == NULL)
            return 0;
        bits = bits << 6 | (uint32_t)(digit - alphabet);
        /* The second, third and fourth digit of a group each complete a byte. */
        if (i % 4 != 0)
            bytes[count++] = (uint8_t)(bits >> (6 - 2 * (i % 4)));
    }
    return count;
}
