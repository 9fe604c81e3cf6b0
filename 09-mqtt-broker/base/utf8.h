/* Checks that bytes are well-formed UTF-8, as RFC 3629 defines it. Any thread. */
#ifndef BASE_UTF8_H
#define BASE_UTF8_H

#include "base/span.h"

/* The length of the character at the front of `text`, which must not be empty. Returns 0 if that
 * character is not well-formed. */
size_t utf8_character_length(struct span text);

bool utf8_is_valid(struct span text);

/* The front of a text: at most `most` bytes, and no part of a character. */
struct span utf8_front(struct span text, size_t most);

#endif
