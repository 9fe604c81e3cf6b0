/* Base64 with padding (RFC 4648, section 4). No state, no system calls. */
#ifndef BASE_BASE64_H
#define BASE_BASE64_H

#include "base/span.h"

/* The size of the text that encodes this many bytes, including its final NUL. */
#define BASE64_SIZE(bytes) (((bytes) + 2) / 3 * 4 + 1)

void base64_encode(struct span bytes, char *text);

/* Returns the number of bytes decoded, or 0 if the text is not base64 or the bytes do not fit. */
size_t base64_decode(struct span text, uint8_t *bytes, size_t capacity);

#endif
