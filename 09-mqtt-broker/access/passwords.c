#include "access/passwords.h"

#include "base/base64.h"
#include "base/hash.h"
#include "base/sha512.h"
#include "base/text_file.h"
#include "reactor/memory.h"

#include <stdlib.h>

enum {
    LONGEST_SALT = 64,
    MOST_ITERATIONS = 10 * 1000 * 1000, /* so that a typing error cannot make a login take hours */
};

struct account {
    struct span name; /* owned */
    size_t line_number;
    uint32_t iterations; /* of PBKDF2; 0 for a $6$ line, which is one round of SHA-512 */
    uint32_t salt_length;
    uint8_t salt[LONGEST_SALT];
    uint8_t hash[SHA512_SIZE];
};

/* Describes a hash that we cannot read. It never quotes the text, which may be a password. */
static const char *name_format(struct span text)
{
    static const struct {
        const char *prefix;
        const char *name;
    } formats[] = {
        {"$6$", "a $6$ hash that is not mosquitto's (SHA-512 crypt, or a damaged line)"},
        {"$5$", "a $5$ hash (SHA-256 crypt)"},
        {"$2", "a $2$ hash (bcrypt)"},
        {"$1$", "a $1$ hash (MD5 crypt)"},
        {"$apr1$", "an $apr1$ hash (Apache's MD5)"},
        {"$argon2", "an $argon2 hash (Argon2)"},
        {"$y$", "a $y$ hash (yescrypt)"},
        {"{SHA}", "a {SHA} hash (SHA-1)"},
        {"PBKDF2$", "a PBKDF2$ hash (from an authentication plugin)"},
        {"$", "a hash of an unknown format"},
    };
    for (size_t i = 0; i < sizeof formats / sizeof formats[0]; i++) {
        if (span_starts_with(text, span_of(formats[i].prefix)))
            return formats[i].name;
    }
    return "a password in plain text";
}

/* `text` is "SALT$HASH". Returns NULL, or what is wrong. */
static const char *parse_salt_and_hash(struct span text, struct account *account)
{
    account->salt_length =
        (uint32_t)base64_decode(text_next_field(&text, '$'), account->salt, LONGEST_SALT);
    if (account->salt_length == 0)
        return "the salt must be 1 to 64 bytes in base64";
    if (base64_decode(text, account->hash, SHA512_SIZE) != SHA512_SIZE)
        return "the hash must be 64 bytes in base64";
    return NULL;
}

/* `text` is "ITERATIONS$SALT$HASH". */
static const char *parse_pbkdf2(struct span text, struct account *account)
{
    uint64_t iterations;
    if (!text_to_number(text_next_field(&text, '$'), MOST_ITERATIONS, &iterations) || !iterations)
        return "the iteration count must be from 1 to 10000000";
    account->iterations = (uint32_t)iterations;
    return parse_salt_and_hash(text, account);
}

static void append(struct passwords *passwords, const struct account *account)
{
    if (passwords->count == passwords->capacity) {
        passwords->capacity = 2 * passwords->capacity + 1;
        passwords->accounts =
            reactor_realloc(passwords->accounts, passwords->capacity * sizeof *account);
    }
    passwords->accounts[passwords->count++] = *account;
}

/* Logs the cause if it returns false. */
static bool parse_hash(struct text_file *file, struct span name, struct span hash,
                       struct account *account)
{
    const size_t prefix_length = strlen("$7$");
    if (span_starts_with(hash, span_of("$7$"))) {
        const char *fault = parse_pbkdf2(span_after(hash, prefix_length), account);
        if (fault != NULL)
            text_file_fail(file, "%s; set the password again with --add-user", fault);
        return fault == NULL;
    }
    /* crypt(3) has a $6$ format too. It is a different hash, and its text is not base64. */
    if (span_starts_with(hash, span_of("$6$")) &&
        parse_salt_and_hash(span_after(hash, prefix_length), account) == NULL)
        return true;
    text_file_fail(file,
                   "\"%.*s\" has %s, and only mosquitto's $7$ and $6$ are read; "
                   "set the password again with --add-user",
                   SPAN_ARGUMENTS(name), name_format(hash));
    return false;
}

