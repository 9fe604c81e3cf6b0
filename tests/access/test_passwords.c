/* The password hash and the password file. */
#include "fixtures.h"

#include "base/base64.h"
#include "base/sha512.h"

#include <stdio.h>

#define OLD_SECRET_HASH                                                                            \
    "$6$tr+2xK/3FGEq1TG6$yX2ueJYsTlKJHN9VuWZ0uvwjo4If5QDMdO0Jkw8BINN+"                             \
    "8cAr8qjKrew48TLc4tOZQWD5xC3xZ8Z84hHJ3pL3Pw=="

static void expect_hex(const uint8_t digest[SHA512_SIZE], const char *expected)
{
    char hex[2 * SHA512_SIZE + 1];
    for (size_t i = 0; i < SHA512_SIZE; i++)
        snprintf(hex + 2 * i, 3, "%02x", digest[i]);
    cr_assert_str_eq(hex, expected);
}

static void expect_key(const char *password, const char *salt, uint32_t rounds, const char *hex)
{
    uint8_t key[SHA512_SIZE];
    sha512_pbkdf2(span_of(password), span_of(salt), rounds, key);
    expect_hex(key, hex);
}

static bool matches(const struct access *access, const char *user, const char *password)
{
    return access_password_matches(access, span_of(user), span_of(password));
}

Test(passwords, sha512_gives_the_digests_of_fips_180)
{
    uint8_t digest[SHA512_SIZE];
    sha512(span_of("abc"), digest);
    expect_hex(digest, "ddaf35a193617abacc417349ae20413112e6fa4e89a97ea20a9eeee64b55d39a"
                       "2192992a274fc1a836ba3c23a3feebbd454d4423643ce80e2a9ac94fa54ca49f");
    sha512(span_of("abcdefghbcdefghicdefghijdefghijkefghijklfghijklmghijklmn"
                   "hijklmnoijklmnopjklmnopqklmnopqrlmnopqrsmnopqrstnopqrstu"),
           digest);
    expect_hex(digest, "8e959b75dae313da8cf4f72814fc143f8f7779c6eb9f7fa17299aeadb6889018"
                       "501d289e4900f7e4331b99dec4b5433ac7d329eeb6dd26545e96e55b874be909");
}

/* RFC 6070's inputs, with the results that libraries publish for SHA-512. */
Test(passwords, pbkdf2_gives_the_published_keys)
{
    expect_key("password", "salt", 1,
               "867f70cf1ade02cff3752599a3a53dc4af34c7a669815ae5d513554e1c8cf252"
               "c02d470a285a0501bad999bfe943c08f050235d7d68b1da55e63f73b60a57fce");
    expect_key("password", "salt", 4096,
               "d197b1b33db0143e018b12f3d1d1479e6cdebdcc97c5c0f87f6902e072f457b5"
               "143f30602641b3d55cd335988cb36b84376060ecd532e039b742a239434af2d5");
}

/* The key is OpenSSL's. */
Test(passwords, a_password_longer_than_a_block_is_hashed_first)
{
    expect_key(memset(scratch_allocate(130), 'p', 129), memset(scratch_allocate(109), 's', 108), 3,
               "2cbe32124bfd02a36331170bbe64d50a1899a2bfd60472bf11cebd767beb3a3c"
               "72ae511e7f783b36f45bfbfc854cf890bc5bcf4c851ca708c35b97cbbe7fe90d");
}

Test(passwords, a_difference_in_any_byte_is_found)
{
    const uint8_t zeros[SHA512_SIZE] = {0};
    cr_assert(sha512_equals(zeros, zeros));
    for (size_t i = 0; i < SHA512_SIZE; i++) {
        uint8_t other[SHA512_SIZE] = {0};
        other[i] = 0x80;
        cr_assert_not(sha512_equals(zeros, other));
    }
}

