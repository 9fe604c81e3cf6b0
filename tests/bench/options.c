/* Reads the command line. See options.h and ninebench.1. */
#include "options.h"

#include "engine/stamp.h"

#include <getopt.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: ninebench COMMAND [OPTION]...\n"
    "Load echo servers and MQTT brokers on this machine, and check every byte.\n"
    "\n"
    "  demo             take all nine stages through echo and MQTT\n"
    "  lab NN           run a stage's live experiment\n"
    "  bench            compare servers; write a table, CSV, JSON and HTML\n"
    "  target NAME      judge the project's targets: reactor, broker or store\n"
    "  bare-echo PORT   be the plainest epoll echo server, as a yardstick\n"
    "\n"
    "Servers (default: the nine stages, and mosquitto if it is installed):\n"
    "  --stages LIST    these stages, such as 3,4,9\n"
    "  --echo SERVER    another echo server: NAME=COMMAND, NAME@HOST:PORT or\n"
    "  --broker SERVER  NAME@HOST:PORT=COMMAND; COMMAND may use {port} and {threads}\n"
    "  --mosquitto      mosquitto too, when other servers are named\n"
    "  --root DIR       ninestep's top folder (default: the current folder)\n"
    "\n"
    "Load (default: each scenario's own):\n"
    "  --only LIST      these scenarios; bench has ping-pong, bulk, idle, storm,\n"
    "                   slow, pairs, fan-out, fan-in and loops\n"
    "  --connections N  active clients, or pairs of them\n"
    "  --idle N         silent clients beside them\n"
    "  --payload N      bytes a message, from 16\n"
    "  --qos N          0, 1 or 2\n"
    "  --mqtt5          speak MQTT 5.0, not 3.1.1\n"
    "  --window N       messages in flight per sender\n"
    "  --rate N         deliveries a second while latency is taken; 0 takes none\n"
    "  --threads N      worker threads for stages 07-09, and {threads}\n"
    "  --generator-threads N\n"
    "                   threads that make the load (default: half of the CPUs)\n"
    "  --time SECONDS   length of each measured phase\n"
    "  --repeat N       runs of each scenario\n"
    "  --patience SECS  silence that counts as a stall (default: 5)\n"
    "  --messages N     size of the backlog in target store\n"
    "\n"
    "  --out DIR        where reports and stored data go (default: build/bench)\n"
    "  --profile CMD    run CMD during each measurement; it may use {pid}\n"
    "  --help, --version\n"
    "\n"
    "Exit status: 0 if all was well, 1 on a fault or a missed target, 2 on bad usage.\n";

static const struct {
    const char *name;
    double low;
    double high;
    bool whole;
} settings[SETTING_COUNT] = {
    [SET_CONNECTIONS] = {"connections", 1, 25000, true},
    [SET_IDLE] = {"idle", 0, 25000, true},
    [SET_PAYLOAD] = {"payload", STAMP_MIN_SIZE, STAMP_MAX_SIZE, true},
    [SET_QOS] = {"qos", 0, 2, true},
    [SET_WINDOW] = {"window", 1, 10000, true},
    [SET_RATE] = {"rate", 0, 1e8, true},
    [SET_THREADS] = {"threads", 1, MAX_THREADS, true},
    [SET_GENERATOR_THREADS] = {"generator-threads", 1, MAX_THREADS, true},
    [SET_TIME] = {"time", 0.01, 600, false},
    [SET_REPEAT] = {"repeat", 1, MAX_REPEAT, true},
    [SET_PATIENCE] = {"patience", 0.5, 600, false},
    [SET_MESSAGES] = {"messages", 1000, 1e7, true},
};

static const struct option other_flags[] = {
    {"stages", required_argument, NULL, 's'},  {"echo", required_argument, NULL, 'e'},
    {"broker", required_argument, NULL, 'b'},  {"mosquitto", no_argument, NULL, 'm'},
    {"root", required_argument, NULL, 'r'},    {"only", required_argument, NULL, 'n'},
    {"mqtt5", no_argument, NULL, '5'},         {"out", required_argument, NULL, 'o'},
    {"profile", required_argument, NULL, 'p'}, {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, 'v'},       {0},
};

