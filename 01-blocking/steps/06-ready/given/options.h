/* The flags on the command line. Each comes into use at the step that is named beside it. */
#ifndef OPTIONS_H
#define OPTIONS_H

#include <stdbool.h>

struct options {
    int port;             /* 01.6: --port N. By default 9000 for echo and 1883 for MQTT */
    bool mqtt;            /* 03.3: --mode echo|mqtt. By default echo */
    int slow_ms;          /* 07.1: --slow-ms N. By default 0 */
    int threads;          /* 08.2: --threads N. By default 2 */
    const char *data_dir; /* 09.9: --data-dir DIR. By default NULL */
};

extern struct options options;

/* Fills in `options`. On a bad flag it prints one line and ends the program. */
void options_parse(int argc, char **argv);

#endif
