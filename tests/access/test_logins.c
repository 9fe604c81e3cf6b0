/* Who gets into the running broker, and whose session is whose. */
#include "guarded.h"

enum {
    V3_BAD_CREDENTIALS = 4,
    V3_NOT_AUTHORIZED = 5,
    BAD_CREDENTIALS = 0x86,
    SERVER_BUSY = 0x89,
    TAKEN_OVER = 0x8e,
};

static struct wire_connect lasting(const char *user, const char *id)
{
    return (struct wire_connect){
        .id = id, .user = user, .password = "secret", .keep_session = true};
}

Test(logins, a_wrong_password_and_an_unknown_user_get_the_same_answer_in_every_version)
{
    const struct guarded broker = guarded_start("", NULL);
    for (enum wire_level level = WIRE_MQTT_31; level <= WIRE_MQTT_5; level++) {
        const uint8_t refusal = level == WIRE_MQTT_5 ? BAD_CREDENTIALS : V3_BAD_CREDENTIALS;
        struct wire_connect login = guarded_login("alice");
        login.level = level;
        cr_assert_eq(guarded_try(broker, login), 0);
        login.user = "nobody";
        cr_assert_eq(guarded_try(broker, login), refusal);
        login.user = "alice";
        login.password = "hunter2";
        cr_assert_eq(guarded_try(broker, login), refusal);
        login.password = NULL;
        cr_assert_eq(guarded_try(broker, login), refusal);
    }
    process_stop(broker.process);
    cr_assert_eq(process_count_log(broker.process, "hunter2"), 0);
}

Test(logins, anonymous_clients_get_in_only_when_allowed)
{
    struct guarded broker = guarded_start("", NULL);
    cr_assert_eq(guarded_try(broker, (struct wire_connect){.id = "a"}), V3_NOT_AUTHORIZED);
    cr_assert_eq(guarded_try(broker, (struct wire_connect){.level = WIRE_MQTT_5}), NOT_AUTHORIZED);
    cr_assert_neq(guarded_try(broker, (struct wire_connect){.user = "", .password = "secret"}), 0);
    process_stop(broker.process);

    broker = guarded_start("topic read open", WORDS("--allow-anonymous"));
    struct device *guest = device_connect(broker.process->port, "guest");
    cr_assert_eq(device_subscribe(guest, "open", 0), 0);
    cr_assert_eq(device_subscribe(guest, "closed", 0), 0x80);
    cr_assert_eq(guarded_try(broker, (struct wire_connect){.user = "admin"}), V3_BAD_CREDENTIALS);
    process_stop(broker.process);
}

Test(logins, packets_sent_before_the_connack_count_only_if_the_password_is_right)
{
    const struct guarded broker = guarded_start("user alice\ntopic t", NULL);
    struct device *admin = guarded_watch(broker);
    for (const char *const *password = WORDS("wrong", "secret"); *password != NULL; password++) {
        struct device *alice = device_on(tcp_connect(broker.process->port));
        struct wire wire = {0};
        wire_put_connect(&wire,
                         (struct wire_connect){.user = "alice",
                                               .password = *password,
                                               .will = {.topic = "t", .payload = *password}});
        wire_put_publish(&wire, (struct wire_message){.topic = "t", .payload = *password});
        device_send(alice, &wire);
        device_expect(alice, WIRE_CONNACK);
    }
    device_expect_message(admin, "t", "secret");
    process_stop(broker.process);
}

Test(logins, a_slow_hash_does_not_hold_up_the_loop)
{
    struct guarded broker = guarded_start("", WORDS("--threads", "1"));
    struct device *alice = guarded_connect(broker, "alice");
    guarded_reload(broker,
                   scratch_printf("alice:" SECRET_HASH "\nbob:$7$10000000$%s",
                                  SECRET_HASH + strlen("$7$101$")),
                   "", RELOADED);
    struct device *bob = device_on(tcp_connect(broker.process->port));
    struct wire wire = {0};
    wire_put_connect(&wire, guarded_login("bob"));
    device_send(bob, &wire);
    tcp_await_sent(bob->fd);
    for (int round = 0; round < 10; round++)
        device_ping(alice);
    cr_assert_not(tcp_readable_within(bob->fd, 0), "the pings waited for the hash");
    process_kill(broker.process); /* rather than wait for it */
}