static double parse_setting(enum setting setting, const char *text)
{
    char *end;
    double value = strtod(text, &end);
    bool in_range = value >= settings[setting].low && value <= settings[setting].high;
    if (end == text || *end != '\0' || !in_range ||
        (settings[setting].whole && value != floor(value)))
        fatal("--%s takes a %snumber from %.10g to %.10g, not \"%s\"", settings[setting].name,
              settings[setting].whole ? "whole " : "", settings[setting].low,
              settings[setting].high, text);
    return value;
}

static void parse_stages(struct options *options, const char *text)
{
    options->stages_given = true;
    for (const char *rest = text;;) {
        char *end;
        long stage = strtol(rest, &end, 10);
        if (stage < 1 || stage > STAGE_COUNT || (*end != ',' && *end != '\0'))
            fatal("--stages takes numbers from 1 to 9 with commas between, not \"%s\"", text);
        options->stages[stage] = true;
        if (*end == '\0')
            return;
        rest = end + 1;
    }
}

static void parse_server(struct options *options, const char *text, enum protocol protocol)
{
    if (options->other_count == COUNT_OF(options->others))
        fatal("one run takes at most %zu other servers", COUNT_OF(options->others));
    const char *rule = contender_parse(&options->others[options->other_count++], text, protocol);
    if (rule != NULL)
        fatal("\"%.200s\": %s", text, rule);
}

static void take_flag(struct options *options, int flag, const char *word)
{
    switch (flag) {
    case 's':
        parse_stages(options, optarg);
        break;
    case 'e':
    case 'b':
        parse_server(options, optarg, flag == 'e' ? PROTOCOL_ECHO : PROTOCOL_MQTT);
        break;
    case 'm':
        options->mosquitto = true;
        break;
    case 'r':
        options->root = optarg;
        break;
    case 'n':
        options->only = optarg;
        break;
    case '5':
        options->version_5 = true;
        break;
    case 'o':
        options->out = optarg;
        break;
    case 'p':
        options->profiler = optarg;
        break;
    case 'h':
        fputs(help, stdout);
        exit(0);
    case 'v':
        puts("ninestep ninebench 0.1.0");
        exit(0);
    case ':':
        fatal("%s needs a value: see ninebench --help", word);
    case '?':
        fatal("unknown flag %s: see ninebench --help", word);
    default:
        options->settings[flag] = parse_setting((enum setting)flag, optarg);
    }
}

static void record_command_line(struct options *options, int argc, char **argv)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyz0123456789-.,/";
    text_set(options->command_line, COMMAND_SIZE, "ninebench");
    for (int i = 1; i < argc; i++) {
        text_append(options->command_line, COMMAND_SIZE, " ");
        if (argv[i][strspn(argv[i], plain)] == '\0')
            text_append(options->command_line, COMMAND_SIZE, "%s", argv[i]);
        else
            shell_append_quoted(options->command_line, COMMAND_SIZE, argv[i]);
    }
}

void options_parse(struct options *options, int argc, char **argv)
{
    *options = (struct options){.root = ".", .out = "build/bench"};
    record_command_line(options, argc, argv);
    struct option flags[SETTING_COUNT + COUNT_OF(other_flags)];
    for (int i = 0; i < SETTING_COUNT; i++) {
        flags[i] = (struct option){settings[i].name, required_argument, NULL, i};
        options->settings[i] = NAN;
    }
    memcpy(flags + SETTING_COUNT, other_flags, sizeof other_flags);
    for (int flag; (flag = getopt_long(argc, argv, ":", flags, NULL)) != -1;)
        take_flag(options, flag, argv[optind - 1]);

    if (optind == argc)
        fatal("which command? There are demo, lab, bench and target: see ninebench --help");
    if (argc - optind > 2)
        fatal("unexpected word \"%s\": see ninebench --help", argv[optind + 2]);
    options->command = argv[optind];
    options->operand = argv[optind + 1];
    machine_init(&options->machine);
    options->machine.generator_threads = (size_t)options_number(options, SET_GENERATOR_THREADS, 0);
}

