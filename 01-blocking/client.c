/* One client, served by blocking calls. The struct lives on its reader thread's stack.
 *
 * Echo needs only the reader: recv, send, repeat. An MQTT client also gets bytes that other
 * clients' readers produce, and those must not sleep in send() on its behalf. They put the bytes in
 * its queue, and a second thread, its writer, sends them.
 *
 * Lock order: the table's lock, then a client's. Neither is held across recv() or send(). */
#include "client.h"

#include "support/clock.h"
#include "support/log.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <time.h>

enum {
    READ_SIZE = 16 * 1024,
    STACK_SIZE = 256 * 1024 /* the usual 8 MiB would reserve 80 GiB for 10,000 threads */
};

struct client {
    int fd;
    struct shared *shared;
    struct conversation conversation;
    pthread_mutex_t lock; /* guards the fields below */
    pthread_cond_t changed;
    struct buffer output;
    size_t sending; /* bytes that the writer has taken from `output` and not finished with */
    bool hung_up;
    bool reader_done;
};

/* Any thread. shutdown() wakes the reader and the writer, which then leave in the usual way. It
 * fails only if the connection is already dead. */
static void hang_up(void *owner, const char *reason)
{
    struct client *client = owner;
    pthread_mutex_lock(&client->lock);
    if (!client->hung_up) {
        log_line("fd %d: closing: %s", client->fd, reason);
        client->hung_up = true;
        buffer_clear(&client->output);
        (void)shutdown(client->fd, SHUT_RDWR);
    }
    pthread_mutex_unlock(&client->lock);
}

/* Any reader thread. */
static void queue_output(void *owner, struct bytes bytes)
{
    struct client *client = owner;
    pthread_mutex_lock(&client->lock);
    bool fits = client->sending + client->output.length + bytes.length <= SESSION_MAX_BACKLOG;
    if (fits && !client->hung_up) {
        buffer_append(&client->output, bytes.data, bytes.length);
        pthread_cond_signal(&client->changed);
    }
    pthread_mutex_unlock(&client->lock);
    if (!fits)
        hang_up(client, "it reads too slowly: its backlog passed 8 MiB");
}

static void trace_packet(void *owner, const char *packet)
{
    const struct client *client = owner;
    TRACE("packet", "fd %d: %s", client->fd, packet);
}

/* Even a blocking send() may take only a part, when a signal interrupts it. After an error the
 * reader goes on: what the client sent before it left is still there to be read. */
static void write_client(int fd, struct buffer *output)
{
    while (output->length > 0) {
        ssize_t count = send(fd, output->data, output->length, 0);
        if (count >= 0) {
            TRACE("write", "fd %d: %zd bytes", fd, count);
            buffer_consume(output, (size_t)count);
        } else if (errno != EINTR) {
            TRACE("write", "fd %d: %s", fd, strerror(errno));
            buffer_clear(output);
        }
    }
}

/* Waits for output and takes all of it. Returns an empty buffer when there will be no more. */
static struct buffer take_output(struct client *client)
{
    pthread_mutex_lock(&client->lock);
    client->sending = 0;
    while (client->output.length == 0 && !client->reader_done)
        pthread_cond_wait(&client->changed, &client->lock);
    struct buffer taken = client->output;
    client->output = (struct buffer){0};
    client->sending = taken.length;
    pthread_mutex_unlock(&client->lock);
    return taken;
}

static void *run_writer(void *context)
{
    struct client *client = context;
    log_name_thread("writer-%d", client->fd);
    for (;;) {
        struct buffer output = take_output(client);
        if (output.length == 0)
            return NULL;
        TRACE("handoff", "fd %d: %zu bytes from the queue", client->fd, output.length);
        write_client(client->fd, &output);
    }
}

/* A blocked thread cannot watch a clock, so the socket does. A timeout of zero means none. */
static void limit_next_read(int fd, int64_t deadline)
{
    int left = clock_until(deadline);
    struct timeval timeout = {0};
    if (left >= 0)
        timeout = (struct timeval){left / 1000, left % 1000 * 1000 + 1};
    must(setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout), "SO_RCVTIMEO");
}

