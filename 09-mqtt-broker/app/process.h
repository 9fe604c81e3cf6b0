/* The parts of include/ninemq.h that concern the whole process: its limits and its signals. No
 * signal has a handler. They are all blocked, and the thread in ninemq_serve takes them with
 * sigwait. */
#ifndef APP_PROCESS_H
#define APP_PROCESS_H

#include "include/ninemq.h"

/* Whether the program has called ninemq_prepare_process, and so lets us manage its process. */
bool process_is_prepared(void);

/* For a command such as --add-user, which may wait for input and never reaches ninemq_serve. Lets
 * Ctrl-C and SIGTERM end the program again, if ninemq_prepare_process has blocked them. */
void process_allow_interrupts(void);

/* Any thread. Makes ninemq_serve return: now, or as soon as it is called. */
void process_stop_serving(struct ninemq *broker);

#endif
