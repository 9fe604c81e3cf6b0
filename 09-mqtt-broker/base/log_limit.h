/* Log lines that a client can cause as often as it likes. A device that retries a wrong password
 * every 10 ms must not fill the disk, and must not hide the line of another device either. So the
 * limit is on repeats: each thread writes the same text, about the same host, ten times a minute.
 * The next line that it does write says how many were left out. Any thread. */
#ifndef BASE_LOG_LIMIT_H
#define BASE_LOG_LIMIT_H

#include "reactor/log.h"

/* The line is `address` and then the text. `address` is "ADDR:PORT", or "" if the line is about no
 * connection. Its port is left out of the comparison, since each new connection has another. */
void log_limited(enum reactor_log_level level, const char *address, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The line is `address`, `subject` and `kind`. A device that makes up a new client id for each try
 * never repeats a line. So there is a second limit, which leaves out the subject: a hundred lines
 * of one kind, about one host, in a minute. It can hide a device among many behind one proxy, so it
 * does not apply when the log's level is debug. */
void log_limited_by_kind(enum reactor_log_level level, const char *address, const char *subject,
                         const char *kind);

#endif
