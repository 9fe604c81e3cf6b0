/* Holds the two files together, so that a reload replaces both or neither. Any thread. */
#include "access/access.h"

#include "access/acl.h"
#include "access/passwords.h"
#include "reactor/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

struct access {
    _Atomic size_t references;
    bool has_passwords;
    bool has_acl;
    struct passwords passwords;
    struct acl acl;
};

int access_load(struct access **access, const char *password_file, const char *acl_file)
{
    struct access *loaded = reactor_alloc_zeroed(sizeof *loaded);
    atomic_init(&loaded->references, 1);
    loaded->has_passwords = password_file != NULL;
    loaded->has_acl = acl_file != NULL;
    /* The ACL is read even if the passwords are bad, so that one run reports the errors of both. */
    const int first = loaded->has_passwords ? passwords_load(&loaded->passwords, password_file) : 0;
    const int second = loaded->has_acl ? acl_load(&loaded->acl, acl_file) : 0;
    const int result = first < 0 ? first : second;
    if (result < 0)
        access_release(loaded);
    else
        *access = loaded;
    return result;
}

void access_retain(struct access *access)
{
    atomic_fetch_add_explicit(&access->references, 1, memory_order_relaxed);
}

void access_release(struct access *access)
{
    if (atomic_fetch_sub_explicit(&access->references, 1, memory_order_acq_rel) != 1)
        return;
    passwords_free(&access->passwords);
    acl_free(&access->acl);
    free(access);
}

bool access_has_passwords(const struct access *access)
{
    return access->has_passwords;
}

bool access_has_acl(const struct access *access)
{
    return access->has_acl;
}

bool access_has_user(const struct access *access, struct span user)
{
    return passwords_have_user(&access->passwords, user);
}

bool access_password_matches(const struct access *access, struct span user, struct span password)
{
    return !access->has_passwords || passwords_match(&access->passwords, user, password);
}

bool access_login_stands(const struct access *before, const struct access *now, struct span user)
{
    if (before == now || !now->has_passwords)
        return true;
    return before->has_passwords && passwords_agree(&before->passwords, &now->passwords, user);
}

bool access_may_write(const struct access *access, const struct identity *who, struct span topic)
{
    return !access->has_acl || acl_permits(&access->acl, who, RIGHTS_WRITE, topic);
}

bool access_may_read(const struct access *access, const struct identity *who, struct span topic)
{
    return !access->has_acl || acl_permits(&access->acl, who, RIGHTS_READ, topic);
}

bool access_may_subscribe(const struct access *access, const struct identity *who,
                          struct span filter)
{
    return !access->has_acl || acl_permits_some_of(&access->acl, who, filter);
}
