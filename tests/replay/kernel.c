#include "replay/kernel.h"

#include "harness/deadline.h"
#include "harness/proc.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    IDLE_SAMPLES = 3, /* one is too few: a thread may wake another that was sampled before it */
    SAMPLE_MS = 2,
    SPINNING_CPU_NS = 40 * 1000 * 1000,
    LONGEST_MS = 5000
};

/* sock_diag(7). Asked for a connection that is gone, it answers with the listener. */
bool kernel_read_queues(uint16_t server_port, uint16_t client_port, struct kernel_queues *queues)
{
    const struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {.header = {.nlmsg_len = sizeof request,
                            .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                            .nlmsg_flags = NLM_F_REQUEST},
                 .body = {.sdiag_family = AF_INET,
                          .sdiag_protocol = IPPROTO_TCP,
                          .id = {.idiag_sport = htons(server_port),
                                 .idiag_dport = htons(client_port),
                                 .idiag_src = {htonl(INADDR_LOOPBACK)},
                                 .idiag_dst = {htonl(INADDR_LOOPBACK)},
                                 .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg body;
    } reply;
    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (fd < 0)
        return false;
    bool answered = send(fd, &request, sizeof request, 0) > 0 &&
                    recv(fd, &reply, sizeof reply, 0) == (ssize_t)sizeof reply &&
                    reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
                    reply.body.idiag_state == TCP_ESTABLISHED;
    close(fd);
    if (answered)
        *queues = (struct kernel_queues){reply.body.idiag_rqueue, reply.body.idiag_wqueue};
    return answered;
}

static bool is_idle(pid_t process)
{
    DIR *threads = proc_open(process, "task");
    if (!threads)
        return true;
    bool idle = true;
    struct proc_thread thread;
    for (int id; idle && (id = proc_next(threads)) >= 0;)
        idle =
            !proc_read_thread(process, id, &thread) || (thread.state != 'R' && thread.state != 'D');
    closedir(threads);
    return idle;
}

/* A spin is told by the CPU time that it burns, since a busy machine stretches the clock's. */
void kernel_await_idle(pid_t process)
{
    int64_t began = deadline_now_ms();
    double cpu = proc_cpu(process);
    for (int samples = 0; samples < IDLE_SAMPLES; samples = is_idle(process) ? samples + 1 : 0) {
        if (proc_cpu(process) - cpu > SPINNING_CPU_NS || deadline_now_ms() - began > LONGEST_MS)
            return;
        deadline_sleep_ms(SAMPLE_MS);
    }
}