static void take_line(struct passwords *passwords, struct text_file *file, struct span line)
{
    const struct span name = text_trim(text_next_field(&line, ':'));
    const struct span hash = text_trim(line);
    struct account account = {.line_number = file->line_number};
    if (name.length == 0 || hash.length == 0) {
        text_file_fail(file, "the line is not NAME:HASH; --add-user NAME writes one");
    } else if (parse_hash(file, name, hash, &account)) {
        account.name = (struct span){(const uint8_t *)text_copy(name), name.length};
        append(passwords, &account);
    }
}

static int compare_names(const void *left, const void *right)
{
    const struct span a = ((const struct account *)left)->name;
    const struct span b = ((const struct account *)right)->name;
    if (a.length != b.length)
        return a.length < b.length ? -1 : 1;
    return memcmp(a.data, b.data, a.length);
}

static void sort_and_refuse_duplicates(struct passwords *passwords, struct text_file *file)
{
    qsort(passwords->accounts, passwords->count, sizeof(struct account), compare_names);
    for (size_t i = 1; i < passwords->count; i++) {
        const struct account *pair = &passwords->accounts[i - 1];
        if (span_equals(pair[0].name, pair[1].name)) {
            file->line_number = pair[1].line_number;
            text_file_fail(file, "\"%.*s\" is also on line %zu; keep one of the two",
                           SPAN_ARGUMENTS(pair[0].name), pair[0].line_number);
        }
    }
}

int passwords_load(struct passwords *passwords, const char *path)
{
    struct text_file file;
    text_file_open(&file, path);
    for (struct span line; text_file_next(&file, &line);)
        take_line(passwords, &file, line);
    if (passwords->count > 0)
        sort_and_refuse_duplicates(passwords, &file);
    return text_file_close(&file);
}

void passwords_free(struct passwords *passwords)
{
    for (size_t i = 0; i < passwords->count; i++)
        free((uint8_t *)passwords->accounts[i].name.data);
    free(passwords->accounts);
}

static const struct account *find(const struct passwords *passwords, struct span user)
{
    const struct account wanted = {.name = user};
    if (passwords->count == 0)
        return NULL;
    return bsearch(&wanted, passwords->accounts, passwords->count, sizeof wanted, compare_names);
}

bool passwords_have_user(const struct passwords *passwords, struct span user)
{
    return find(passwords, user) != NULL;
}

bool passwords_agree(const struct passwords *a, const struct passwords *b, struct span user)
{
    const struct account *first = find(a, user);
    const struct account *second = find(b, user);
    if (first == NULL || second == NULL)
        return first == second;
    return sha512_equals(first->hash, second->hash);
}

static void hash_password(const struct account *account, struct span password,
                          uint8_t hash[SHA512_SIZE])
{
    const struct span salt = {account->salt, account->salt_length};
    if (account->iterations > 0) {
        sha512_pbkdf2(password, salt, account->iterations, hash);
        return;
    }
    uint8_t *salted = reactor_alloc(password.length + salt.length);
    uint8_t *cursor = salted;
    span_copy(&cursor, password);
    span_copy(&cursor, salt);
    sha512((struct span){salted, password.length + salt.length}, hash);
    free(salted);
}

bool passwords_match(const struct passwords *passwords, struct span user, struct span password)
{
    if (passwords->count == 0)
        return false;
    /* Firmware written in C may send its password with the NUL that ends it, or a whole buffer. */
    while (password.length > 0 && password.data[password.length - 1] == '\0')
        password.length--;
    const struct account *found = find(passwords, user);
    /* For an unknown name we hash with some real user's salt and count, and then refuse anyway. If
     * we refused at once, the speed of the answer would show which names exist. */
    const struct account *account =
        found != NULL ? found : &passwords->accounts[hash_bytes(0, user) % passwords->count];
    uint8_t hash[SHA512_SIZE];
    hash_password(account, password, hash);
    return sha512_equals(hash, account->hash) && found != NULL;
}
