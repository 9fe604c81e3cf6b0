/* The Unix socket through which `ninemq --kick` and the like reach a running broker, and what the
 * two sides say on it. It is a SOCK_SEQPACKET socket, so each message arrives whole:
 *
 *     request   one byte, the command; then its argument
 *     answer    one byte, 0 for success and 1 for failure; then a sentence for the user
 *
 * The functions block, so they are not for a loop. They return a descriptor or a negative errno. */
#ifndef ADMIN_CONTROL_SOCKET_H
#define ADMIN_CONTROL_SOCKET_H

#include "include/settings.h"

#include <limits.h>

enum control_command {
    CONTROL_KICK = 'k',           /* the argument is a client id */
    CONTROL_DELETE_SESSION = 'd', /* the same */
    CONTROL_BACKUP = 'b',         /* the argument is the absolute path of a folder */
};

enum {
    CONTROL_REQUEST_SIZE = 1 + UINT16_MAX, /* room for the longest client id */
    CONTROL_ANSWER_SIZE = 256,
};

/* Where the socket is: --control, or else "control" in --data-dir. False if neither is given. */
bool control_socket_path(const struct settings *settings, char path[PATH_MAX]);

/* Makes the socket, which only its owner can open. One that a crashed broker left is replaced. It
 * fails with -EADDRINUSE if a broker is listening there, and -EEXIST if the path is no socket. */
int control_socket_listen(const char *path);

int control_socket_connect(const char *path);

#endif
