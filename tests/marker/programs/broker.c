/* Just enough of a broker for the tests of packet boundaries and of stage 09's model. An acceptor
 * adds each socket straight to one of three epolls. There is one subscription and one stored
 * message, packets are under 128 bytes, and the log is written with stdio, or as append_to_journal
 * says. */
#include "specimen.h"

#include <pthread.h>
#include <sys/epoll.h>
#include <sys/mman.h>

enum {
    LOOPS = 3,
    MOST = 1024,
    PACKET = 130,
    MAPPED_BYTES = 4096
};

static struct {
    size_t length;
    unsigned char bytes[4 * PACKET];
} inputs[MOST];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int subscriber = -1;
static bool speaks_mqtt, has_session;
static unsigned char stored[PACKET];
static FILE *journal;
static unsigned char *mapping;
static int diary; /* a second file, which never holds a message */

static void say(int fd, const void *bytes, size_t length)
{
    if (send(fd, bytes, length, MSG_NOSIGNAL) < 0)
        shutdown(fd, SHUT_RDWR);
}

static void sync_journal(void)
{
    if (mapping)
        or_die(msync(mapping, MAPPED_BYTES, MS_SYNC), "msync");
    else if (journal)
        or_die(fsync(has("syncs-the-diary") ? diary : fileno(journal)), "fsync");
    if (has("flushes-late") && fflush(journal) != 0)
        abort();
}

/* With `mapped` a message goes through a mapping, with `direct` through write, and with `hex` it is
 * encoded, so that its payload stands nowhere in the log. */
static void append_to_journal(const unsigned char *packet, size_t length)
{
    if (has("diary"))
        or_die(write(diary, "a message\n", strlen("a message\n")), "write");
    if (mapping) {
        memcpy(mapping, packet, length);
    } else if (has("direct")) {
        or_die(write(fileno(journal), packet, length), "write");
    } else {
        for (size_t i = 0; i < length; i++)
            or_die(fprintf(journal, has("hex") ? "%02x" : "%c", packet[i]), "fprintf");
    }
    if (!has("never-flushes") && !has("flushes-late") && fflush(journal) != 0)
        abort();
}

static void open_journal(const char *folder)
{
    if ((!has("ignores-data-dir") && chdir(folder) < 0) || !(journal = fopen("log", "a+")))
        or_die(-1, folder);
    diary = or_die(open("diary", O_WRONLY | O_CREAT | O_APPEND, 0600), "open");
    if (!has("mapped"))
        return;
    or_die(ftruncate(fileno(journal), MAPPED_BYTES), "ftruncate");
    mapping = mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(journal), 0);
    if (mapping == MAP_FAILED)
        abort();
}

static void publish(int fd, const unsigned char *packet)
{
    const size_t length = 2U + packet[1];
    if (subscriber >= 0)
        say(subscriber, packet, length);
    else
        memcpy(stored, packet, length);
    if (!(packet[0] & 6))
        return;
    if (journal)
        append_to_journal(packet, length);
    if (!has("early-ack") && !has("never-syncs"))
        sync_journal();
    const unsigned char *id = packet + 4 + packet[3];
    say(fd, (unsigned char[]){0x40, 2, id[0], id[1]}, 4);
    if (has("early-ack"))
        sync_journal();
}

static void handle(int fd, const unsigned char *packet)
{
    if (packet[0] == 0x10) {
        const bool resumes = !(packet[9] & 2) && has_session && !has("forgets");
        say(fd, (unsigned char[]){0x20, 2, resumes, 0}, 4);
        if (resumes && stored[0])
            say(fd, stored, 2U + stored[1]);
    } else if (packet[0] == 0x82) {
        subscriber = fd;
        has_session = true;
        say(fd, (unsigned char[]){0x90, 3, packet[2], packet[3], packet[1 + packet[1]]}, 5);
    } else if (packet[0] >> 4 == 3) {
        publish(fd, packet);
    } else if (packet[0] == 0xc0) {
        say(fd, "\xd0", 2);
    } else if (packet[0] == 0xe0) {
        subscriber = subscriber == fd ? -1 : subscriber;
        shutdown(fd, SHUT_RDWR);
    }
}

static void serve(int fd)
{
    unsigned char *bytes = inputs[fd].bytes;
    size_t *length = &inputs[fd].length;
    const ssize_t count = read(fd, bytes + *length, sizeof inputs[fd].bytes - *length);
    if (count <= 0) {
        subscriber = subscriber == fd ? -1 : subscriber;
        *length = 0;
        close(fd);
        return;
    }
    if (!speaks_mqtt) {
        say(fd, bytes, (size_t)count);
        return;
    }
    for (*length += (size_t)count; *length >= 2 && *length >= 2U + bytes[1];) {
        handle(fd, bytes);
        const size_t used = has("one-packet") ? *length : 2U + bytes[1];
        memmove(bytes, bytes + used, *length -= used);
    }
    if (has("message-boundary"))
        *length = 0;
}

static void *run(void *context)
{
    for (struct epoll_event event;;) {
        if (epoll_wait(*(int *)context, &event, 1, -1) != 1)
            continue;
        pthread_mutex_lock(&lock);
        serve((int)event.data.u32 - MOST);
        pthread_mutex_unlock(&lock);
    }
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argc;
    speaks_mqtt = strcmp(flag(argv, "--mode", "mqtt"), "mqtt") == 0;
    const char *folder = flag(argv, "--data-dir", NULL);
    if (folder)
        open_journal(folder);
    static int epolls[LOOPS];
    for (int i = 0; i < LOOPS; i++) {
        pthread_t thread;
        epolls[i] = or_die(epoll_create1(0), "epoll_create1");
        if (pthread_create(&thread, NULL, run, &epolls[i]) != 0)
            abort();
    }
    const int listener = start_listening(argv);
    for (unsigned turn = 0;; turn++) {
        const int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
        struct epoll_event event = {.events = EPOLLIN, .data.u32 = (uint32_t)(fd + MOST)};
        if (fd >= 0 && fd < MOST)
            or_die(epoll_ctl(epolls[turn % LOOPS], EPOLL_CTL_ADD, fd, &event), "epoll_ctl");
    }
}
