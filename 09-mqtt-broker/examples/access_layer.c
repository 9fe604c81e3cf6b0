/* An access layer for devices:  device -> MQTT -> this file -> a journal,  and commands back.
 *
 *     cc -o access_layer access_layer.c $(pkg-config --cflags --libs ninemq)
 *     ./access_layer --port 1883 --devices devices.txt --journal journal.txt
 *
 * A line of devices.txt is "ID TOKEN": a user name and its password. Type "CLIENT-ID TEXT" to send
 * a command. Other flags go to the broker. notes/library.md walks through the code. */
#include <ninemq.h>

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct device {
    char id[256];
    char token[256]; /* padded with zeros */
};

/* These are set before the first client comes and never change, so any thread may read them. */
static struct device *devices; /* sorted by id */
static size_t device_count;
static int journal;
static struct ninemq *broker;

/* A device starts with its id, so this compares a bare id with a device too. */
static int compare_ids(const void *a, const void *b)
{
    return strcmp(a, b);
}

static bool load_devices(const char *path)
{
    FILE *file = fopen(path, "r");
    bool is_good = file != NULL;
    for (char line[1024], extra; is_good && fgets(line, sizeof line, file) != NULL;) {
        struct device device = {"", ""};
        const char *text = strncmp(line, "\xef\xbb\xbf", 3) == 0 ? line + 3 : line; /* Notepad's */
        const int words = sscanf(text, "%255s %255s %c", device.id, device.token, &extra);
        if (words < 1 || device.id[0] == '#')
            continue;
        struct device *more = realloc(devices, (device_count + 1) * sizeof device);
        if (more != NULL)
            (devices = more)[device_count++] = device;
        is_good = more != NULL && words == 2;
    }
    if (device_count > 0)
        qsort(devices, device_count, sizeof *devices, compare_ids);
    return file != NULL && fclose(file) == 0 && is_good && device_count > 0;
}

/* On a loop. A lookup in memory is quick, so it answers at once. */
static enum ninemq_verdict authenticate(void *context, const struct ninemq_login *login)
{
    (void)context;
    const struct device *device =
        bsearch(login->client.user, devices, device_count, sizeof *devices, compare_ids);
    if (device == NULL || login->password_length != strlen(device->token))
        return NINEMQ_REFUSE;
    /* There is no early exit, or the time taken would show how much of a guess is right. */
    int difference = 0;
    for (size_t i = 0; i < login->password_length; i++)
        difference |= login->password[i] ^ device->token[i];
    return difference == 0 ? NINEMQ_ACCEPT : NINEMQ_REFUSE;
}

static void online(void *context, const struct ninemq_client *client)
{
    (void)context;
    ninemq_log("%s is online, from %s", client->id, client->address);
}

static void offline(void *context, const struct ninemq_client *client, enum ninemq_reason reason,
                    const char *cause)
{
    (void)context;
    if (reason != NINEMQ_TAKEN_OVER) /* a device that has reconnected has not left */
        ninemq_log("%s is offline: %s", client->id, cause);
}

/* Control characters become \xNN, so that a device cannot forge a second line. */
static char *escape(char *end, const unsigned char *bytes, size_t length, char separator)
{
    for (size_t i = 0; i < length; i++)
        end += sprintf(end, bytes[i] < ' ' || bytes[i] == 0x7f ? "\\x%02x" : "%c", bytes[i]);
    *end = separator;
    return end + 1;
}

/* On a pool thread, where it may wait for the disk. The PUBACK waits for what it returns. */
static enum ninemq_verdict store(void *context, const struct ninemq_publication *publication)
{
    (void)context;
    const struct ninemq_message *message = &publication->message;
    char *line = malloc(4 * (strlen(message->topic) + message->length) + 2);
    if (line == NULL)
        return NINEMQ_UNAVAILABLE;
    char *end = escape(line, (const unsigned char *)message->topic, strlen(message->topic), ' ');
    end = escape(end, message->payload, message->length, '\n');
    /* One write with O_APPEND, so that the lines of several threads do not mix. */
    const bool is_written = write(journal, line, (size_t)(end - line)) == end - line;
    free(line);
    return is_written && fdatasync(journal) == 0 ? NINEMQ_ACCEPT : NINEMQ_UNAVAILABLE;
}

static enum ninemq_verdict on_message(void *context, const struct ninemq_publication *publication)
{
    (void)context;
    return ninemq_message_on_pool(publication, store);
}

static void command_done(void *context, int result)
{
    (void)context;
    ninemq_log("command: %s", result == 0 ? "queued for the device" : strerror(-result));
}

static void send_command(const char *line)
{
    char id[256];
    char topic[sizeof "down/" + sizeof id];
    int start;
    if (sscanf(line, "%255s %n", id, &start) != 1)
        return;
    (void)snprintf(topic, sizeof topic, "down/%s", id);
    const struct ninemq_message command = {
        .topic = topic, .payload = line + start, .length = strlen(line + start), .qos = 1};
    ninemq_send(broker, id, &command, command_done, NULL);
}

/* A thread of our own. It avoids stdio, whose lock on stdin could hold up the program's exit. */
static void *read_commands(void *context)
{
    char line[4096];
    size_t length = 0;
    for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) {
        if (byte != '\n' && byte != '\r') {
            line[length++ % sizeof line] = byte;
            continue;
        }
        line[length % sizeof line] = '\0';
        if (length < sizeof line)
            send_command(line);
        else
            ninemq_log("command: not sent, since it is longer than %zu bytes", sizeof line - 1);
        length = 0;
    }
    return context;
}

/* A crash may have cut the last line short. The next one must not be joined to it. */
static bool open_journal(const char *path)
{
    char last = '\n';
    journal = open(path, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (journal >= 0 && lseek(journal, -1, SEEK_END) >= 0 && read(journal, &last, 1) < 0)
        return false;
    return journal >= 0 && (last == '\n' || write(journal, "\n", 1) == 1);
}

int main(int argc, char **argv)
{
    static const char *const filters[] = {"up/#", NULL};
    const struct ninemq_hooks hooks = {.authenticate = authenticate,
                                       .online = online,
                                       .offline = offline,
                                       .message = on_message,
                                       .message_filters = filters};
    bool has_devices = false;
    bool has_journal = false;
    int kept = 1; /* our two flags are taken out, and the broker gets the rest */
    for (int i = 1; i < argc; i++) {
        if (i + 1 < argc && strcmp(argv[i], "--devices") == 0)
            has_devices = load_devices(argv[++i]);
        else if (i + 1 < argc && strcmp(argv[i], "--journal") == 0)
            has_journal = open_journal(argv[++i]);
        else
            argv[kept++] = argv[i];
    }
    if (!has_devices || !has_journal) {
        ninemq_log("%s", has_devices
                             ? "give --journal FILE, a file that we can write"
                             : "give --devices FILE, a readable file of \"ID TOKEN\" lines");
        return 2;
    }
    const int status =
        ninemq_prepare_process() != 0 ? 1 : ninemq_start(&broker, kept, argv, &hooks);
    if (broker == NULL)
        return status;
    pthread_t reader;
    if (pthread_create(&reader, NULL, read_commands, NULL) == 0 && pthread_detach(reader) == 0)
        ninemq_serve(broker);
    return ninemq_stop(broker); /* no ninemq_free, since the reader may still call the broker */
}
