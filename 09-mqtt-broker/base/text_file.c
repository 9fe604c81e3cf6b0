#include "base/text_file.h"

#include "base/utf8.h"
#include "reactor/log.h"
#include "reactor/memory.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

enum {
    CAUSE_SIZE = 400,
    LONGEST_LINE = 128 * 1024, /* room for a keyword and the longest string that MQTT has */
    MOST_ERRORS = 20,
};

static void fail_to_read(struct text_file *file)
{
    file->result = -errno;
    file->has_given_up = true;
    reactor_log("cannot read %s: %m; check the path and its permissions", file->path);
}

void text_file_open(struct text_file *file, const char *path)
{
    *file = (struct text_file){.path = path, .buffer = reactor_alloc(LONGEST_LINE)};
    file->stream = fopen(path, "re");
    if (file->stream == NULL)
        fail_to_read(file);
}

/* Like getline, but with a limit, since the path may name a huge file that is not text at all.
 * Returns the line's length with its line end, which is 0 at the end of the file. */
static size_t read_line(struct text_file *file)
{
    size_t length = 0;
    for (int byte = 0; byte != '\n' && length < LONGEST_LINE;) {
        byte = getc_unlocked(file->stream);
        if (byte == EOF)
            break;
        file->buffer[length++] = (uint8_t)byte;
    }
    if (ferror(file->stream))
        fail_to_read(file);
    return file->has_given_up ? 0 : length;
}

/* Finds the errors that mean that the whole file is in the wrong format. Comments are checked too,
 * because a file whose lines end in CR alone would otherwise look like one long comment. */
static const char *check_format(struct span line, size_t untrimmed_length)
{
    if (memchr(line.data, '\0', line.length) != NULL)
        return "the line has a NUL byte, as UTF-16 does; save the file as UTF-8";
    if (memchr(line.data, '\r', line.length) != NULL)
        return "a line ends in CR alone; save the file with LF or CRLF line ends";
    if (untrimmed_length == LONGEST_LINE)
        return "a line must be shorter than 128 KiB; check that this is the right file";
    if (line.length > 0 && line.data[0] != '#' && !utf8_is_valid(line))
        return "the line is not UTF-8; save the file as UTF-8";
    return NULL;
}

bool text_file_next(struct text_file *file, struct span *line)
{
    for (size_t length; !file->has_given_up && (length = read_line(file)) > 0;) {
        file->line_number++;
        *line = text_trim((struct span){file->buffer, length});
        const char *fault = check_format(*line, length);
        if (fault != NULL) {
            text_file_fail(file, "%s", fault);
            file->has_given_up = true;
        } else if (line->length > 0 && line->data[0] != '#') {
            return true;
        }
    }
    return false;
}

void text_file_fail(struct text_file *file, const char *format, ...)
{
    char cause[CAUSE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    file->result = -EINVAL;
    if (++file->error_count <= MOST_ERRORS)
        reactor_log("%s:%zu: %s", file->path, file->line_number, cause);
    else if (!file->has_given_up)
        reactor_log("%s: more than %d errors; mend these first", file->path, MOST_ERRORS);
    if (file->error_count > MOST_ERRORS)
        file->has_given_up = true;
}

int text_file_close(struct text_file *file)
{
    if (file->stream != NULL)
        (void)fclose(file->stream); /* nothing was written, so nothing can be lost */
    free(file->buffer);
    return file->result;
}

struct span text_without_byte_order_mark(struct span text)
{
    const struct span mark = span_of("\xef\xbb\xbf");
    return span_starts_with(text, mark) ? span_after(text, mark.length) : text;
}

struct span text_trim(struct span text)
{
    text = text_without_byte_order_mark(text);
    while (text.length > 0 && isspace(text.data[0]))
        text = span_after(text, 1);
    while (text.length > 0 && isspace(text.data[text.length - 1]))
        text.length--;
    return text;
}

struct span text_next_word(struct span *text)
{
    struct span word = {text->data, 0};
    while (word.length < text->length && !isspace(word.data[word.length]))
        word.length++;
    *text = text_trim(span_after(*text, word.length));
    return word;
}

struct span text_next_field(struct span *text, char separator)
{
    struct span field = {text->data, 0};
    while (field.length < text->length && field.data[field.length] != (uint8_t)separator)
        field.length++;
    *text = span_after(*text, field.length < text->length ? field.length + 1 : field.length);
    return field;
}

const char *text_check_value(struct span value)
{
    for (size_t i = 1; i < value.length; i++) {
        if (value.data[i] == '#' && isspace(value.data[i - 1]))
            return "a comment needs a line of its own";
    }
    if (value.length >= 2 && (value.data[0] == '"' || value.data[0] == '\'') &&
        value.data[value.length - 1] == value.data[0])
        return "a value takes no quotes, even if it has spaces";
    return NULL;
}

bool text_to_number(struct span text, uint64_t highest, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < text.length; i++) {
        const uint64_t digit = (uint64_t)text.data[i] - '0';
        if (digit > 9 || digit > highest || *number > (highest - digit) / 10)
            return false;
        *number = *number * 10 + digit;
    }
    return text.length > 0;
}

char *text_copy(struct span text)
{
    char *copy = reactor_alloc_zeroed(text.length + 1);
    uint8_t *cursor = (uint8_t *)copy;
    span_copy(&cursor, text);
    return copy;
}
