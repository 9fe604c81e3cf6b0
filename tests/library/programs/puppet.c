/* A broker whose hooks do what the test's clients tell them to, and log each call.
 *
 * A login's password, or the payload of a message under hook/, starts with an order:
 *
 *     accept, refuse, discard, unavailable   answer that at once
 *     later                                  log "holding N", and keep the ticket as number N
 *     pool                                   accept, on the pool
 *     block                                  the same, but only after do/unblock
 *
 * These topics call the broker from inside a hook, and log "completed: " and the result:
 *
 *     do/publish "TOPIC QOS"    do/send "TOPIC QOS CLIENT"    do/disconnect "CLIENT"
 *
 * do/fill is do/publish with 256 KiB. do/visit publishes 60 kB from a thread that then ends.
 * do/answer "N VERDICT" answers ticket N from another thread. Topics under secret/ are not
 * authorised. PUPPET_TIMEOUT_MS sets the time that a message may wait. */
#include <ninemq.h>

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TICKETS = 1024,
    TEXT_SIZE = 128,
};

static struct ninemq_ticket tickets[MAX_TICKETS];
static size_t ticket_count;
static pthread_mutex_t tickets_lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t unblocked;
static const char filler[256 * 1024];

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static enum ninemq_verdict verdict_named(const char *order)
{
    if (starts_with(order, "accept"))
        return NINEMQ_ACCEPT;
    if (starts_with(order, "discard"))
        return NINEMQ_DISCARD;
    return starts_with(order, "unavailable") ? NINEMQ_UNAVAILABLE : NINEMQ_REFUSE;
}

static enum ninemq_verdict obey(const char *order, struct ninemq_ticket ticket)
{
    if (!starts_with(order, "later"))
        return verdict_named(order);
    pthread_mutex_lock(&tickets_lock);
    const size_t number = ++ticket_count;
    tickets[number % MAX_TICKETS] = ticket;
    pthread_mutex_unlock(&tickets_lock);
    ninemq_log("holding %zu;", number);
    return NINEMQ_LATER;
}

static bool is_for_the_pool(const char *order)
{
    return starts_with(order, "pool") || starts_with(order, "block");
}

static enum ninemq_verdict work(const char *order)
{
    ninemq_log("working on %s;", order);
    if (starts_with(order, "block"))
        sem_wait(&unblocked);
    return NINEMQ_ACCEPT;
}

static enum ninemq_verdict login_work(void *context, const struct ninemq_login *login)
{
    (void)context;
    return work(login->password);
}

static enum ninemq_verdict authenticate(void *context, const struct ninemq_login *login)
{
    const struct ninemq_client *client = &login->client;
    ninemq_log("%s: login id=%s user=%s listener=%s from=%s", (const char *)context, client->id,
               client->user, client->listener, client->address);
    if (!login->has_user)
        return strcmp(client->id, "stranger") == 0 && !login->anonymous_allowed ? NINEMQ_REFUSE
                                                                                : NINEMQ_ACCEPT;
    return is_for_the_pool(login->password) ? ninemq_login_on_pool(login, login_work)
                                            : obey(login->password, login->ticket);
}

static bool authorize(void *context, const char *client_id, const char *user,
                      enum ninemq_action action, const char *topic)
{
    (void)context;
    static const char *const allowed[] = {
        [NINEMQ_PUBLISH] = "writer", [NINEMQ_SUBSCRIBE] = "reader", [NINEMQ_DELIVER] = "reader"};
    return !starts_with(topic, "secret/") ||
           (strcmp(client_id, allowed[action]) == 0 && strcmp(user, "trusted") == 0);
}

static void online(void *context, const struct ninemq_client *client)
{
    (void)context;
    ninemq_log("presence %s online;", client->id);
}

static void offline(void *context, const struct ninemq_client *client, enum ninemq_reason reason,
                    const char *cause)
{
    (void)context;
    static const char *const names[] = {"left",   "lost",   "timed-out", "taken-over",
                                        "kicked", "closed", "shutdown"};
    ninemq_log("presence %s %s; %s", client->id, names[reason], cause);
}

static void failed(void *context)
{
    ninemq_log("%s: the data folder has failed;", (const char *)context);
}

static void completed(void *context, int result)
{
    (void)context;
    ninemq_log("completed: %d;", -result);
}

