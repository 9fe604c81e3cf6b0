/* Made of public calls alone, so copy it when a server outgrows it. Main thread. */
#include "../serve.h"

#include "../log.h"
#include "../stop_signal.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_PORT = 9000,
    FLUSH_DEADLINE_MS = 1000,
    EXIT_USAGE = 2,
};

static bool parse_port(const char *text, uint16_t *port)
{
    char *end;
    long number = strtol(text, &end, 10);
    *port = (uint16_t)number;
    return end != text && *end == '\0' && number == *port;
}

static bool parse_flags(int argc, char **argv, struct server_bootstrap *bootstrap)
{
    static const struct option flags[] = {{"port", required_argument, NULL, 'p'},
                                          {"bind", required_argument, NULL, 'b'},
                                          {"trace", no_argument, NULL, 't'},
                                          {0}};
    for (int flag; (flag = getopt_long(argc, argv, ":", flags, NULL)) != -1;) {
        if (flag == 't')
            reactor_tracing = true;
        else if (flag == 'b')
            bootstrap->address = optarg;
        else if (flag != 'p' || !parse_port(optarg, &bootstrap->port))
            return false;
    }
    return optind == argc;
}

static int listen_and_wait(struct server_bootstrap *bootstrap, size_t loops)
{
    const struct event_loop_group_options workers = {.name = "worker", .loops = loops};
    int result = event_loop_group_start(&bootstrap->workers, &workers);
    if (result < 0)
        return result;
    char bound[CHANNEL_ADDRESS_SIZE];
    result = bootstrap_listen(bootstrap, bound);
    if (result < 0)
        return result;
    printf("listening on %s\n", bound);
    fflush(stdout);
    stop_signal_wait();
    return 0;
}

int serve_until_stopped(int argc, char **argv, size_t loops, const struct channel_options *options)
{
    struct server_bootstrap bootstrap = {
        .address = "127.0.0.1", .port = DEFAULT_PORT, .child = options};
    if (!parse_flags(argc, argv, &bootstrap)) {
        reactor_log("usage: %s [--port 0..65535] [--bind ADDR] [--trace]", argv[0]);
        return EXIT_USAGE;
    }
    stop_signal_block();

    const struct event_loop_group_options boss = {.name = "boss", .loops = 1, .unnumbered = true};
    int result = event_loop_group_start(&bootstrap.boss, &boss);
    if (result == 0) {
        result = listen_and_wait(&bootstrap, loops);
        event_loop_group_shutdown(bootstrap.boss, 0);
    }
    if (bootstrap.workers != NULL)
        event_loop_group_shutdown(bootstrap.workers, FLUSH_DEADLINE_MS);
    if (result == 0)
        return EXIT_SUCCESS;
    if (result == -EINVAL)
        reactor_log("--bind takes an address such as 127.0.0.1 or ::1, not '%s'",
                    bootstrap.address);
    else
        reactor_log("cannot serve on %s port %hu: %s; %s chooses another", bootstrap.address,
                    bootstrap.port, strerror(-result),
                    result == -EADDRNOTAVAIL ? "--bind" : "--port");
    return EXIT_FAILURE;
}
