/* The command line is read first, since it names the file. An error does not end the reading, so
 * that one run reports all of them. The settings own copies of their strings. */
#include "app/settings.h"

#include "app/combinations.h"
#include "app/flags.h"
#include "app/mosquitto_keys.h"
#include "base/text_file.h"
#include "reactor/log.h"

#include <errno.h>
#include <stdlib.h>

enum {
    ECHO_PORT = 9000,
};

/* The arrays have an item for each row of the table of flags. */
struct reading {
    struct settings *settings;
    size_t times_on_command_line[MAX_FLAGS];
    size_t file_line[MAX_FLAGS]; /* 0: not in the file */
    bool has_bad_value[MAX_FLAGS];
    bool has_failed;
};

static size_t row_of(const char *name)
{
    return (size_t)(flag_find(span_of(name)) - flags);
}

static bool was_given(const struct reading *reading, const char *name)
{
    return reading->times_on_command_line[row_of(name)] > 0 || reading->file_line[row_of(name)] > 0;
}

/* ---- The command line
 *
 * getopt_long keeps its place in global variables, which belong to the program that the broker is
 * linked into. So we read the words ourselves, in the same forms: --name VALUE and --name=VALUE. */

/* `value` is NULL if the command line ended without one. */
static void take_flag(struct reading *reading, const struct flag *flag, const char *value)
{
    reading->times_on_command_line[flag - flags]++;
    if (value != NULL && flag_set(flag, reading->settings, value))
        return;
    reading->has_failed = reading->has_bad_value[flag - flags] = true;
    char expectation[FLAG_EXPECTATION_SIZE];
    flag_expectation(flag, expectation);
    if (value == NULL)
        reactor_log("--%s needs a value: give it %s", flag->name, expectation);
    else
        reactor_log("--%s takes %s, not \"%s\"", flag->name, expectation, value);
}

/* "port" for "--port=1883", and nothing for a word that does not start with two dashes. */
static struct span name_in(const char *word)
{
    if (strncmp(word, "--", 2) != 0)
        return (struct span){0};
    return (struct span){(const uint8_t *)word + 2, strcspn(word + 2, "=")};
}

/* Takes one flag with its value, and returns how many of the `count` words that used. */
static int take_words(struct reading *reading, char *const *words, int count)
{
    const struct flag *flag = flag_find_abbreviated(name_in(words[0]));
    const char *equals = strchr(words[0], '=');
    if (flag == NULL) {
        /* The value is left out of the message, since it may be a password. */
        reactor_log("\"%.*s\" is not a flag; --help lists them", (int)strcspn(words[0], "="),
                    words[0]);
        reading->has_failed = true;
        return count > 1 && words[1][0] != '-' ? 2 : 1;
    }
    if (equals != NULL || flag->kind == FLAG_SWITCH) {
        take_flag(reading, flag, equals != NULL ? equals + 1 : "");
        return 1;
    }
    take_flag(reading, flag, count > 1 ? words[1] : NULL);
    return 2;
}

static bool asks_for(const char *word, const char *request)
{
    const struct span name = name_in(word);
    return name.length > 0 && span_starts_with(span_of(request), name);
}

/* Returns false if it has answered --help or --version. */
static bool read_command_line(struct reading *reading, int argc, char *const *argv)
{
    for (int i = 1; i < argc; i += take_words(reading, argv + i, argc - i)) {
        if (asks_for(argv[i], "help")) {
            flags_print_help(argv[0]);
            return false;
        }
        if (asks_for(argv[i], "version")) {
            puts("ninestep 09-mqtt-broker 0.1.0");
            return false;
        }
    }
    return true;
}

/* ---- The file */

/* If a flag overrides this line, its value is still checked, but is then thrown away. */
static void take_value(struct reading *reading, struct text_file *file, const struct flag *flag,
                       struct span text)
{
    struct settings dropped = {0};
    char *value = text_copy(text);
    const bool overridden = reading->times_on_command_line[flag - flags] > 0;
    if (!flag_set(flag, overridden ? &dropped : reading->settings, value)) {
        char expectation[FLAG_EXPECTATION_SIZE];
        flag_expectation(flag, expectation);
        text_file_fail(file, "%s takes %s, not \"%s\"", flag->name, expectation, value);
        reading->has_bad_value[flag - flags] = true;
    }
    reading->file_line[flag - flags] = file->line_number;
    flag_free(flag, &dropped);
    free(value);
}

static void refuse_key(struct text_file *file, struct span key)
{
    const struct span name = text_next_field(&key, '='); /* what follows may be a password */
    text_file_fail(file,
                   "\"%.*s\" is not a setting in this form; write a name from --help without its "
                   "leading dashes, then a space and the value",
                   SPAN_ARGUMENTS(name));
}

