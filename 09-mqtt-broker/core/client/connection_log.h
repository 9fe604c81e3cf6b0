/* The log's lines about one connection (notes/operations.md). Each starts with the client's address
 * and, once that is known, its client id. Repeats are limited. They run on the
 * connection's loop. */
#ifndef CORE_CLIENT_CONNECTION_LOG_H
#define CORE_CLIENT_CONNECTION_LOG_H

#include "core/client/connection.h"

/* Logs a warning. */
void connection_log(const struct connection *connection, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The three lines of its life. A refused client has no session yet, so its CONNECT supplies
 * the id. */
void connection_log_login(const struct connection *connection, struct span user, bool resumed);
void connection_log_refused_login(const struct connection *connection,
                                  const struct connect *connect, const char *rule);
void connection_log_end(const struct connection *connection, struct fault why);

/* Counts a refused packet. The first few are logged, and after that only the 64th, the 128th and so
 * on, so that one client cannot flood the log. */
void connection_note_refusal(struct connection *connection, enum packet_type type,
                             struct span topic, const char *rule);

#endif
