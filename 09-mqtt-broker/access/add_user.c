#include "access/add_user.h"

#include "base/base64.h"
#include "base/sha512.h"
#include "base/text_file.h"
#include "reactor/log.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ITERATIONS = 210000,
    SALT_SIZE = 12, /* the only size that mosquitto 2.0 reads */
    HASH_TEXT_SIZE = 16 + BASE64_SIZE(SALT_SIZE) + BASE64_SIZE(SHA512_SIZE),
};

struct entry {
    const char *name;
    char hash[HASH_TEXT_SIZE];
};

/* Refuses a name that would not be read back as written. A colon ends the name, a # starts a
 * comment, and spaces at either end are trimmed. */
static bool can_be_stored(const char *name)
{
    return name[0] != '#' && strpbrk(name, ":\r\n") == NULL &&
           text_trim(span_of(name)).length == strlen(name);
}

static const char *ask_terminal(char **password)
{
    const char *typed = getpass("Password: ");
    if (typed == NULL)
        return "cannot read the terminal; send the password on stdin";
    *password = text_copy(span_of(typed));
    typed = getpass("Again: ");
    return typed != NULL && strcmp(typed, *password) == 0 ? NULL
                                                          : "the passwords differ; try again";
}

static const char *read_stdin(char **password)
{
    size_t capacity = 0;
    const ssize_t length = getline(password, &capacity, stdin);
    if (length < 0)
        return "stdin is empty; send the password as one line";
    if (strlen(*password) != (size_t)length)
        return "the password has a NUL byte, as UTF-16 does; send it as UTF-8";
    (*password)[strcspn(*password, "\r\n")] = '\0';
    const struct span typed = text_without_byte_order_mark(span_of(*password));
    memmove(*password, typed.data, typed.length + 1);
    return NULL;
}

static const char *hash_password(struct span password, char text[HASH_TEXT_SIZE])
{
    if (password.length == 0 || password.length > UINT16_MAX)
        return "a password has 1 to 65535 bytes; try again";
    uint8_t salt[SALT_SIZE];
    if (getrandom(salt, sizeof salt, 0) != sizeof salt)
        return "the kernel gave no random bytes for the salt; try again";
    uint8_t hash[SHA512_SIZE];
    sha512_pbkdf2(password, (struct span){salt, sizeof salt}, ITERATIONS, hash);

    char salt_text[BASE64_SIZE(SALT_SIZE)];
    char hash_text[BASE64_SIZE(SHA512_SIZE)];
    base64_encode((struct span){salt, sizeof salt}, salt_text);
    base64_encode((struct span){hash, sizeof hash}, hash_text);
    (void)snprintf(text, HASH_TEXT_SIZE, "$7$%d$%s$%s", ITERATIONS, salt_text, hash_text);
    return NULL;
}

static const char *make_entry(struct entry *entry)
{
    if (!can_be_stored(entry->name))
        return "a user name cannot hold a colon or a line end, start with #, or have a space at "
               "either end; choose another";
    char *password = NULL;
    const char *fault = isatty(STDIN_FILENO) ? ask_terminal(&password) : read_stdin(&password);
    if (fault == NULL)
        fault = hash_password(span_of(password), entry->hash);
    free(password);
    return fault;
}

/* In a file of UTF-16, or one whose lines end in CR alone, we cannot tell where a line ends.
 * Dropping one user's "line" could then drop every user after it. */
static bool is_one_line(struct span line)
{
    line = text_trim(line);
    return memchr(line.data, '\0', line.length) == NULL &&
           memchr(line.data, '\r', line.length) == NULL;
}

/* Copies hashes without checking them. Otherwise one line that the broker cannot read would block
 * this command, which is how such a line is mended. */
static int copy_other_lines(FILE *old, FILE *new, const char *name)
{
    char *buffer = NULL;
    size_t capacity = 0;
    int result = 0;
    for (ssize_t length; result == 0 && (length = getline(&buffer, &capacity, old)) > 0;) {
        struct span line = {(const uint8_t *)buffer, (size_t)length};
        if (!is_one_line(line))
            result = -EILSEQ;
        else if (text_is(text_trim(text_next_field(&line, ':')), name))
            continue;
        else if (fwrite(buffer, (size_t)length, 1, new) != 1 ||
                 (buffer[length - 1] != '\n' && fputc('\n', new) == EOF))
            result = -errno;
    }
    if (result == 0 && !feof(old))
        result = -errno;
    free(buffer);
    return result;
}

/* The new file gets the old one's owner and mode as well as its lines. Otherwise, after root had
 * run this command, a broker that runs as another user could no longer read the file. */
static int copy_old_file(const char *path, FILE *new, const char *name)
{
    FILE *old = fopen(path, "re");
    if (old == NULL)
        return errno == ENOENT ? 0 : -errno;
    struct stat status;
    int result = 0;
    if (fstat(fileno(old), &status) < 0 || fchown(fileno(new), status.st_uid, status.st_gid) < 0 ||
        fchmod(fileno(new), status.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO)) < 0)
        result = -errno;
    if (result == 0)
        result = S_ISREG(status.st_mode) ? copy_other_lines(old, new, name) : -EINVAL;
    (void)fclose(old); /* only read */
    return result;
}

/* Closes `fd`. */
static int write_new_file(int fd, const char *path, const struct entry *entry)
{
    FILE *new = fdopen(fd, "w");
    if (new == NULL) {
        close(fd);
        return -ENOMEM;
    }
    int result = copy_old_file(path, new, entry->name);
    if (result == 0 && (fprintf(new, "%s:%s\n", entry->name, entry->hash) < 0 || fflush(new) != 0 ||
                        fsync(fd) < 0))
        result = -errno;
    if (fclose(new) != 0 && result == 0)
        result = -errno;
    return result;
}

static int replace(const char *path, const struct entry *entry)
{
    char temporary[PATH_MAX];
    if (snprintf(temporary, sizeof temporary, "%s.XXXXXX", path) >= PATH_MAX)
        return -ENAMETOOLONG;
    const int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd < 0)
        return -errno;
    int result = write_new_file(fd, path, entry);
    if (result == 0 && rename(temporary, path) < 0)
        result = -errno;
    if (result < 0 && unlink(temporary) < 0)
        reactor_log("cannot remove %s: %m", temporary);
    return result;
}

/* Without a lock, two commands at once would both copy the old file, and one new user would be
 * lost. We lock the folder, since a lock on the file would stay with the old file when it is
 * replaced. */
static int replace_under_lock(const char *path, const struct entry *entry)
{
    char *copy = text_copy(span_of(path));
    const int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    int result = folder < 0 || flock(folder, LOCK_EX) < 0 ? -errno : replace(path, entry);
    if (result == 0 && fsync(folder) < 0)
        result = -errno;
    if (folder >= 0)
        close(folder);
    free(copy);
    return result;
}

int add_user(const char *path, const char *name)
{
    struct entry entry = {.name = name};
    const char *fault = make_entry(&entry);
    if (fault != NULL) {
        reactor_log("%s", fault);
        return -EINVAL;
    }
    char target[PATH_MAX]; /* replace what a symbolic link points to, not the link */
    const int result = replace_under_lock(realpath(path, target) != NULL ? target : path, &entry);
    if (result == -EILSEQ)
        reactor_log("cannot change %s; save it as UTF-8, with LF or CRLF line ends", path);
    else if (result < 0)
        reactor_log("cannot write %s: %s; check the path and the permissions of its folder", path,
                    strerror(-result));
    else
        reactor_log("set the password of \"%s\" in %s; SIGHUP makes a running broker read it", name,
                    path);
    return result;
}
