#include "access/passwords.h"

#include "base/base64.h"
#include "base/hash.h"
#include "base/sha512.h"
#include "base/text_file.h"
#include "reactor/memory.h"

#include <stdlib.h>

enum {
    LONGEST_SALT = 64,
    MOST_ITERATIONS = 10 * 1000 * 1000, /* a slip of the pen must not tie up the pool for hours */
};

struct account {
    struct span name; /* owned */
    size_t line_number;
    uint32_t iterations;
    uint32_t salt_length;
    uint8_t salt[LONGEST_SALT];
    uint8_t hash[SHA512_SIZE];
};

/* Never quotes the text, which may be a password. */
static const char *name_format(struct span text)
{
    static const struct {
        const char *prefix;
        const char *name;
    } formats[] = {
        {"$6$", "a $6$ hash (salted SHA-512, from mosquitto 1.x or crypt)"},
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

static const char *parse_hash(struct span text, struct account *account)
{
    uint64_t iterations;
    if (!text_to_number(text_next_field(&text, '$'), MOST_ITERATIONS, &iterations) || !iterations)
        return "the iteration count must be from 1 to 10000000";
    account->iterations = (uint32_t)iterations;
    account->salt_length =
        (uint32_t)base64_decode(text_next_field(&text, '$'), account->salt, LONGEST_SALT);
    if (account->salt_length == 0)
        return "the salt must be 1 to 64 bytes in base64";
    if (base64_decode(text, account->hash, SHA512_SIZE) != SHA512_SIZE)
        return "the hash must be 64 bytes in base64";
    return NULL;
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

static void take_line(struct passwords *passwords, struct text_file *file, struct span line)
{
    const struct span format = span_of("$7$");
    const struct span name = text_trim(text_next_field(&line, ':'));
    const struct span hash = text_trim(line);
    if (name.length == 0 || hash.length == 0) {
        text_file_fail(file, "the line is not NAME:HASH; --add-user NAME writes one");
        return;
    }
    if (!span_starts_with(hash, format)) {
        text_file_fail(file,
                       "\"%.*s\" has %s, and only $7$ (PBKDF2-HMAC-SHA512) is read; "
                       "set the password again with --add-user",
                       SPAN_ARGUMENTS(name), name_format(hash));
        return;
    }
    struct account account = {.line_number = file->line_number};
    const char *fault = parse_hash(span_after(hash, format.length), &account);
    if (fault != NULL) {
        text_file_fail(file, "%s; set the password again with --add-user", fault);
        return;
    }
    account.name = (struct span){(const uint8_t *)text_copy(name), name.length};
    append(passwords, &account);
}

static int compare_names(const void *left, const void *right)
{
    const struct span a = ((const struct account *)left)->name;
    const struct span b = ((const struct account *)right)->name;
    if (a.length != b.length)
        return a.length < b.length ? -1 : 1;
    return memcmp(a.data, b.data, a.length);
}

static void sort_and_refuse_twins(struct passwords *passwords, struct text_file *file)
{
    qsort(passwords->accounts, passwords->count, sizeof(struct account), compare_names);
    for (size_t i = 1; i < passwords->count; i++) {
        const struct account *twins = &passwords->accounts[i - 1];
        if (span_equals(twins[0].name, twins[1].name)) {
            file->line_number = twins[1].line_number;
            text_file_fail(file, "\"%.*s\" is also on line %zu; keep one of the two",
                           SPAN_ARGUMENTS(twins[0].name), twins[0].line_number);
            return;
        }
    }
}

int passwords_load(struct passwords *passwords, const char *path)
{
    struct text_file file;
    text_file_open(&file, path);
    for (struct span line; text_file_next(&file, &line);)
        take_line(passwords, &file, line);
    if (file.result == 0 && passwords->count > 0)
        sort_and_refuse_twins(passwords, &file);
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

bool passwords_agree(const struct passwords *a, const struct passwords *b, struct span user)
{
    const struct account *first = find(a, user);
    const struct account *second = find(b, user);
    if (first == NULL || second == NULL)
        return first == second;
    return sha512_equals(first->hash, second->hash);
}

bool passwords_match(const struct passwords *passwords, struct span user, struct span password)
{
    if (passwords->count == 0)
        return false;
    const struct account *found = find(passwords, user);
    /* An unknown name costs what some real one does, so the time taken does not tell them apart. */
    const struct account *account =
        found != NULL ? found : &passwords->accounts[hash_bytes(0, user) % passwords->count];
    uint8_t hash[SHA512_SIZE];
    sha512_pbkdf2(password, (struct span){account->salt, account->salt_length}, account->iterations,
                  hash);
    return sha512_equals(hash, account->hash) && found != NULL;
}
