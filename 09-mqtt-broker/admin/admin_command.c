#include "admin/admin_command.h"

#include "admin/control_socket.h"
#include "base/text.h"
#include "reactor/log.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

int admin_command_count(const struct settings *settings)
{
    return (settings->kick != NULL) + (settings->delete_session != NULL) +
           (settings->backup != NULL);
}

static int write_request(const struct settings *settings, struct text *request)
{
    char here[PATH_MAX];
    if (settings->kick != NULL)
        text_printf(request, "%c%s", CONTROL_KICK, settings->kick);
    else if (settings->delete_session != NULL)
        text_printf(request, "%c%s", CONTROL_DELETE_SESSION, settings->delete_session);
    else if (settings->backup[0] == '/')
        text_printf(request, "%c%s", CONTROL_BACKUP, settings->backup);
    else if (getcwd(here, sizeof here) != NULL) /* the broker has another working folder */
        text_printf(request, "%c%s/%s", CONTROL_BACKUP, here, settings->backup);
    else
        return -errno;
    return request->length <= CONTROL_REQUEST_SIZE ? 0 : -ENAMETOOLONG;
}

static int ask(int fd, const struct settings *settings)
{
    struct text request = {0};
    int result = write_request(settings, &request);
    if (result == 0 && send(fd, request.data, request.length, MSG_NOSIGNAL) < 0)
        result = -errno;
    text_free(&request);
    if (result < 0) {
        reactor_log("cannot send the request: %s", strerror(-result));
        return result;
    }

    char answer[CONTROL_ANSWER_SIZE + 1] = "";
    if (recv(fd, answer, CONTROL_ANSWER_SIZE, 0) <= 0) {
        reactor_log("the broker gave no answer, so the request may not have been carried out");
        return -ECONNRESET;
    }
    if (answer[0] != 0) {
        reactor_log("%s", answer + 1);
        return -ECANCELED;
    }
    puts(answer + 1);
    return 0;
}

int admin_command_run(const struct settings *settings)
{
    char path[PATH_MAX];
    control_socket_path(settings, path);
    const int fd = control_socket_connect(path);
    if (fd < 0) {
        reactor_log("cannot reach a broker at %s: %s; %s", path, strerror(-fd),
                    fd == -EACCES ? "run this as the user that the broker runs as"
                                  : "it must be running, with the same --data-dir or --control");
        return fd;
    }
    const int result = ask(fd, settings);
    (void)close(fd);
    return result;
}