enum {
    STORM_SIZE = 800,
};

static void make_bobs_hash_slow(struct guarded broker)
{
    guarded_reload(
        broker,
        scratch_printf("alice:" SECRET_HASH "\nbob:$7$210000$%s", SECRET_HASH + strlen("$7$101$")),
        "", RELOADED);
}

/* Queues minutes of hashing from 127.0.0.1, and returns the clients. */
static struct device **start_login_storm(struct guarded broker)
{
    struct device *alice = guarded_connect(broker, "alice");
    struct device **bobs = scratch_allocate(STORM_SIZE * sizeof(struct device *));
    make_bobs_hash_slow(broker);
    for (int i = 0; i < STORM_SIZE; i++) {
        struct wire wire = {0};
        wire_put_connect(&wire, guarded_login("bob"));
        bobs[i] = device_on(tcp_connect(broker.process->port));
        device_send(bobs[i], &wire);
        device_ping(alice);
    }
    return bobs;
}

/* Else the pool would work only for clients that gave up long ago, and nobody would get in. */
Test(logins, one_that_has_waited_for_the_connect_timeout_is_refused_without_a_hash)
{
    fake_clock_start(FAKE_CLOCK_STILL);
    const struct guarded broker =
        guarded_start("", WORDS("--threads", "1", "--connect-timeout", "2"));
    struct device **bobs = start_login_storm(broker);
    for (int step = 0; step < 10; step++) /* one jump would look like a pause of the broker's own */
        fake_clock_advance(201);
    int unhashed = 0;
    for (int i = 0; i < STORM_SIZE; i++) {
        struct wire connack = device_expect(bobs[i], WIRE_CONNACK);
        wire_take_byte(&connack);
        unhashed += wire_take_byte(&connack) == SERVER_BUSY;
    }
    cr_assert_gt(unhashed, STORM_SIZE / 2);
    cr_assert_eq(guarded_try(broker, guarded_login("alice")), 0);
    process_stop(broker.process);
}

Test(logins, those_that_hang_up_in_line_are_not_hashed_for)
{
    const struct guarded broker =
        guarded_start("", WORDS("--threads", "1", "--connect-timeout", "3600"));
    struct device **bobs = start_login_storm(broker);
    for (int i = 0; i < STORM_SIZE; i++)
        tcp_half_close(bobs[i]->fd);
    for (int i = 0; i < STORM_SIZE; i++)
        tcp_receive_all(bobs[i]->fd, NULL);
    process_await_log(broker.process, "hung up while its login was waiting");
    cr_assert_eq(guarded_try(broker, guarded_login("alice")), 0);
    process_stop(broker.process);
}

Test(logins, one_addresss_wrong_passwords_do_not_starve_another)
{
    const struct guarded broker =
        guarded_start("", WORDS("--threads", "1", "--connect-timeout", "3600", "--listener",
                                "127.0.0.1:0 proxy"));
    start_login_storm(broker);
    struct device *far = device_on(tcp_connect(process_await_port(broker.process, 1)));
    tcp_send_text(far->fd, "PROXY TCP4 192.0.2.7 192.0.2.1 5000 1883\r\n");
    cr_assert_eq(device_handshake(far, guarded_login("alice")), 0);
    process_stop(broker.process);
}

Test(logins, a_shutdown_does_not_wait_for_those_in_line)
{
    const struct guarded broker = guarded_start(
        "", WORDS("--threads", "1", "--connect-timeout", "3600", "--shutdown-seconds", "0"));
    struct device **bobs = start_login_storm(broker);
    process_stop(broker.process);
    int unanswered = 0;
    for (int i = 0; i < STORM_SIZE; i++) {
        size_t length;
        tcp_receive_all(bobs[i]->fd, &length);
        unanswered += length == 0;
    }
    cr_assert_gt(unanswered, STORM_SIZE / 2);
}

