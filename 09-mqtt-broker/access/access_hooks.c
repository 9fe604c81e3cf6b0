#include "access/access_hooks.h"

/* On a pool thread, since hashing takes long. */
static enum ninemq_verdict check_password(void *access, const struct ninemq_login *login)
{
    /* span_of stops at the first NUL, as mosquitto does. Some firmware sends its whole buffer. */
    return access_password_matches(access, span_of(login->client.user), span_of(login->password))
               ? NINEMQ_ACCEPT
               : NINEMQ_REFUSE;
}

static enum ninemq_verdict authenticate(void *access, const struct ninemq_login *login)
{
    (void)access;
    if (!login->has_user)
        return login->anonymous_allowed ? NINEMQ_ACCEPT : NINEMQ_REFUSE;
    return ninemq_login_on_pool(login, check_password);
}

static bool authorize(void *access, const char *client_id, const char *user,
                      enum ninemq_action action, const char *topic)
{
    const struct identity who = {span_of(client_id), span_of(user)};
    if (action == NINEMQ_PUBLISH)
        return access_may_write(access, &who, span_of(topic));
    if (action == NINEMQ_SUBSCRIBE)
        return access_may_subscribe(access, &who, span_of(topic));
    return access_may_read(access, &who, span_of(topic));
}

/* ---- What a reload needs besides */

static bool has_user(const void *access, struct span user)
{
    return access_has_user(access, user);
}

static bool login_stands(const void *before, const void *now, struct span user)
{
    return access_login_stands(before, now, user);
}

static void retain(void *access)
{
    access_retain(access);
}

static void release(void *access)
{
    access_release(access);
}

struct access_rules access_hooks_for(struct access *access, bool allows_anonymous)
{
    return (struct access_rules){
        .hooks = {.context = access,
                  .authenticate = access_has_passwords(access) ? authenticate : NULL,
                  .authorize = access_has_acl(access) ? authorize : NULL},
        .allows_anonymous = allows_anonymous,
        .has_user = has_user,
        .login_stands = login_stands,
        .retain = retain,
        .release = release,
    };
}
