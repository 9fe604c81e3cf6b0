/* Reads the configuration, password and ACL files line by line. All three therefore accept the same
 * variations (CRLF, a byte order mark, tabs, stray spaces, no last newline), and report errors in
 * the same form. It blocks, so never call it on a loop. */
#ifndef BASE_TEXT_FILE_H
#define BASE_TEXT_FILE_H

#include "base/span.h"

#include <stdio.h>

struct text_file {
    const char *path;
    FILE *stream;
    uint8_t *buffer;
    size_t line_number;
    size_t error_count;
    bool has_given_up; /* no more lines will be read */
    int result;
};

/* If the file cannot be opened, this logs why. The file then reads as empty, and text_file_close
 * returns the error, so the caller has only one result to check. */
void text_file_open(struct text_file *file, const char *path);

/* Gives the next line that is neither blank nor a # comment. It is trimmed and is valid UTF-8, and
 * its bytes last until the next call. Returns false at the end, or if the rest cannot be read. */
bool text_file_next(struct text_file *file, struct span *line);

/* Logs "PATH:LINE: cause", and makes text_file_close fail. The reading goes on, so that one run
 * reports every bad line, up to 20 of them. */
void text_file_fail(struct text_file *file, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Returns 0, or the negative errno of a failure that has been logged. */
int text_file_close(struct text_file *file);

struct span text_without_byte_order_mark(struct span text);

/* Returns the text without a leading byte order mark, and without white space at either end. */
struct span text_trim(struct span text);

/* Takes the first word off trimmed text, and leaves the rest trimmed. */
struct span text_next_word(struct span *text);

/* Returns what comes before the first `separator`, and leaves what comes after it in *text. With no
 * separator, it returns everything and leaves nothing. */
struct span text_next_field(struct span *text, char separator);

/* People who know other formats put quotes around a value, or a comment after it. Here those would
 * silently become part of the value, so we refuse them. Returns NULL, or the rule that
 * is broken. */
const char *text_check_value(struct span value);

/* True for decimal digits alone, whose value is at most `highest`. */
bool text_to_number(struct span text, uint64_t highest, uint64_t *number);

/* A copy that ends in a NUL, for the caller to free. */
char *text_copy(struct span text);

static inline bool text_is(struct span text, const char *word)
{
    return span_equals(text, span_of(word));
}

#endif
