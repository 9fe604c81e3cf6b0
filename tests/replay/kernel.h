/* What the kernel tells a scene about the server. */
#ifndef REPLAY_KERNEL_H
#define REPLAY_KERNEL_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct kernel_queues {
    uint32_t receive, send;
};

/* The Recv-Q and Send-Q that `ss` would show for the server's end of a loopback connection, even
 * one that it has not accepted. Returns false if the kernel does not say. */
bool kernel_read_queues(uint16_t server_port, uint16_t client_port, struct kernel_queues *queues);

/* Returns when all of the process's threads sleep, or when it proves to be spinning. */
void kernel_await_idle(pid_t process);

#endif