static void take_line(struct reading *reading, struct text_file *file, struct span line)
{
    const struct span key = text_next_word(&line);
    const struct flag *flag = flag_find(key);
    struct text advice = {0};
    if (mosquitto_keys_advise(&advice, key, line))
        text_file_fail(file, "\"%.*s\" is not a setting in this form, which is mosquitto's; %.*s",
                       SPAN_ARGUMENTS(key), SPAN_ARGUMENTS(text_span(&advice)));
    else if (flag == NULL)
        refuse_key(file, key);
    else if (flag_is_for_command_line_only(flag))
        text_file_fail(file, "%s cannot be set in a file; give it as a flag", flag->name);
    else if (reading->file_line[flag - flags] != 0 && !flag_is_repeatable(flag))
        text_file_fail(file, "%s is already set on line %zu; keep one of the two%s", flag->name,
                       reading->file_line[flag - flags],
                       text_is(key, "port") || text_is(key, "bind")
                           ? ", or write a `listener ADDR:PORT` line for each"
                           : "");
    else if (text_check_value(line) != NULL)
        text_file_fail(file, "%s", text_check_value(line));
    else
        take_value(reading, file, flag, line);
    text_free(&advice);
}

static void read_file(struct reading *reading, const char *path)
{
    struct text_file file;
    text_file_open(&file, path);
    for (struct span line; text_file_next(&file, &line);)
        take_line(reading, &file, line);
    if (text_file_close(&file) < 0)
        reading->has_failed = true;
}

/* ---- The settings as a whole */

static void settle_defaults(const struct reading *reading)
{
    struct settings *settings = reading->settings;
    if (!was_given(reading, "port") && was_given(reading, "listener"))
        settings->port = PORT_OFF;
    else if (!was_given(reading, "port") && settings->mode == MODE_ECHO)
        settings->port = ECHO_PORT;
    settings->bind_was_given = was_given(reading, "bind");
    settings->anonymous_was_given = was_given(reading, "allow-anonymous");
    settings->address_was_repeated = reading->times_on_command_line[row_of("port")] > 1 ||
                                     reading->times_on_command_line[row_of("bind")] > 1;
}

/* After "--bridge-address takes ADDR:PORT", it would only confuse to add that the bridge has no
 * address. */
static bool bridge_has_bad_value(const struct reading *reading)
{
    for (size_t i = 0; i < flag_count; i++) {
        if (reading->has_bad_value[i] &&
            span_starts_with(span_of(flags[i].name), span_of("bridge-")))
            return true;
    }
    return false;
}

int settings_parse(struct settings *settings, int argc, char *const *argv,
                   const struct ninemq_hooks *hooks)
{
    *settings = (struct settings){0};
    for (size_t i = 0; i < flag_count; i++) {
        if (flags[i].initial != NULL)
            flag_set(&flags[i], settings, flags[i].initial);
    }
    struct reading reading = {.settings = settings};
    if (!read_command_line(&reading, argc, argv))
        return reading.has_failed ? -EINVAL : SETTINGS_ANSWERED;
    if (settings->config_file != NULL && !reading.has_bad_value[row_of("config")])
        read_file(&reading, settings->config_file);
    settle_defaults(&reading);

    reading.has_failed |= !combinations_check_access(settings, hooks);
    reading.has_failed |= !combinations_check_ports(settings);
    reading.has_failed |= !combinations_check_admin(settings);
    if (!bridge_has_bad_value(&reading))
        reading.has_failed |= !combinations_check_bridge(&settings->bridge);
    return reading.has_failed ? -EINVAL : 0;
}

void settings_log_surprises(const struct settings *settings, const struct ninemq_hooks *hooks)
{
    const bool checks_logins =
        settings->password_file != NULL || (hooks != NULL && hooks->authenticate != NULL);
    if (settings->address_was_repeated)
        reactor_log_at(REACTOR_LOG_WARNING,
                       "--port or --bind was given twice, and the last one counts; "
                       "for several listeners, give --listener ADDR:PORT for each");
    if (settings->bind_was_given && settings->port == PORT_OFF && settings->ws_port == PORT_OFF)
        reactor_log_at(REACTOR_LOG_WARNING,
                       "--bind has no effect without --port: each --listener has its own address");
    if (settings->anonymous_was_given && !settings->allow_anonymous && !checks_logins)
        reactor_log_at(REACTOR_LOG_WARNING,
                       "`allow-anonymous false` has no effect without --password-file: "
                       "every client is admitted");
}

void settings_free(struct settings *settings)
{
    for (size_t i = 0; i < flag_count; i++)
        flag_free(&flags[i], settings);
    *settings = (struct settings){0};
}
