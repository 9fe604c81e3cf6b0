/* 09-mqtt-broker/examples/access_layer.c. tests/interop/library.sh builds it as a user would. */
#include "puppet.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static struct process *start_example(const char *journal, const char *input)
{
    const char *devices = scratch_file("\xef\xbb\xbflamp t0ken\r\n\r\n# spare\r\ndoor\topen");
    struct process *example =
        process_start("sh",
                      WORDS("-c", "exec \"$0\" --port 0 --devices \"$1\" --journal \"$2\" <\"$3\"",
                            stage_program_path("library", "access_layer"), devices, journal, input),
                      NULL);
    example->port = process_await_port(example, 0);
    return example;
}

static struct peer *log_in(const struct process *example, const char *user, const char *token)
{
    struct peer *peer = peer_on(tcp_connect(example->port), WIRE_MQTT_311);
    peer_send_connect(peer, (struct wire_connect){.id = user, .user = user, .password = token});
    peer_await_connack(peer);
    return peer;
}

Test(example, only_a_device_with_its_own_token_gets_in)
{
    struct process *example = start_example(scratch_file(""), "/dev/null");
    cr_assert_eq(log_in(example, "lamp", "t0ken")->connack->code, 0);
    cr_assert_eq(log_in(example, "door", "open")->connack->code, 0);
    for (const char *const *wrong = WORDS("open", "t0ke", "t0kenn", "t0keN", ""); *wrong; wrong++)
        cr_assert_neq(log_in(example, "lamp", *wrong)->connack->code, 0, "%s", *wrong);
    cr_assert_neq(log_in(example, "#", "spare")->connack->code, 0);
    cr_assert_neq(log_in(example, NULL, NULL)->connack->code, 0);
    process_stop(example);
    cr_assert_eq(process_count_log(example, "lamp is online"), 1);
    cr_assert_eq(process_count_log(example, "lamp is offline"), 1);
}

Test(example, a_message_is_one_line_of_the_journal_by_the_time_of_its_puback)
{
    const char *journal = scratch_file("up/cut short");
    struct process *example = start_example(journal, "/dev/null");
    struct peer *lamp = log_in(example, "lamp", "t0ken");
    peer_publish(lamp, "other", "x", 1);
    peer_publish(lamp, "up/lamp", "50% \\ \"温\"\nup/forged", 1);
    cr_assert_str_eq(scratch_read_file(journal),
                     "up/cut short\nup/lamp 50% \\ \"温\"\\x0aup/forged\n");
    process_stop(example);
}

Test(example, a_typed_command_goes_to_one_device)
{
    const char *input = scratch_printf("%s/input", scratch_folder());
    harness_must(mkfifo(input, 0600), "mkfifo");
    const int keyboard = (int)harness_must(open(input, O_RDWR | O_CLOEXEC), "open");
    struct process *example = start_example(scratch_file(""), input);
    struct peer *lamp = log_in(example, "lamp", "t0ken");
    struct peer *door = log_in(example, "door", "open");
    peer_subscribe(door, "#", 0);
    const char *typed = "lamp switch on\r\n";
    harness_must(write(keyboard, typed, strlen(typed)), "write");
    peer_take(lamp, "down/lamp", "switch on");
    peer_expect_quiet(door);
    process_stop(example);
    close(keyboard);
}
