#include "base/utf8.h"

size_t utf8_character_length(struct span text)
{
    static const uint32_t lowest_of_length[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t lead = text.data[0];
    if (lead < 0x80)
        return 1;
    const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc0 || lead >= 0xf8 || length > text.length)
        return 0;
    uint32_t point = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text.data[i] & 0xc0) != 0x80)
            return 0;
        point = point << 6 | (text.data[i] & 0x3fU);
    }
    const bool surrogate = point >= 0xd800 && point <= 0xdfff;
    return point < lowest_of_length[length] || point > 0x10ffff || surrogate ? 0 : length;
}

bool utf8_is_valid(struct span text)
{
    for (size_t length; text.length > 0; text = span_after(text, length)) {
        length = utf8_character_length(text);
        if (length == 0)
            return false;
    }
    return true;
}

struct span utf8_front(struct span text, size_t most)
{
    if (text.length <= most)
        return text;
    /* A character has up to three bytes after its first, and each of those starts with the
     * bits 10. */
    size_t length = most;
    while (length > 0 && most - length < 3 && (text.data[length] & 0xc0) == 0x80)
        length--;
    return (struct span){text.data, length};
}
