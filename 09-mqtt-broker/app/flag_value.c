/* Checks a flag's value, and stores it in the flag's field of the settings. There is one function
 * for each kind of value. */
#include "app/flags.h"

#include "app/listener_plan.h"
#include "base/address.h"
#include "base/text.h"
#include "base/text_file.h"
#include "codec/topic.h"
#include "reactor/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

_Static_assert(sizeof(enum settings_mode) == sizeof(unsigned), "a choice is stored as unsigned");

static char *field_of(const struct flag *flag, struct settings *settings)
{
    return (char *)settings + flag->offset;
}

bool flag_is_repeatable(const struct flag *flag)
{
    return flag->kind == FLAG_NAMES || flag->kind == FLAG_ORIGINS || flag->kind == FLAG_ENDPOINTS ||
           flag->kind == FLAG_FILTERS || flag->kind == FLAG_LISTENERS;
}

static bool set_switch(bool *field, struct span value)
{
    *field = value.length == 0 || text_is(value, "true");
    return *field || text_is(value, "false");
}

static bool set_number(uint64_t *field, struct span value, const struct flag *flag)
{
    static const char units[] = "KMG";
    unsigned shift = 0;
    if (flag->kind == FLAG_SIZE && value.length > 0) {
        const char *unit = strchr(units, toupper(value.data[value.length - 1]));
        if (unit != NULL) {
            shift = 10 * (unsigned)(unit - units + 1);
            value.length--;
        }
    }
    if (!text_to_number(value, flag->highest >> shift, field))
        return false;
    *field <<= shift;
    return *field >= flag->lowest;
}

/* "off" is accepted only for a port whose default is "off". */
static bool set_port(int32_t *field, struct span value, const struct flag *flag)
{
    uint64_t number;
    if (text_to_number(value, UINT16_MAX, &number)) {
        *field = (int32_t)number;
        return true;
    }
    *field = PORT_OFF;
    return text_is(value, "off") && text_is(value, flag->initial);
}

static bool set_choice(unsigned *field, struct span value, struct span choices)
{
    for (*field = 0; choices.length > 0; ++*field) {
        if (span_equals(text_next_field(&choices, '|'), value))
            return true;
    }
    return false;
}

/* Some text, such as --server-reference, is sent to clients, so it has to be a valid
 * MQTT string. */
static bool is_text(struct span value)
{
    return value.length > 0 && value.length <= UINT16_MAX && topic_check_text(value) == NULL;
}

static bool set_text(char **field, struct span value)
{
    free(*field);
    *field = text_copy(value);
    return is_text(value);
}

static bool append(struct string_list *list, struct span value)
{
    list->items = reactor_realloc(list->items, (list->count + 1) * sizeof *list->items);
    list->items[list->count++] = text_copy(value);
    return is_text(value);
}

static struct span without_last_slash(struct span value)
{
    if (value.length > 0 && value.data[value.length - 1] == '/')
        value.length--;
    return value;
}

/* Browsers send scheme://host[:port] with no path, so an origin with a path could never match.
 * Arduino's WebSockets client sends "file://". */
static bool is_origin(const char *value)
{
    const char *separator = strstr(value, "://");
    if (strcmp(value, "file://") == 0)
        return true;
    if (separator == NULL)
        return strcmp(value, "*") == 0 || strcmp(value, "null") == 0;
    const struct span host = without_last_slash(span_of(separator + strlen("://")));
    return host.length > 0 && strcspn((const char *)host.data, "/* ,") == host.length;
}

static bool is_endpoint(const char *value)
{
    char host[ADDRESS_HOST_SIZE];
    uint16_t port;
    return address_split_remote(value, host, &port);
}

/* A value with no wildcard is a prefix, and stands for all that is under it. */
static bool append_filter(struct string_list *list, struct span value)
{
    if (topic_check_name(value) != NULL)
        return topic_check_filter(value) == NULL && append(list, value);
    const struct span prefix = without_last_slash(value);
    struct text filter = {0};
    text_printf(&filter, "%.*s/#", SPAN_ARGUMENTS(prefix));
    const bool is_valid = prefix.length > 0 && append(list, text_span(&filter));
    text_free(&filter);
    return is_valid;
}

