#include "puppet.h"

struct process *puppet;
struct peer *watcher;

void puppet_start(const char *const *flags)
{
    puppet = process_start_server(stage_program_path("library", "puppet"),
                                  process_join_words(WORDS("--threads", "2"), flags), NULL);
    watcher = puppet_client("watcher");
    peer_subscribe(watcher, "hook/#", 0);
}

struct peer *puppet_client(const char *id)
{
    return peer_connect(puppet->port, (struct wire_connect){.id = id});
}

struct peer *puppet_lasting_client(const char *id)
{
    return peer_connect(puppet->port, (struct wire_connect){
                                          .id = id, .level = WIRE_MQTT_311, .keep_session = true});
}

struct peer *puppet_begin_login(const char *id, const char *order)
{
    struct peer *peer = peer_on(tcp_connect(puppet->port), WIRE_MQTT_5);
    peer_send_connect(peer, (struct wire_connect){.id = id, .user = "trusted", .password = order});
    return peer;
}

void puppet_answer(int number, const char *verdict)
{
    process_await_log(puppet, scratch_printf("holding %d;", number));
    peer_publish(watcher, "do/answer", scratch_printf("%d %s", number, verdict), 1);
}

void puppet_call(const char *verb, const char *text, int error)
{
    const char *expected = scratch_printf("%s%d;", puppet_story("completed: "), error);
    const size_t before = process_count_log(puppet, "completed: ");
    peer_publish(watcher, scratch_printf("do/%s", verb), text, 1);
    process_await_log_count(puppet, "completed: ", before + 1);
    cr_assert_str_eq(puppet_story("completed: "), expected, "after %s %s: %s", verb, text,
                     puppet_story("completed: "));
}

const char *puppet_story(const char *start)
{
    const char *story = "";
    for (const char *at = process_log(puppet); (at = strstr(at, start)) != NULL;) {
        at += strlen(start);
        story = scratch_printf("%s%.*s;", story, (int)strcspn(at, ";"), at);
    }
    return story;
}
