/* Stage 07's model: poll on one thread, workers behind a semaphore, and an eventfd for the way
 * back. It is only for the model group: it takes a short write for an error. */
#include "specimen.h"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>

enum {
    MOST = 64
};

struct job {
    struct job *next;
    int fd;
    size_t length;
    char bytes[256];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct job *waiting, *finished;
static sem_t jobs;
static int wake_up, slow_ms;
static struct pollfd watches[MOST]; /* by descriptor */

static void push(struct job **list, struct job *job)
{
    pthread_mutex_lock(&lock);
    while (*list)
        list = &(*list)->next;
    job->next = NULL;
    *list = job;
    pthread_mutex_unlock(&lock);
}

static struct job *pop(struct job **list)
{
    pthread_mutex_lock(&lock);
    struct job *job = *list;
    if (job)
        *list = job->next;
    pthread_mutex_unlock(&lock);
    return job;
}

static void process(struct job *job)
{
    if (memmem(job->bytes, job->length, "slow", 4))
        usleep((unsigned)slow_ms * 1000);
    push(&finished, job);
    if (!has("never-wakes"))
        or_die(eventfd_write(wake_up, 1), "eventfd_write");
}

static void *work(void *context)
{
    (void)context;
    for (;;) {
        if (sem_wait(&jobs) == 0)
            process(pop(&waiting));
    }
    return NULL;
}

static void start_worker(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, work, NULL) != 0)
        abort();
}

static void take_request(int fd)
{
    struct job *job = allocate(sizeof *job);
    const ssize_t count = recv(fd, job->bytes, sizeof job->bytes, 0);
    if (count <= 0) {
        free(job);
        close(fd);
        watches[fd].fd = -1;
        return;
    }
    job->fd = fd;
    job->length = (size_t)count;
    if (!has("unordered-replies"))
        watches[fd].fd = -1;
    if (has("inline")) {
        process(job);
        return;
    }
    if (has("thread-per-job"))
        start_worker();
    push(&waiting, job);
    sem_post(&jobs);
}

static void send_replies(bool woken)
{
    eventfd_t count;
    if (woken && !has("lost-wake-up"))
        or_die(eventfd_read(wake_up, &count), "eventfd_read");
    for (struct job *job; (job = pop(&finished)); free(job)) {
        or_die(send(job->fd, job->bytes, job->length, MSG_NOSIGNAL), "send");
        watches[job->fd].fd = job->fd;
    }
    if (woken && has("lost-wake-up"))
        or_die(eventfd_read(wake_up, &count), "eventfd_read");
}

int main(int argc, char **argv)
{
    (void)argc;
    slow_ms = number_flag(argv, "--slow-ms", "0");
    wake_up = or_die(eventfd(0, EFD_NONBLOCK), "eventfd");
    sem_init(&jobs, 0, 0);
    for (int i = number_flag(argv, "--threads", "2"); i > 0; i--)
        start_worker();
    const int listener = start_listening(argv);
    for (int fd = 0; fd < MOST; fd++)
        watches[fd] = (struct pollfd){fd == listener || fd == wake_up ? fd : -1, POLLIN, 0};
    for (;;) {
        if (poll(watches, MOST, has("ticks") ? 50 : -1) < 0)
            continue;
        if (watches[wake_up].revents || has("ticks"))
            send_replies(watches[wake_up].revents);
        for (int fd = 0; fd < MOST; fd++) {
            if (watches[fd].revents && fd != listener && fd != wake_up)
                take_request(fd);
        }
        const int fd =
            watches[listener].revents ? accept4(listener, NULL, NULL, SOCK_NONBLOCK) : -1;
        if (fd >= 0 && fd < MOST)
            watches[fd].fd = fd;
    }
}
