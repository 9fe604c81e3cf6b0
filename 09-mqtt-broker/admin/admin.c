#include "admin/admin.h"

#include "admin/control_socket.h"
#include "reactor/log.h"
#include "reactor/memory.h"
#include "reactor/thread.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    REQUEST_TIMEOUT_MS = 2000,
    PAUSE_AFTER_ERROR_MS = 100,
    LOGGED_LENGTH = 200,
};

struct admin {
    struct broker *broker;
    pthread_t thread;
    int listener;
    atomic_bool is_stopping;
    char path[PATH_MAX];
};

/* It belongs to the admin thread, then to the core, and `answer` frees it. */
struct request {
    struct task task;
    struct broker *broker;
    int fd;
    char bytes[CONTROL_REQUEST_SIZE + 1]; /* the command, its argument, and a NUL */
};

static enum control_command command_of(const struct request *request)
{
    return (enum control_command)request->bytes[0];
}

static const char *argument_of(const struct request *request)
{
    return request->bytes + 1;
}

/* ---- The answer, on any thread */

/* A result of 0 stands for success. */
static const struct {
    enum control_command command;
    int result;
    const char *text;
} outcomes[] = {
    {CONTROL_KICK, 0, "the client is disconnected"},
    {CONTROL_KICK, -ENOTCONN, "that client is not connected"},
    {CONTROL_DELETE_SESSION, 0, "the session is deleted"},
    {CONTROL_DELETE_SESSION, -ENOENT, "there is no session with that client id"},
    {CONTROL_DELETE_SESSION, -EPERM, "that session is the broker's own"},
    {CONTROL_BACKUP, 0, "the backup is written"},
    {CONTROL_BACKUP, -ENODATA, "the broker has no --data-dir to back up"},
    {CONTROL_BACKUP, -EEXIST, "that folder already holds a store; give a new one"},
    {CONTROL_BACKUP, -EWOULDBLOCK, "that folder is in use by a broker; give a new one"},
    {CONTROL_BACKUP, -EBUSY, "another backup is under way; try again when it is done"},
};

static const char *describe(enum control_command command, int result)
{
    for (size_t i = 0; i < sizeof outcomes / sizeof outcomes[0]; i++) {
        if (outcomes[i].command == command && outcomes[i].result == result)
            return outcomes[i].text;
    }
    return strerror(-result);
}

/* The socket's buffer is empty and the answer is short, so the send cannot have to wait. If it
 * fails, the user has stopped waiting for it. */
static void answer(void *context, int result)
{
    struct request *request = context;
    const char *outcome = describe(command_of(request), result);
    char message[CONTROL_ANSWER_SIZE];
    const int length = snprintf(message, sizeof message, "%c%.200s", result < 0 ? 1 : 0, outcome);
    reactor_log_at(REACTOR_LOG_INFO, "admin: \"%.*s\": %s", LOGGED_LENGTH, argument_of(request),
                   outcome);
    (void)send(request->fd, message, (size_t)length, MSG_DONTWAIT | MSG_NOSIGNAL);
    (void)close(request->fd);
    free(request);
}

/* ---- The work */

/* On the loop that owns the client id. */
static void act_on_client(struct task *task)
{
    struct request *request = CONTAINER_OF(task, struct request, task);
    const struct span client_id = span_of(argument_of(request));
    if (command_of(request) == CONTROL_KICK) {
        answer(request, broker_disconnect(request->broker, client_id));
        return;
    }
    const int result = broker_delete_session(request->broker, client_id, answer, request);
    if (result < 0)
        answer(request, result);
}

static void carry_out(struct request *request)
{
    const enum control_command command = command_of(request);
    int result = -EINVAL;
    if (command == CONTROL_KICK || command == CONTROL_DELETE_SESSION) {
        event_loop_post(broker_owner_loop(request->broker, span_of(argument_of(request))),
                        &request->task);
        return;
    }
    if (command == CONTROL_BACKUP)
        result = broker_backup(request->broker, argument_of(request), answer, request);
    if (result < 0)
        answer(request, result);
}

/* ---- The admin thread */

/* A connection that sends nothing is no mistake: a starting broker makes one, to learn whether this
 * socket is still in use. */
static void read_request(struct broker *broker, int fd)
{
    struct request *request = reactor_alloc_zeroed(sizeof *request);
    request->task.run = act_on_client;
    request->broker = broker;
    request->fd = fd;
    if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, REQUEST_TIMEOUT_MS) > 0 &&
        recv(fd, request->bytes, CONTROL_REQUEST_SIZE, MSG_DONTWAIT) > 0) {
        carry_out(request);
        return;
    }
    (void)close(fd);
    free(request);
}

/* admin_stop shuts the listener down, which makes a sleeping accept fail. Any other failure, such
 * as having no descriptor left, may pass. */
static void *serve(void *context)
{
    const struct admin *admin = context;
    reactor_name_thread("admin");
    for (;;) {
        const int fd = accept4(admin->listener, NULL, NULL, SOCK_CLOEXEC);
        if (fd >= 0)
            read_request(admin->broker, fd);
        else if (admin->is_stopping)
            return NULL;
        else
            (void)poll(NULL, 0, PAUSE_AFTER_ERROR_MS);
    }
}

/* ---- Start and stop */

static void log_failure(enum reactor_log_level level, const char *path, int result)
{
    const char *cause = strerror(-result);
    if (result == -EADDRINUSE)
        cause = "another broker is listening there";
    else if (result == -EEXIST)
        cause = "that file exists, and is not a socket";
    reactor_log_at(level, "cannot make the control socket %s: %s; choose a path with --control",
                   path, cause);
}

static void close_listener(struct admin *admin)
{
    (void)close(admin->listener);
    (void)unlink(admin->path); /* if this fails, the next start replaces the file */
    free(admin);
}

int admin_start(struct admin **started, struct broker *broker)
{
    const struct settings *settings = broker_settings(broker);
    struct admin wanted = {.broker = broker};
    *started = NULL;
    if (!control_socket_path(settings, wanted.path))
        return 0;
    wanted.listener = control_socket_listen(wanted.path);
    if (wanted.listener < 0) {
        /* Some file systems, such as FAT, cannot hold a socket. They can still hold the data. */
        const bool was_asked_for = settings->control_path != NULL;
        log_failure(was_asked_for ? REACTOR_LOG_ERROR : REACTOR_LOG_WARNING, wanted.path,
                    wanted.listener);
        return was_asked_for ? wanted.listener : 0;
    }

    struct admin *admin = memcpy(reactor_alloc(sizeof wanted), &wanted, sizeof wanted);
    const int result = reactor_thread_start(&admin->thread, serve, admin);
    if (result < 0) {
        reactor_log("cannot start the admin thread: %s", strerror(-result));
        close_listener(admin);
        return result;
    }
    *started = admin;
    return 0;
}

void admin_stop(struct admin *admin)
{
    if (admin == NULL)
        return;
    admin->is_stopping = true;
    reactor_require(shutdown(admin->listener, SHUT_RDWR) < 0 ? errno : 0, "shutdown");
    reactor_thread_join(admin->thread);
    close_listener(admin);
}