/* Sleeps until bytes come. Returns their count, or 0 when no more will. */
static size_t read_client(struct client *client, uint8_t *input)
{
    ssize_t count;
    do {
        if (client->shared->protocol.mqtt)
            limit_next_read(client->fd, conversation_deadline(&client->conversation));
        TRACE("wait", "recv on fd %d", client->fd);
        count = recv(client->fd, input, READ_SIZE, 0);
    } while (count < 0 && errno == EINTR);

    if (count > 0) {
        TRACE("read", "fd %d: %zd bytes", client->fd, count);
        return (size_t)count;
    }
    if (count < 0 && errno == EAGAIN) {
        TRACE("timer", "fd %d: deadline passed", client->fd);
        hang_up(client, conversation_timeout_reason(&client->conversation));
    } else {
        TRACE("read", "fd %d: %s", client->fd, count == 0 ? "end of input" : strerror(errno));
    }
    return 0;
}

/* A client that does not read puts this thread to sleep in send(), so it is not read either. */
static void serve_echo(struct client *client)
{
    uint8_t input[READ_SIZE];
    size_t count;
    while ((count = read_client(client, input)) > 0) {
        conversation_receive(&client->conversation, (struct bytes){input, count}, clock_now());
        write_client(client->fd, &client->output);
    }
}

static void read_packets(struct client *client)
{
    uint8_t input[READ_SIZE];
    while (!conversation_has_ended(&client->conversation)) {
        struct bytes received = {input, read_client(client, input)};
        const char *problem = NULL;
        pthread_mutex_lock(&client->shared->table_lock);
        if (received.length > 0)
            problem = conversation_receive(&client->conversation, received, clock_now());
        else
            conversation_end(&client->conversation, clock_now());
        pthread_mutex_unlock(&client->shared->table_lock);
        if (problem != NULL)
            log_line("fd %d: closing: %s", client->fd, problem);
    }
}

/* Lets the writer send what is left, but not for ever. */
static void finish_writer(struct client *client, pthread_t writer)
{
    pthread_mutex_lock(&client->lock);
    client->reader_done = true;
    pthread_cond_signal(&client->changed);
    pthread_mutex_unlock(&client->lock);

    struct timespec deadline = {.tv_sec = time(NULL) + 1 + SESSION_PATIENCE_MS / 1000};
    if (pthread_timedjoin_np(writer, NULL, &deadline) != 0) {
        hang_up(client, conversation_timeout_reason(&client->conversation));
        pthread_join(writer, NULL);
    }
}

static void serve_mqtt(struct client *client)
{
    pthread_t writer;
    if (client_start_thread(&writer, run_writer, client) < 0)
        return;
    read_packets(client);
    finish_writer(client, writer);
}

void client_serve(struct shared *shared, int fd)
{
    struct client client = {.fd = fd,
                            .shared = shared,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .changed = PTHREAD_COND_INITIALIZER};
    conversation_start(&client.conversation, &shared->protocol, &client, clock_now());
    if (shared->protocol.mqtt)
        serve_mqtt(&client);
    else
        serve_echo(&client);
    pthread_cond_destroy(&client.changed);
    pthread_mutex_destroy(&client.lock);
}

void client_init_shared(struct shared *shared, bool mqtt)
{
    *shared = (struct shared){.table_lock = PTHREAD_MUTEX_INITIALIZER,
                              .protocol = {.mqtt = mqtt,
                                           .send = queue_output,
                                           .hang_up = hang_up,
                                           .trace = log_tracing ? trace_packet : NULL}};
}

int client_start_thread(pthread_t *thread, void *(*run)(void *), void *context)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int error = pthread_create(thread, &attributes, run, context);
    pthread_attr_destroy(&attributes);
    if (error != 0)
        log_line("cannot start a thread: %s; lower --threads or raise ulimit -u", strerror(error));
    return -error;
}