bool flag_set(const struct flag *flag, struct settings *settings, const char *value)
{
    char *field = field_of(flag, settings);
    const struct span text = span_of(value);
    switch (flag->kind) {
    case FLAG_SWITCH:
        return set_switch((bool *)field, text);
    case FLAG_NUMBER:
    case FLAG_SIZE:
        return set_number((uint64_t *)field, text, flag);
    case FLAG_PORT:
        return set_port((int32_t *)field, text, flag);
    case FLAG_CHOICE:
        return set_choice((unsigned *)field, text, span_of(flag->placeholder));
    case FLAG_TEXT:
        return set_text((char **)field, text);
    case FLAG_ADDRESS:
        return address_is_numeric(value) && set_text((char **)field, text);
    case FLAG_NAMES:
        return append((struct string_list *)field, text);
    case FLAG_LISTENERS:
        return listener_parse(value, &(struct listener_spec){0}) &&
               append((struct string_list *)field, text);
    case FLAG_ORIGINS:
        return is_origin(value) &&
               append((struct string_list *)field,
                      text_is(text, "file://") ? text : without_last_slash(text));
    case FLAG_ENDPOINTS:
        return is_endpoint(value) && append((struct string_list *)field, text);
    case FLAG_FILTERS:
        return append_filter((struct string_list *)field, text);
    }
    return false;
}

void flag_free(const struct flag *flag, struct settings *settings)
{
    char *field = field_of(flag, settings);
    if (flag->kind == FLAG_TEXT || flag->kind == FLAG_ADDRESS)
        free(*(char **)field);
    if (!flag_is_repeatable(flag))
        return;
    struct string_list *list = (struct string_list *)field;
    for (size_t i = 0; i < list->count; i++)
        free((char *)list->items[i]);
    free(list->items);
}

static bool texts_differ(const char *a, const char *b)
{
    return a == NULL || b == NULL ? a != b : strcmp(a, b) != 0;
}

static bool lists_differ(const struct string_list *a, const struct string_list *b)
{
    for (size_t i = 0; i < a->count && i < b->count; i++) {
        if (texts_differ(a->items[i], b->items[i]))
            return true;
    }
    return a->count != b->count;
}

bool flag_differs(const struct flag *flag, const struct settings *a, const struct settings *b)
{
    const char *first = (const char *)a + flag->offset;
    const char *second = (const char *)b + flag->offset;
    switch (flag->kind) {
    case FLAG_SWITCH:
        return memcmp(first, second, sizeof(bool)) != 0;
    case FLAG_NUMBER:
    case FLAG_SIZE:
        return memcmp(first, second, sizeof(uint64_t)) != 0;
    case FLAG_PORT:
    case FLAG_CHOICE:
        return memcmp(first, second, sizeof(int32_t)) != 0;
    case FLAG_TEXT:
    case FLAG_ADDRESS:
        return texts_differ(*(const char *const *)first, *(const char *const *)second);
    default:
        return lists_differ((const struct string_list *)first, (const struct string_list *)second);
    }
}

void flag_expectation(const struct flag *flag, char text[FLAG_EXPECTATION_SIZE])
{
    static const char *const phrases[] = {
        [FLAG_SWITCH] = "true, false or nothing",
        [FLAG_PORT] = "a port from 0 to 65535",
        [FLAG_TEXT] = "1 to 65535 bytes of UTF-8",
        [FLAG_ADDRESS] = "a numeric address, such as 127.0.0.1 or ::1",
        [FLAG_NAMES] = "a name",
        [FLAG_LISTENERS] = "a numeric ADDR:PORT, then ws, proxy or neither, then anonymous or not",
        [FLAG_ORIGINS] = "one origin with no path, such as https://example.com, or *",
        [FLAG_ENDPOINTS] = "HOST:PORT, such as example.com:1883 or [2001:db8::1]:1883",
        [FLAG_FILTERS] = "a prefix such as site/1/up, or a filter such as site/+/up",
    };
    const size_t size = FLAG_EXPECTATION_SIZE;
    if (flag->kind == FLAG_NUMBER)
        (void)snprintf(text, size, "a number from %" PRIu64 " to %" PRIu64, flag->lowest,
                       flag->highest);
    else if (flag->kind == FLAG_SIZE)
        (void)snprintf(text, size, "a size from %" PRIu64 " bytes to %" PRIu64 "M, such as %s",
                       flag->lowest, flag->highest >> 20, flag->initial);
    else
        (void)snprintf(text, size, "%s",
                       flag->kind == FLAG_CHOICE ? flag->placeholder : phrases[flag->kind]);
}
