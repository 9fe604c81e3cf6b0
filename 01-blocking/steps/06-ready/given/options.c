/* Reads the command line with getopt_long, which finds the flags in argv one at a time. */
#include "options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct options options = {.port = -1, .threads = 2};

static const struct option flags[] = {
    {"port", required_argument, NULL, 'p'},     {"mode", required_argument, NULL, 'm'},
    {"slow-ms", required_argument, NULL, 's'},  {"threads", required_argument, NULL, 't'},
    {"data-dir", required_argument, NULL, 'd'}, {NULL, 0, NULL, 0},
};

static void refuse(void)
{
    fprintf(stderr, "usage: server [--port N] [--mode echo|mqtt] [--slow-ms N] [--threads N] "
                    "[--data-dir DIR]\n");
    exit(2);
}

static int parse_number(const char *flag, const char *text, int least, int most)
{
    char *end;
    long number = strtol(text, &end, 10);
    if (end == text || *end != '\0' || number < least || number > most) {
        fprintf(stderr, "%s takes a number from %d to %d, not \"%s\"\n", flag, least, most, text);
        exit(2);
    }
    return (int)number;
}

void options_parse(int argc, char **argv)
{
    opterr = 0; /* we print the message, not getopt_long */
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        if (flag == 'p')
            options.port = parse_number("--port", optarg, 0, 65535);
        else if (flag == 'm' && (strcmp(optarg, "echo") == 0 || strcmp(optarg, "mqtt") == 0))
            options.mqtt = strcmp(optarg, "mqtt") == 0;
        else if (flag == 's')
            options.slow_ms = parse_number("--slow-ms", optarg, 0, 60000);
        else if (flag == 't')
            options.threads = parse_number("--threads", optarg, 1, 64);
        else if (flag == 'd')
            options.data_dir = optarg;
        else
            refuse();
    }
    if (optind < argc)
        refuse();
    if (options.port < 0)
        options.port = options.mqtt ? 1883 : 9000;
}
