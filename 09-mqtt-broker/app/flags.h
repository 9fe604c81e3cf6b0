/* The table of settings. The command line, the configuration file, the defaults, the range checks
 * and --help all work from it. To add a setting, add a field to include/settings.h and a row to
 * flags.c. Nothing here has state, so any thread may call it. */
#ifndef APP_FLAGS_H
#define APP_FLAGS_H

#include "app/settings.h"
#include "base/span.h"

/* What a value looks like, and the type of the field that takes it. */
enum flag_kind {
    FLAG_SWITCH,    /* bool */
    FLAG_NUMBER,    /* uint64_t */
    FLAG_SIZE,      /* uint64_t, written with K, M or G */
    FLAG_PORT,      /* int32_t */
    FLAG_CHOICE,    /* an enum, in the order of the placeholder's words */
    FLAG_TEXT,      /* const char * */
    FLAG_ADDRESS,   /* const char * */
    FLAG_NAMES,     /* struct string_list */
    FLAG_LISTENERS, /* struct string_list */
    FLAG_ORIGINS,   /* struct string_list */
    FLAG_ENDPOINTS, /* struct string_list */
    FLAG_FILTERS,   /* struct string_list */
};

struct flag {
    const char *name;
    const char *placeholder;
    enum flag_kind kind;
    size_t offset;       /* of the field in struct settings */
    const char *initial; /* the default, as a user would write it */
    uint64_t lowest;
    uint64_t highest;
    const char *help;
};

enum {
    MAX_FLAGS = 100,
    FLAG_EXPECTATION_SIZE = 120,
};

extern const struct flag flags[];
extern const size_t flag_count;

/* Both return NULL if there is no such flag. The second also takes the start of a name, such as
 * "data" for "data-dir", if only one flag starts that way. */
const struct flag *flag_find(struct span name);
const struct flag *flag_find_abbreviated(struct span name);

void flags_print_help(const char *program);

bool flag_is_repeatable(const struct flag *flag);
bool flag_is_for_command_line_only(const struct flag *flag);
bool flag_is_reloadable(const struct flag *flag); /* SIGHUP applies a change to it */

bool flag_differs(const struct flag *flag, const struct settings *a, const struct settings *b);

/* Stores a copy of the value, or adds it to a list. False if the flag does not take it. */
bool flag_set(const struct flag *flag, struct settings *settings, const char *value);
void flag_free(const struct flag *flag, struct settings *settings);

/* What the flag takes, such as "a number from 1 to 1000". */
void flag_expectation(const struct flag *flag, char text[FLAG_EXPECTATION_SIZE]);

#endif
