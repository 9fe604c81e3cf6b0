/* What SIGHUP does: reads the configuration and the access files again. The settings that the
 * broker started with never change, since every thread reads them. New access settings reach the
 * loops as new rules instead. Main thread. */
#include "access/access_hooks.h"
#include "app/combinations.h"
#include "app/flags.h"
#include "app/instance.h"
#include "reactor/log.h"

#include <stdlib.h>
#include <sys/stat.h>

static void name_other_changes(const struct settings *running, const struct settings *fresh)
{
    for (const struct flag *flag = flags; flag < flags + flag_count; flag++) {
        if (!flag_is_reloadable(flag) && flag_differs(flag, running, fresh))
            reactor_log_at(REACTOR_LOG_WARNING, "%s has changed, and that needs a restart",
                           flag->name);
    }
}

static bool apply(struct ninemq *broker, const struct settings *fresh)
{
    /* The listeners stay as they are, so the new access settings are checked against those. The
     * file may have dropped both `bind 0.0.0.0` and `password-file`, and only the second would
     * apply. */
    struct settings mixed = broker->settings;
    mixed.password_file = fresh->password_file;
    mixed.acl_file = fresh->acl_file;
    mixed.allow_anonymous = fresh->allow_anonymous;
    struct access *access;
    if (!combinations_check_access(&mixed, &broker->hooks) ||
        access_load(&access, mixed.password_file, mixed.acl_file) < 0)
        return false;
    broker_replace_access(broker->core, access_hooks_for(access, mixed.allow_anonymous));
    listeners_note_access(&broker->listeners, &mixed, &broker->hooks);
    reactor_log_set_level(fresh->log_level);
    name_other_changes(&broker->settings, fresh);
    settings_log_surprises(fresh, &broker->hooks);
    return true;
}

/* A pipe, such as `--config /dev/stdin`, would seem empty now, and so to have no password file. */
static bool can_be_read_again(const char *path)
{
    struct stat status;
    return path != NULL && (stat(path, &status) < 0 || S_ISREG(status.st_mode));
}

static bool reload(struct ninemq *broker)
{
    if (!can_be_read_again(broker->settings.config_file))
        return apply(broker, &broker->settings);
    struct settings fresh;
    const bool is_applied =
        settings_parse(&fresh, broker->argc, broker->argv, &broker->hooks) == 0 &&
        apply(broker, &fresh);
    settings_free(&fresh);
    return is_applied;
}

int ninemq_reload(struct ninemq *broker)
{
    if (!reload(broker)) {
        reactor_log("reload failed: the old access rules stay in force");
        return EXIT_BAD_SETTINGS;
    }
    reactor_log_at(REACTOR_LOG_INFO, "reloaded the access rules");
    return EXIT_SUCCESS;
}