Test(logins, a_password_ends_at_its_first_nul_as_in_mosquitto)
{
    const struct guarded broker = guarded_start("", NULL);
    struct device *device = device_on(tcp_connect(broker.process->port));
    device_send_hex(device,
                    "10 1c 00 04 'MQTT' 04 c2 00 00 00 01 'd' 00 03 'bob' 00 08 'secret' 00 ff");
    device_expect_hex(device, "20 02 00 00");
    process_stop(broker.process);
}

Test(logins, a_user_replaces_but_never_resumes_a_session_that_has_lost_its_owner)
{
    const char *const *flags = WORDS("--data-dir", scratch_folder());
    struct process *open = stage_start(9, flags);
    for (const char *const *owner = WORDS("", "carol", "bob"); *owner != NULL; owner++) {
        struct device *device = device_connect_with(
            open->port, (struct wire_connect){.id = scratch_printf("boiler%s", *owner),
                                              .user = **owner ? *owner : NULL,
                                              .keep_session = true});
        device_subscribe(device, "t", 1);
        device_disconnect(device);
    }
    device_publish(device_connect(open->port, "sender"), "t", "not for alice", 1);
    process_stop(open);

    const struct guarded broker =
        guarded_start("pattern t", process_join_words(flags, WORDS("--allow-anonymous")));
    cr_assert_eq(guarded_try(broker, (struct wire_connect){.id = "boilercarol"}),
                 V3_NOT_AUTHORIZED);
    for (const char *const *id = WORDS("boiler", "boilercarol"); *id != NULL; id++) {
        struct device *alice = device_connect_with(broker.process->port, lasting("alice", *id));
        cr_assert_not(alice->session_present);
        device_ping(alice);
        cr_assert(
            device_connect_with(broker.process->port, lasting("alice", *id))->session_present);
    }
    cr_assert_eq(guarded_try(broker, lasting("alice", "boilerbob")), V3_NOT_AUTHORIZED);
    process_await_log(broker.process,
                      "user \"alice\" cannot have the session of user \"bob\"; give");
    process_stop(broker.process);
}

Test(logins, one_user_cannot_take_over_or_wipe_anothers_session)
{
    const struct guarded broker = guarded_start("user alice\ntopic t", WORDS("--allow-anonymous"));
    struct device *alice = device_connect_with(broker.process->port, lasting("alice", "pump"));
    device_subscribe(alice, "t", 1);
    cr_assert_eq(guarded_try(broker, lasting("bob", "pump")), V3_NOT_AUTHORIZED);
    cr_assert_eq(guarded_try(broker, (struct wire_connect){.id = "pump"}), V3_NOT_AUTHORIZED);
    device_ping(alice);

    device_disconnect(alice);
    device_publish(guarded_connect(broker, "admin"), "t", "kept", 1);
    struct wire_connect wiper = guarded_login("bob");
    wiper.id = "pump";
    cr_assert_eq(guarded_try(broker, wiper), NOT_AUTHORIZED);
    alice = device_connect_with(broker.process->port, lasting("alice", "pump"));
    device_expect_message(alice, "t", "kept");
    process_stop(broker.process);
}

Test(logins, a_session_keeps_its_user_across_a_restart)
{
    const char *const *flags = WORDS("--data-dir", scratch_folder());
    struct guarded broker = guarded_start("", flags);
    cr_assert_eq(guarded_try(broker, lasting("alice", "pump")), 0);
    process_stop(broker.process);

    broker = guarded_start("", flags);
    cr_assert_eq(guarded_try(broker, lasting("bob", "pump")), V3_NOT_AUTHORIZED);
    cr_assert(device_connect_with(broker.process->port, lasting("alice", "pump"))->session_present);
    process_stop(broker.process);
}