double options_number(const struct options *options, enum setting setting, double fallback)
{
    return isnan(options->settings[setting]) ? fallback : options->settings[setting];
}

static void override(const struct options *options, enum setting setting, size_t *value)
{
    *value = (size_t)options_number(options, setting, (double)*value);
}

struct scenario options_apply(const struct options *options, struct scenario scenario)
{
    const double most_in_flight = 1 << 30;
    struct load *load = &scenario.load;
    override(options, SET_CONNECTIONS, &load->connections);
    override(options, SET_THREADS, &scenario.launch.threads);
    if (load->shape != SHAPE_STORM) {
        override(options, SET_IDLE, &load->idle);
        override(options, SET_PAYLOAD, &load->payload);
        override(options, SET_WINDOW, &load->window);
        load->rate = options_number(options, SET_RATE, load->rate);
    }
    load->seconds = options_number(options, SET_TIME, load->seconds);
    load->patience = options_number(options, SET_PATIENCE, fmax(load->patience, 5));
    if (load_protocol(load) == PROTOCOL_MQTT) {
        load->qos = (unsigned)options_number(options, SET_QOS, load->qos);
        load->version_5 |= options->version_5;
    }
    if ((double)load->connections * (double)load->window * (double)load->payload > most_in_flight)
        fatal("%s would keep more than 1 GiB in flight: lower --connections, --window or --payload",
              scenario.name);
    return scenario;
}

size_t options_loop_steps(const struct options *options, struct scenario scenario,
                          struct scenario steps[MAX_LOOP_STEPS])
{
    double cpus = (double)machine_divide(&options->machine, 0).server_cpus;
    size_t most = (size_t)fmax(2, options_number(options, SET_THREADS, fmin(cpus, MAX_THREADS)));
    scenario = options_apply(options, scenario);
    for (size_t count = 0, loops = 1;; loops *= 2) {
        struct scenario *step = &steps[count++];
        *step = scenario;
        step->launch.threads = loops < most ? loops : most;
        text_append(step->name, sizeof step->name, "-%zu", step->launch.threads);
        if (loops >= most)
            return count;
    }
}

static bool list_has(const char *list, const char *name, size_t size)
{
    for (const char *item = list;; item++) {
        size_t item_size = strcspn(item, ",");
        if (item_size == size && memcmp(item, name, size) == 0)
            return true;
        item += item_size;
        if (*item == '\0')
            return false;
    }
}

bool options_select(const struct options *options, const char *name)
{
    return options->only == NULL || list_has(options->only, name, strlen(name));
}

void options_check_only(const struct options *options, const char *known)
{
    for (const char *item = options->only; item != NULL;) {
        size_t size = strcspn(item, ",");
        if (!list_has(known, item, size))
            fatal("--only does not know \"%.*s\": choose from %s", (int)size, item, known);
        item = item[size] == ',' ? item + size + 1 : NULL;
    }
}

struct study *options_create_study(const struct options *options, size_t default_repeat)
{
    override(options, SET_REPEAT, &default_repeat);
    struct study *study = study_create(&options->machine, default_repeat);
    study->profiler = options->profiler;
    return study;
}

void options_add_stages(const struct options *options, struct study *study)
{
    for (int stage = 1; stage <= STAGE_COUNT; stage++) {
        if (options->stages[stage] || !options->stages_given)
            study_add_contender(study, contender_stage(options->root, stage));
    }
}

bool options_name_servers(const struct options *options)
{
    return options->stages_given || options->other_count > 0 || options->mosquitto;
}

void options_add_peers(const struct options *options, struct study *study)
{
    for (size_t i = 0; i < options->other_count; i++)
        study_add_contender(study, options->others[i]);
    struct contender mosquitto;
    if ((options->mosquitto || !options_name_servers(options)) && contender_mosquitto(&mosquitto))
        study_add_contender(study, mosquitto);
    else if (options->mosquitto)
        fatal("mosquitto is not installed: on Debian, apt-get install mosquitto");
}
