/* --kick, --delete-session and --backup, against a running broker. */
#include "operator.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

static const char *data;

static struct process *start_broker(void)
{
    if (data == NULL)
        data = scratch_folder();
    return stage_start(9, WORDS("--data-dir", data, "--threads", "4"));
}

static void ask(const char *flag, const char *value)
{
    process_expect_success(run_command(WORDS("--data-dir", data, flag, value)));
}

static void expect_failure(struct process *command, int status, const char *cause)
{
    cr_assert_eq(command->status, status);
    cr_assert_eq(process_count_log(command, cause), 1, "%s", process_log(command));
}

Test(admin, a_kick_closes_the_client_publishes_its_will_and_keeps_its_session)
{
    struct process *broker = start_broker();
    struct device *watcher = device_connect(broker->port, "watcher");
    device_subscribe(watcher, "gone", 0);
    struct device *lamp = device_connect_with(
        broker->port, (struct wire_connect){.id = "the lamp",
                                            .keep_session = true,
                                            .will = {.topic = "gone", .payload = "lamp"}});
    ask("--kick", "the lamp");
    tcp_expect_closed(lamp->fd);
    device_expect_message(watcher, "gone", "lamp");
    expect_failure(run_command(WORDS("--data-dir", data, "--kick", "the lamp")), 1,
                   "not connected");
    cr_assert(has_session(broker, "the lamp"));
    process_stop(broker);
}

Test(admin, a_deleted_session_stays_deleted_after_a_crash)
{
    struct process *broker = start_broker();
    leave_session_with_a_message(broker, "away");
    leave_session_with_a_message(broker, "bystander");
    struct device *connected = resume(broker, "connected", WIRE_MQTT_311);
    ask("--delete-session", "away");
    ask("--delete-session", "connected");
    tcp_expect_closed(connected->fd);
    expect_failure(run_command(WORDS("--data-dir", data, "--delete-session", "away")), 1,
                   "no session");
    process_kill(broker);

    broker = start_broker(); /* which also has to replace the socket that the crash left */
    cr_assert(!has_session(broker, "away") && !has_session(broker, "connected"));
    device_expect_message(resume(broker, "bystander", WIRE_MQTT_311), "bystander", "queued");
    ask("--delete-session", "bystander");
    process_stop(broker);
}

Test(admin, a_backup_holds_what_was_acknowledged_before_it_and_the_broker_goes_on)
{
    struct process *broker = start_broker();
    const char *copy = scratch_printf("%s/copy", scratch_folder());
    leave_session_with_a_message(broker, "early");
    ask("--backup", copy);
    leave_session_with_a_message(broker, "late");
    expect_failure(run_command(WORDS("--data-dir", data, "--backup", copy)), 1, "already holds");
    expect_failure(run_command(WORDS("--data-dir", data, "--backup", data)), 1, "in use");
    process_stop(broker);

    struct process *restored = stage_start(9, WORDS("--data-dir", copy));
    device_expect_message(resume(restored, "early", WIRE_MQTT_311), "early", "queued");
    cr_assert(!has_session(restored, "late"));
    process_stop(restored);
}

Test(admin, a_relative_backup_path_starts_at_the_callers_folder)
{
    struct process *broker = start_broker();
    const char *here = scratch_folder();
    const char *script = "s=$(realpath \"$0\"); cd \"$1\"; \"$s\" --data-dir \"$2\" --backup copy";
    process_expect_success(
        process_run("sh", WORDS("-c", script, stage_server_path(9), here, data)));
    cr_assert_eq(access(scratch_printf("%s/copy", here), F_OK), 0);
    process_stop(broker);
}

Test(admin, a_command_can_be_interrupted_while_it_waits_for_its_answer)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s/control", scratch_folder());
    const int silent = (int)harness_must(socket(AF_UNIX, SOCK_SEQPACKET, 0), "socket");
    harness_must(bind(silent, (struct sockaddr *)&address, sizeof address), "bind");
    harness_must(listen(silent, 1), "listen");
    struct process *command = process_start(
        stage_server_path(9), WORDS("--control", address.sun_path, "--kick", "lamp"), NULL);
    tcp_await(silent, POLLIN, "the command's connection");
    process_signal(command, SIGTERM);
    cr_assert_eq(process_wait(command), 128 + SIGTERM);
}

Test(admin, the_socket_is_its_owners_alone_however_long_its_path)
{
    data = scratch_printf("%s/%0200d", scratch_folder(), 0);
    const char *socket = scratch_printf("%s/control", data);
    umask(0);
    struct process *broker = start_broker();
    struct stat status;
    cr_assert_eq(stat(socket, &status), 0);
    cr_assert_eq(status.st_mode, S_IFSOCK | S_IRUSR | S_IWUSR);
    device_connect(broker->port, "lamp");
    ask("--kick", "lamp");
    process_stop(broker);
    cr_assert_neq(stat(socket, &status), 0);
}

Test(admin, control_works_without_a_data_folder_and_replaces_nothing_of_others)
{
    const char *socket = scratch_printf("%s/socket", scratch_folder());
    struct process *broker = stage_start(9, WORDS("--control", socket));
    expect_failure(run_command(WORDS("--port", "0", "--control", socket)), 1, "another broker");
    const char *file = scratch_file("precious");
    expect_failure(run_command(WORDS("--port", "0", "--control", file)), 1, "not a socket");
    cr_assert_str_eq(scratch_read_file(file), "precious");

    resume(broker, "lamp", WIRE_MQTT_5);
    process_expect_success(run_command(WORDS("--control", socket, "--delete-session", "lamp")));
    expect_failure(run_command(WORDS("--control", socket, "--backup", scratch_folder())), 1,
                   "no --data-dir");
    process_stop(broker);
    expect_failure(run_command(WORDS("--control", socket, "--kick", "lamp")), 1, "must be running");
}

Test(admin, a_request_needs_a_broker_to_ask_and_only_one_thing_to_do)
{
    expect_failure(run_command(WORDS("--kick", "lamp")), 2, "--data-dir or --control");
    expect_failure(run_command(WORDS("--control", "c", "--kick", "a", "--delete-session", "b")), 2,
                   "only one of");
}

Test(admin, the_brokers_own_clients_are_out_of_reach)
{
    uint16_t port;
    const int remote = tcp_listen(&port);
    data = scratch_folder();
    struct process *broker =
        stage_start(9, WORDS("--data-dir", data, "--bridge-client-id", "site", "--bridge-up", "up",
                             "--bridge-address", scratch_printf("127.0.0.1:%u", port)));
    expect_failure(run_command(WORDS("--data-dir", data, "--delete-session", "$bridge-up")), 1,
                   "the broker's own");
    process_stop(broker);
    close(remote);
}