Test(logins, a_user_takes_over_its_own_session_but_not_with_a_wrong_password)
{
    const struct guarded broker = guarded_start("", NULL);
    struct device *old = guarded_connect(broker, "alice");
    struct wire_connect mistyped = guarded_login("alice");
    mistyped.password = "wrong";
    cr_assert_eq(guarded_try(broker, mistyped), BAD_CREDENTIALS);
    device_ping(old);

    guarded_connect(broker, "alice");
    struct wire body = device_expect(old, WIRE_DISCONNECT);
    cr_assert_eq(wire_take_byte(&body), TAKEN_OVER);
    process_stop(broker.process);
}

Test(reload, sighup_puts_both_files_in_force_for_clients_that_are_connected_too)
{
    const struct guarded broker = guarded_start("user alice\ntopic old\ntopic end", NULL);
    struct device *admin = guarded_connect(broker, "admin");
    struct device *alice = guarded_connect(broker, "alice");
    device_subscribe(alice, "#", 0);
    device_publish(admin, "old", "before", 0);
    device_expect_message(alice, "old", "before");

    guarded_reload(broker, "admin:" SECRET_HASH "\nalice:" SECRET_HASH "\ncarol:" SECRET_HASH,
                   "user alice\ntopic write new\ntopic end", RELOADED);
    cr_assert_eq(guarded_try(broker, guarded_login("carol")), 0);
    cr_assert_eq(guarded_try(broker, guarded_login("bob")), BAD_CREDENTIALS);
    cr_assert_eq(guarded_publish(alice, "old", 1), NOT_AUTHORIZED);
    cr_assert_lt(guarded_publish(alice, "new", 1), 0x80);
    device_publish(admin, "old", "after", 0);
    guarded_expect_nothing(alice, admin, "end");
    process_stop(broker.process);
}

Test(reload, a_user_whose_password_has_gone_or_changed_is_disconnected)
{
    const struct guarded broker = guarded_start("", WORDS("--allow-anonymous"));
    struct device *staying[] = {guarded_connect(broker, "admin"),
                                device_connect(broker.process->port, "guest")};
    struct device *leaving[] = {guarded_connect(broker, "alice"), guarded_connect(broker, "bob")};
    guarded_reload(broker, scratch_printf("admin:" SECRET_HASH "\nbob:$7$1$AAAA$%086d==", 0), "",
                   RELOADED);
    for (size_t i = 0; i < 2; i++) {
        struct wire body = device_expect(leaving[i], WIRE_DISCONNECT);
        cr_assert_eq(wire_take_byte(&body), NOT_AUTHORIZED);
        device_ping(staying[i]);
    }
    process_stop(broker.process);
}

Test(reload, a_fault_in_either_file_leaves_both_old_ones_in_force)
{
    const struct guarded broker = guarded_start("user alice\ntopic old", NULL);
    guarded_reload(broker, "carol:" SECRET_HASH, "\ntopic a/#/b",
                   scratch_printf("%s:2:", broker.acl_file));
    guarded_reload(broker, "carol:x", "pattern #", scratch_printf("%s:1:", broker.password_file));
    cr_assert_eq(guarded_try(broker, guarded_login("carol")), BAD_CREDENTIALS);
    struct device *alice = guarded_connect(broker, "alice");
    cr_assert_lt(guarded_publish(alice, "old", 1), 0x80);
    cr_assert_eq(guarded_publish(alice, "new", 1), NOT_AUTHORIZED);
    process_stop(broker.process);
}

Test(reload, a_message_queued_under_the_old_rules_is_not_delivered_against_the_new)
{
    const struct guarded broker = guarded_start("user alice\ntopic #", NULL);
    struct device *admin = guarded_connect(broker, "admin");
    struct device *alice = device_connect_with(broker.process->port, lasting("alice", "pump"));
    device_subscribe(alice, "#", 1);
    device_disconnect(alice);
    device_publish(admin, "revoked", "x", 1);
    device_publish(admin, "kept", "y", 1);

    guarded_reload(broker, "alice:" SECRET_HASH, "user alice\ntopic kept", RELOADED);
    alice = device_connect_with(broker.process->port, lasting("alice", "pump"));
    device_expect_message(alice, "kept", "y");
    process_stop(broker.process);
}