static void *answer(void *context)
{
    char *verdict;
    const size_t number = strtoul(context, &verdict, 10);
    pthread_mutex_lock(&tickets_lock);
    const struct ninemq_ticket ticket = tickets[number % MAX_TICKETS];
    pthread_mutex_unlock(&tickets_lock);
    ninemq_answer(ticket, verdict_named(verdict + 1));
    return NULL;
}

static void *visit(void *context)
{
    ninemq_publish(context, &(struct ninemq_message){"nobody", filler, 60000, 0, false}, completed,
                   NULL);
    return NULL;
}

static void run_on_new_thread(void *(*run)(void *context), void *context)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run, context) != 0 || pthread_join(thread, NULL) != 0)
        abort();
}

static void call_broker(struct ninemq *broker, const char *verb, char *text)
{
    char topic[TEXT_SIZE] = "";
    char client[TEXT_SIZE] = "";
    char qos = '0';
    (void)sscanf(text, "%127s %c %127s", topic, &qos, client);
    const struct ninemq_message message = {topic, "made", strlen("made"), (uint8_t)(qos - '0'),
                                           true};
    if (strcmp(verb, "publish") == 0)
        ninemq_publish(broker, &message, completed, NULL);
    else if (strcmp(verb, "fill") == 0)
        ninemq_publish(broker,
                       &(struct ninemq_message){topic, filler, sizeof filler, message.qos, false},
                       completed, NULL);
    else if (strcmp(verb, "send") == 0)
        ninemq_send(broker, client, &message, completed, NULL);
    else if (strcmp(verb, "disconnect") == 0)
        ninemq_disconnect(broker, text, completed, NULL);
    else if (strcmp(verb, "unblock") == 0)
        sem_post(&unblocked);
    else if (strcmp(verb, "visit") == 0)
        run_on_new_thread(visit, broker);
    else
        run_on_new_thread(answer, text);
}

static void copy_payload(char text[TEXT_SIZE], const struct ninemq_message *message)
{
    (void)snprintf(text, TEXT_SIZE, "%.*s", (int)message->length, (const char *)message->payload);
}

static enum ninemq_verdict message_work(void *context, const struct ninemq_publication *publication)
{
    (void)context;
    char text[TEXT_SIZE];
    copy_payload(text, &publication->message);
    return work(text);
}

static enum ninemq_verdict on_message(void *context, const struct ninemq_publication *publication)
{
    (void)context;
    static const char *const origins[] = {"publish", "will", "delayed"};
    const char *topic = publication->message.topic;
    char text[TEXT_SIZE];
    copy_payload(text, &publication->message);
    if (starts_with(topic, "do/")) {
        call_broker(publication->ticket.broker, topic + strlen("do/"), text);
        return NINEMQ_DISCARD;
    }
    ninemq_log("%s by %s: %s %s;", origins[publication->origin], publication->client_id, topic,
               text);
    return is_for_the_pool(text) ? ninemq_message_on_pool(publication, message_work)
                                 : obey(text, publication->ticket);
}

/* The broker has stopped, or has failed to start. That must be harmless. */
static void answer_too_late(void)
{
    for (size_t number = 1; number <= ticket_count; number++)
        ninemq_answer(tickets[number % MAX_TICKETS], NINEMQ_ACCEPT);
}

int main(int argc, char **argv)
{
    static const char *const filters[] = {"hook/#", "do/+", NULL};
    const char *timeout = getenv("PUPPET_TIMEOUT_MS");
    const struct ninemq_hooks hooks = {
        .context = "puppet",
        .authenticate = authenticate,
        .authorize = authorize,
        .online = online,
        .offline = offline,
        .message = on_message,
        .message_filters = filters,
        .failed = failed,
        .message_timeout_ms = timeout != NULL ? (uint32_t)strtoul(timeout, NULL, 10) : 600000,
    };
    struct ninemq *broker;
    if (ninemq_prepare_process() != 0 || sem_init(&unblocked, 0, 0) != 0)
        return 1;
    int status = ninemq_start(&broker, argc, argv, &hooks);
    if (broker == NULL) {
        answer_too_late();
        return status;
    }
    ninemq_serve(broker);
    ninemq_log("stopping;");
    sem_post(&unblocked);
    status = ninemq_stop(broker);
    answer_too_late();
    ninemq_free(broker);
    return status;
}