Test(passwords, base64_follows_rfc_4648_and_refuses_the_rest)
{
    const char *const texts[] = {"Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    uint8_t bytes[6];
    for (size_t length = 1; length <= 6; length++) {
        char text[BASE64_SIZE(6)];
        base64_encode((struct span){(const uint8_t *)"foobar", length}, text);
        cr_assert_str_eq(text, texts[length - 1]);
        cr_assert_eq(base64_decode(span_of(text), bytes, length), length);
        cr_assert_arr_eq(bytes, "foobar", length);
        cr_assert_eq(base64_decode(span_of(text), bytes, length - 1), 0);
    }
    for (const char *const *bad = WORDS("Zg", "Z===", "Z=g=", "Zm9 ", "===="); *bad != NULL; bad++)
        cr_assert_eq(base64_decode(span_of(*bad), bytes, sizeof bytes), 0, "%s", *bad);
}

Test(passwords, only_the_right_user_with_the_right_password_matches)
{
    const struct access *access = load_access("alice:" SECRET_HASH "\n", NULL);
    cr_assert(matches(access, "alice", "secret"));
    cr_assert_not(matches(access, "alice", "secreT"));
    cr_assert_not(matches(access, "alice", ""));
    /* An unknown name is hashed against alice's line, and must fail even so. */
    cr_assert_not(matches(access, "Alice", "secret"));
    cr_assert_not(access_password_matches(access, (struct span){0}, span_of("secret")));
    cr_assert_not(matches(load_access("# nobody yet\n", NULL), "alice", "secret"));
}

Test(passwords, the_file_reads_the_same_however_it_was_saved)
{
    const struct access *access =
        load_access("\xef\xbb\xbf"
                    "carol:" SECRET_HASH "\r\n\r\n# bob:x\r\n\tJosé Díaz :\t" SECRET_HASH
                    "  \r\nalice:" SECRET_HASH,
                    NULL);
    for (const char *const *user = WORDS("carol", "José Díaz", "alice"); *user != NULL; user++)
        cr_assert(matches(access, *user, "secret"), "%s", *user);
}

/* The line is from `mosquitto_passwd -H sha512`. */
Test(passwords, mosquittos_older_format_is_read)
{
    const struct access *access = load_access("old:" OLD_SECRET_HASH "\nnew:" SECRET_HASH, NULL);
    cr_assert(matches(access, "old", "secret") && matches(access, "new", "secret"));
    cr_assert_not(matches(access, "old", "secreT"));
    cr_assert_not(matches(access, "old", ""));
}

Test(passwords, nul_bytes_after_a_password_are_ignored_in_both_formats)
{
    const struct access *access = load_access("old:" OLD_SECRET_HASH "\nnew:" SECRET_HASH, NULL);
    uint8_t buffer[200] = "secret";
    for (const char *const *user = WORDS("old", "new"); *user != NULL; user++) {
        cr_assert(access_password_matches(access, span_of(*user), (struct span){buffer, 7}));
        cr_assert(access_password_matches(access, span_of(*user), (struct span){buffer, 200}));
    }
    buffer[7] = 'x';
    cr_assert_not(access_password_matches(access, span_of("new"), (struct span){buffer, 8}));
}

Test(passwords, another_hash_format_is_named)
{
    expect_refused("a:" SECRET_HASH "\nb:$6$x$y\n", NULL,
                   ":2: \"b\" has a $6$ hash that is not mosquitto's");
    expect_refused("b:$2y$10$x\n", NULL, ":1: \"b\" has a $2$ hash (bcrypt)");
    expect_refused("b:$argon2id$v=19$x\n", NULL, ":1: \"b\" has an $argon2 hash");
    expect_refused("b:hunter2\n", NULL, ":1: \"b\" has a password in plain text, and");
}

Test(passwords, a_bad_line_is_named_with_its_cause)
{
    expect_refused("\nalice\n", NULL, ":2: the line is not NAME:HASH");
    expect_refused(":" SECRET_HASH, NULL, ":1: the line is not NAME:HASH");
    expect_refused("a:$7$0$AAAA$AAAA", NULL, ":1: the iteration count");
    expect_refused("a:$7$10000001$AAAA$AAAA", NULL, ":1: the iteration count");
    expect_refused("a:$7$101$$AAAA", NULL, ":1: the salt");
    expect_refused("a:$7$101$AAAA$AAAA", NULL, ":1: the hash");
    expect_refused("a:" SECRET_HASH "\nb:" SECRET_HASH "\na:" SECRET_HASH, NULL,
                   ":3: \"a\" is also on line 1");
    expect_refused("# users\ra:" SECRET_HASH "\r", NULL, ":1: a line ends in CR alone");
    expect_refused("Jos\xe9:" SECRET_HASH, NULL, ":1: the line is not UTF-8");
}
