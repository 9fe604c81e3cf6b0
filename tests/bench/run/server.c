/* Starts a server, learns where it listens, and stops it. See server.h. */
#include "run/server.h"

#include "engine/client.h"
#include "harness/child.h"

#include <errno.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define START_PATIENCE (120 * SECOND) /* a broker may have a long log to read back */
#define STRANGER_PATIENCE (10 * SECOND)

void command_fill(char command[COMMAND_SIZE], const char *placeholder, size_t number)
{
    for (char *place; (place = strstr(command, placeholder)) != NULL;) {
        char rest[COMMAND_SIZE];
        text_set(rest, sizeof rest, "%s", place + strlen(placeholder));
        *place = '\0';
        text_append(command, COMMAND_SIZE, "%zu%s", number, rest);
    }
}

/* Fair terms: no Nagle delay, no log, and queues that never limit a closed loop. Naming the user
 * keeps a mosquitto that root starts from changing user, which would undo PR_SET_PDEATHSIG. */
static void configure_mosquitto(char command[COMMAND_SIZE], unsigned port)
{
    char path[PATH_MAX];
    text_set(path, sizeof path, "%s/mosquitto.conf", scratch_create(NULL));
    const struct passwd *user = getpwuid(geteuid());
    FILE *file = fopen(path, "we");
    if (file == NULL)
        fatal("cannot write %s: %s", path, strerror(errno));
    fprintf(file,
            "listener %u 127.0.0.1\nallow_anonymous true\npersistence false\nlog_type error\n"
            "set_tcp_nodelay true\nmax_inflight_messages 0\nmax_queued_messages 1000000\nuser %s\n",
            port, user != NULL ? user->pw_name : "nobody");
    if (fclose(file) != 0)
        fatal("cannot write %s: %s", path, strerror(errno));
    text_append(command, COMMAND_SIZE, " -c ");
    shell_append_quoted(command, COMMAND_SIZE, path);
}

static void compose_command(char command[COMMAND_SIZE], const struct server *server,
                            enum protocol protocol, const struct launch *launch, size_t cpu_count)
{
    const struct contender *contender = server->contender;
    command[0] = '\0';
    if (launch->environment != NULL)
        text_set(command, COMMAND_SIZE, "env %s ", launch->environment);
    text_append(command, COMMAND_SIZE, "%s", contender->command);
    if (contender->is_mosquitto) {
        configure_mosquitto(command, address_port(&server->address));
    } else if (contender->stage == 0) {
        command_fill(command, "{port}", address_port(&server->address));
        command_fill(command, "{threads}", launch->threads > 0 ? launch->threads : cpu_count);
    } else {
        text_append(command, COMMAND_SIZE, " --port 0 --mode %s",
                    protocol == PROTOCOL_ECHO ? "echo" : "mqtt");
        /* In stage 01 the flag limits the clients, and no load should meet that by accident. */
        if (contender->stage == 1)
            text_append(command, COMMAND_SIZE, " --threads 100000");
        if (contender_has_workers(contender) && launch->threads > 0)
            text_append(command, COMMAND_SIZE, " --threads %zu", launch->threads);
        if (launch->flags != NULL)
            text_append(command, COMMAND_SIZE, " %s", launch->flags);
    }
}

/* These two return 1 when the server is ready, 0 when it is not yet, or a negative errno. */
static int read_announcement(struct server *server, struct problem *problem)
{
    FILE *log = process_open_log(&server->process);
    char address[CHILD_ADDRESS_SIZE];
    bool found = child_find_listener(log, 0, address);
    fclose(log);
    if (!found)
        return 0;
    const char *rule = address_parse(address, &server->address);
    return rule == NULL ? 1 : problem_set(problem, EINVAL, "%s", rule);
}

static int knock(const struct server *server)
{
    struct client client;
    int result = client_open(&client, &server->address, SECOND);
    client_close(&client);
    return result == 0 ? 1 : 0;
}

static int await_ready(struct server *server, struct problem *problem)
{
    bool announces = server->address.size == 0;
    int64_t start = clock_now();
    int64_t patience = server->contender->stage != 0 ? START_PATIENCE : STRANGER_PATIENCE;
    while (clock_now() - start < patience) {
        int ready = announces ? read_announcement(server, problem) : knock(server);
        server->start_time = clock_now() - start;
        if (ready != 0)
            return ready < 0 ? ready : 0;
        if (process_has_ended(&server->process)) {
            char words[160];
            process_last_words(&server->process, words, sizeof words);
            return problem_set(problem, ECHILD, "did not start: %s", words);
        }
        clock_sleep(MILLISECOND);
    }
    return problem_set(problem, ETIMEDOUT, "%s",
                       announces ? "never printed \"listening on HOST:PORT\": put {port} in its "
                                   "command, or @HOST:PORT after its name"
                                 : "never listened on its port");
}

int server_start(struct server *server, const struct contender *contender, enum protocol protocol,
                 const struct launch *launch, const struct machine *machine,
                 struct problem *problem)
{
    *server = (struct server){.contender = contender, .address = contender->address};
    server->placement = machine_place(machine, launch->cpus);
    if (contender->command[0] == '\0')
        return 0;
    /* If the port were taken, the load would go to whoever has it. */
    if (contender->address.size > 0 || contender->is_mosquitto ||
        (contender->stage == 0 && strstr(contender->command, "{port}") != NULL)) {
        int result = address_check_free(&server->address);
        if (result < 0)
            return problem_set(problem, -result, "cannot use port %u: %s",
                               address_port(&server->address), strerror(-result));
    }
    char command[COMMAND_SIZE];
    compose_command(command, server, protocol, launch, server->placement.server_cpus);
    process_start(&server->process, command, &server->placement.server);
    return await_ready(server, problem);
}

int server_stop(struct server *server, struct problem *problem)
{
    if (server->process.pid == 0)
        return 0;
    bool died = process_has_ended(&server->process);
    int status = process_stop(&server->process, SIGTERM);
    if (!died && (status == 0 || server->contender->stage == 0))
        return 0;
    return problem_set(problem, ECHILD, "the server %s %s %d", died ? "died" : "stopped",
                       WIFSIGNALED(status) ? "of signal" : "with status",
                       WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}
