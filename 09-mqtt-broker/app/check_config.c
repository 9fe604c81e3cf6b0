#include "app/check_config.h"

#include "access/access.h"
#include "app/settings.h"
#include "base/text_file.h"
#include "reactor/log.h"

#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Returns 0 or an errno. */
static int check_folder(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0)
        return errno;
    if (!S_ISDIR(status.st_mode))
        return ENOTDIR;
    return access(path, W_OK | X_OK) < 0 ? errno : 0;
}

/* The store makes the folder if it is missing, but not the folders above it. */
static bool check_data_dir(const char *path)
{
    int error = check_folder(path);
    struct stat link;
    if (error == ENOENT && lstat(path, &link) < 0) {
        char *copy = text_copy(span_of(path));
        error = check_folder(dirname(copy));
        free(copy);
    }
    if (error != 0)
        reactor_log("--data-dir %s cannot be made or written: %s; check the path, and the "
                    "permissions of the folder above it",
                    path, strerror(error));
    return error == 0;
}

bool check_config(const struct settings *settings, const struct ninemq_hooks *hooks,
                  bool settings_are_valid)
{
    bool is_valid = settings_are_valid;
    struct access *rules;
    if (access_load(&rules, settings->password_file, settings->acl_file) == 0)
        access_release(rules);
    else
        is_valid = false;
    if (settings->data_dir != NULL && !check_data_dir(settings->data_dir))
        is_valid = false;
    if (is_valid) {
        settings_log_surprises(settings, hooks);
        puts("the configuration is valid");
    }
    return is_valid;
}
