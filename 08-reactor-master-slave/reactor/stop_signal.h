/* SIGINT and SIGTERM as something that the main thread waits for, with no signal handler. */
#ifndef REACTOR_STOP_SIGNAL_H
#define REACTOR_STOP_SIGNAL_H

#ifdef __cplusplus
extern "C" {
#endif

/* Holds both signals back, and SIGPIPE too. Call it before saying that the server is ready. */
void stop_signal_block(void);

/* Returns once either has arrived, however long before the call. */
void stop_signal_wait(void);

#ifdef __cplusplus
}
#endif

#endif
