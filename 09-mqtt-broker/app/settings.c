/* Fills in the settings from the defaults, the command line and the file. Main thread, before any
 * other starts. The settings own copies of their strings. */
#include "app/settings.h"

#include "access/add_user.h"
#include "app/combinations.h"
#include "app/flags.h"
#include "base/text_file.h"
#include "reactor/log.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>

enum {
    ECHO_PORT = 9000,
    EXIT_USAGE = 2,
    /* What getopt_long returns: past every character, and a flag's row is added to the first. */
    OPTION_FIRST_FLAG = 256,
    OPTION_HELP = OPTION_FIRST_FLAG + FLAG_COUNT,
    OPTION_VERSION,
};

struct reading {
    struct settings *settings;
    bool on_command_line[FLAG_COUNT];
    size_t file_line[FLAG_COUNT]; /* 0: not in the file */
};

static _Noreturn void finish(struct settings *settings, int status)
{
    settings_free(settings);
    exit(status);
}

static void list_options(struct option *options)
{
    for (int i = 0; i < FLAG_COUNT; i++) {
        const int argument = flags[i].kind == FLAG_SWITCH ? optional_argument : required_argument;
        *options++ = (struct option){flags[i].name, argument, NULL, OPTION_FIRST_FLAG + i};
    }
    *options++ = (struct option){"help", no_argument, NULL, OPTION_HELP};
    *options++ = (struct option){"version", no_argument, NULL, OPTION_VERSION};
    *options = (struct option){0};
}

/* `value` is NULL if the command line ended without one. */
static bool take_flag(struct reading *reading, int row, const char *value)
{
    const struct flag *flag = &flags[row];
    reading->on_command_line[row] = true;
    if (value != NULL && flag_set(flag, reading->settings, value))
        return true;
    char expectation[FLAG_EXPECTATION_SIZE];
    flag_expectation(flag, expectation);
    if (value == NULL)
        reactor_log("--%s needs a value: give it %s", flag->name, expectation);
    else
        reactor_log("--%s takes %s, not \"%s\"", flag->name, expectation, value);
    return false;
}

static bool read_command_line(struct reading *reading, int argc, char **argv)
{
    struct option options[FLAG_COUNT + 3];
    list_options(options);
    optind = 0; /* start afresh; "+" keeps the words in order, and ":" leaves errors to us */
    for (int word = 1; word < argc; word = optind) {
        const int option = getopt_long(argc, argv, "+:", options, NULL);
        if (option == OPTION_HELP) {
            flags_print_help(argv[0]);
            finish(reading->settings, EXIT_SUCCESS);
        }
        if (option == OPTION_VERSION) {
            puts("ninestep 09-mqtt-broker 0.1.0");
            finish(reading->settings, EXIT_SUCCESS);
        }
        if (option == ':')
            return take_flag(reading, optopt - OPTION_FIRST_FLAG, NULL);
        if (option < OPTION_FIRST_FLAG) {
            reactor_log("\"%s\" is not a flag; --help lists them", argv[word]);
            return false;
        }
        if (!take_flag(reading, option - OPTION_FIRST_FLAG, optarg != NULL ? optarg : ""))
            return false;
    }
    return true;
}

static bool is_for_command_line_only(const struct flag *flag)
{
    return flag->offset == offsetof(struct settings, config_file) ||
           flag->offset == offsetof(struct settings, check_config) ||
           flag->offset == offsetof(struct settings, add_user);
}

/* A value that a flag overrides is checked all the same, and then dropped. */
static void take_value(struct reading *reading, struct text_file *file, const struct flag *flag,
                       struct span text)
{
    struct settings dropped = {0};
    char *value = text_copy(text);
    const bool overridden = reading->on_command_line[flag - flags];
    if (!flag_set(flag, overridden ? &dropped : reading->settings, value)) {
        char expectation[FLAG_EXPECTATION_SIZE];
        flag_expectation(flag, expectation);
        text_file_fail(file, "%s takes %s, not \"%s\"", flag->name, expectation, value);
    }
    reading->file_line[flag - flags] = file->line_number;
    flag_free(flag, &dropped);
    free(value);
}

static void take_line(struct reading *reading, struct text_file *file, struct span line)
{
    const struct span key = text_next_word(&line);
    const struct flag *flag = flag_find(key);
    if (flag == NULL)
        text_file_fail(file,
                       "\"%.*s\" is not a setting; write a name from --help without its leading "
                       "dashes, then a space and the value",
                       SPAN_ARGUMENTS(key));
    else if (is_for_command_line_only(flag))
        text_file_fail(file, "%s cannot be set in a file; give it as a flag", flag->name);
    else if (reading->file_line[flag - flags] != 0 && !flag_is_repeatable(flag))
        text_file_fail(file, "%s is already set on line %zu; keep one of the two", flag->name,
                       reading->file_line[flag - flags]);
    else if (text_check_value(line) != NULL)
        text_file_fail(file, "%s", text_check_value(line));
    else
        take_value(reading, file, flag, line);
}

static bool read_file(struct reading *reading, const char *path)
{
    struct text_file file;
    text_file_open(&file, path);
    for (struct span line; text_file_next(&file, &line);)
        take_line(reading, &file, line);
    return text_file_close(&file) == 0;
}

int settings_parse(struct settings *settings, int argc, char **argv)
{
    *settings = (struct settings){0};
    for (size_t i = 0; i < FLAG_COUNT; i++) {
        if (flags[i].initial != NULL)
            flag_set(&flags[i], settings, flags[i].initial);
    }
    struct reading reading = {.settings = settings};
    if (!read_command_line(&reading, argc, argv))
        return -EINVAL;
    if (settings->config_file != NULL && !read_file(&reading, settings->config_file))
        return -EINVAL;

    const ptrdiff_t port = flag_find(span_of("port")) - flags;
    if (settings->mode == MODE_ECHO && !reading.on_command_line[port] && !reading.file_line[port])
        settings->port = ECHO_PORT;

    const char *fault = combinations_check(settings);
    if (fault != NULL)
        reactor_log("%s", fault);
    return fault != NULL ? -EINVAL : 0;
}

void settings_read(struct settings *settings, int argc, char **argv)
{
    if (settings_parse(settings, argc, argv) < 0)
        finish(settings, EXIT_USAGE);
    if (settings->add_user == NULL)
        return;
    const int result = add_user(settings->password_file, settings->add_user);
    finish(settings, result < 0 ? EXIT_USAGE : EXIT_SUCCESS);
}

void settings_free(struct settings *settings)
{
    for (size_t i = 0; i < FLAG_COUNT; i++)
        flag_free(&flags[i], settings);
    *settings = (struct settings){0};
}
