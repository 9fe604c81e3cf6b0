#include "admin/control_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    CONTROL_BACKLOG = 16,
};

bool control_socket_path(const struct settings *settings, char path[PATH_MAX])
{
    if (settings->control_path != NULL)
        (void)snprintf(path, PATH_MAX, "%s", settings->control_path);
    else if (settings->data_dir != NULL)
        (void)snprintf(path, PATH_MAX, "%s/control", settings->data_dir);
    return settings->control_path != NULL || settings->data_dir != NULL;
}

/* A socket's address has room for a path of only 107 bytes. So we open the folder, and name the
 * file through that descriptor, as /proc/self/fd/N/NAME. Returns the folder's descriptor, which
 * must stay open while the address is in use. */
static int make_address(const char *path, struct sockaddr_un *address)
{
    char folder_path[PATH_MAX];
    (void)snprintf(folder_path, sizeof folder_path, "%s", path);
    const char *slash = strrchr(path, '/');
    const int folder = open(dirname(folder_path), O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -errno;
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    const int length = snprintf(address->sun_path, sizeof address->sun_path, "/proc/self/fd/%d/%s",
                                folder, slash != NULL ? slash + 1 : path);
    if ((size_t)length < sizeof address->sun_path)
        return folder;
    (void)close(folder);
    return -ENAMETOOLONG;
}

static int connect_to(int fd, const struct sockaddr_un *address)
{
    return connect(fd, (const struct sockaddr *)address, sizeof *address);
}

/* bind gives the file the mode that the socket has. So it is never open to others, even briefly. */
static int listen_at(int fd, const struct sockaddr_un *address)
{
    if (fchmod(fd, S_IRUSR | S_IWUSR) < 0 ||
        bind(fd, (const struct sockaddr *)address, sizeof *address) < 0)
        return -1;
    return listen(fd, CONTROL_BACKLOG);
}

static int open_socket(const char *path, int (*step)(int fd, const struct sockaddr_un *address))
{
    struct sockaddr_un address;
    const int folder = make_address(path, &address);
    if (folder < 0)
        return folder;
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    const int result = fd < 0 || step(fd, &address) < 0 ? -errno : fd;
    if (fd >= 0 && result < 0)
        (void)close(fd);
    (void)close(folder);
    return result;
}

int control_socket_connect(const char *path)
{
    return open_socket(path, connect_to);
}

static int remove_if_stale(const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0)
        return errno == ENOENT ? 0 : -errno;
    if (!S_ISSOCK(status.st_mode))
        return -EEXIST;
    const int fd = control_socket_connect(path);
    if (fd == -ECONNREFUSED)
        return unlink(path) < 0 ? -errno : 0;
    if (fd < 0)
        return fd;
    (void)close(fd);
    return -EADDRINUSE;
}

int control_socket_listen(const char *path)
{
    const int result = remove_if_stale(path);
    return result < 0 ? result : open_socket(path, listen_at);
}
