/* The whole `main` of a small server. */
#ifndef REACTOR_SERVE_H
#define REACTOR_SERVE_H

#include "bootstrap.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Takes `--port N` (9000), `--bind ADDR` (127.0.0.1) and `--trace`. Starts a boss and `loops`
 * workers (0: one for each CPU), listens and says so, and shuts down on SIGINT or SIGTERM. Returns
 * the exit status. By then every job that the channels gave to a business pool is done, so stop and
 * free such a pool afterwards. */
int serve_until_stopped(int argc, char **argv, size_t loops, const struct channel_options *options);

#ifdef __cplusplus
}
#endif

#endif
