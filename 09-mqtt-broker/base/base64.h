/* Base64 with padding (RFC 4648, section 4). No state, no system calls. */
#ifndef BASE_BASE64_H
#define BASE_BASE64_H

#include "base/span.h"

/* The room that the text for so many bytes takes, with its terminator. */
#define BASE64_SIZE(bytes) (((bytes) + 2) / 3 * 4 + 1)

void base64_encode(struct span bytes, char *text);

/* The number of bytes; 0 if the text is not base64 or they do not fit. */
size_t base64_decode(struct span text, uint8_t *bytes, size_t capacity);

#endif
