/* Stands in front of every way to read, write and sync. */
#include "recorder/preload/preload.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <sys/uio.h>

enum {
    SHORTENED_PIECES = 16
};

/* A read or a write. Its memory is a list of pieces, as for readv, even if there is only one. */
struct transfer {
    struct record record;
    struct iovec single;
    const struct iovec *pieces;
    size_t piece_count;

    /* What a write passes on, which a fault may have made less than the program offered. */
    struct iovec shortened[SHORTENED_PIECES];
    const struct iovec *allowed;
    size_t allowed_count;
};

static uint8_t copy_bytes(const struct transfer *transfer, size_t skip, size_t end, uint8_t *to,
                          size_t room)
{
    size_t copied = 0;
    size_t wanted = end - skip < room ? end - skip : room;
    for (size_t i = 0; i < transfer->piece_count && copied < wanted; i++) {
        const struct iovec *piece = &transfer->pieces[i];
        for (; skip < piece->iov_len && copied < wanted; skip++)
            to[copied++] = ((const uint8_t *)piece->iov_base)[skip];
        skip -= skip < piece->iov_len ? skip : piece->iov_len;
    }
    return (uint8_t)copied;
}

static void shorten(struct transfer *transfer, size_t bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < transfer->piece_count && count < SHORTENED_PIECES && bytes > 0; i++) {
        struct iovec piece = transfer->pieces[i];
        piece.iov_len = piece.iov_len < bytes ? piece.iov_len : bytes;
        bytes -= piece.iov_len;
        if (piece.iov_len > 0)
            transfer->shortened[count++] = piece;
    }
    transfer->allowed = transfer->shortened;
    transfer->allowed_count = count;
}

/* Returns false if a fault takes the place of the real call. */
static bool begin_pieces(struct transfer *transfer, const char *name, enum call_action action,
                         int fd, const struct iovec *pieces, size_t count, int flags,
                         uintptr_t caller)
{
    struct call *call = &transfer->record.call;
    record_prepare(&transfer->record, name, action, fd, caller);
    transfer->allowed = transfer->pieces = pieces;
    transfer->allowed_count = transfer->piece_count = count;
    for (size_t i = 0; i < count && count <= IOV_MAX; i++)
        call->size += pieces[i].iov_len;
    call->argument = flags;
    call->blocking &= !(flags & MSG_DONTWAIT);
    call->peeking = action == CALL_READ && (flags & MSG_PEEK);
    record_begin(&transfer->record);

    fault_hold(call);
    if (action == CALL_READ) {
        if (call->kind == DESCRIPTOR_WAKE_UP)
            fault_delay(journal->wake_up_delay_ms);
        return !fault_interrupt_input(call);
    }
    fault_ignore_sigpipe();
    if (call->writes_through)
        fault_delay(journal->sync_delay_ms);
    if (fault_socket_full(call))
        return false;
    size_t bytes = fault_shorten(call);
    if (bytes < call->size)
        shorten(transfer, bytes);
    return true;
}

static bool begin(struct transfer *transfer, const char *name, enum call_action action, int fd,
                  const void *bytes, size_t size, int flags, uintptr_t caller)
{
    transfer->single = (struct iovec){(void *)bytes, size};
    transfer->allowed = &transfer->single;
    return begin_pieces(transfer, name, action, fd, &transfer->single, 1, flags, caller);
}

static ssize_t end(struct transfer *transfer, ssize_t result)
{
    struct call *call = &transfer->record.call;
    record_result(&transfer->record, result);
    size_t moved = result > 0 ? (size_t)result : 0;
    if (call->action == CALL_READ && !(call->argument & MSG_TRUNC)) {
        call->data_length = copy_bytes(transfer, 0, moved, call->data, sizeof call->data);
    } else if (call->action == CALL_WRITE && call->error != EFAULT && call->error != EINVAL) {
        size_t size = (size_t)call->size;
        call->data_length = copy_bytes(transfer, 0, size, call->data, sizeof call->data);
        call->unsent_length = copy_bytes(transfer, moved, size, call->unsent, sizeof call->unsent);
        if (call->injected)
            descriptor_raise_edge(call->fd);
    }
    descriptor_count(call);
    descriptor_measure(call);
    return (ssize_t)record_end(&transfer->record);
}

/* ---- Reads. A program built with _FORTIFY_SOURCE calls the _chk forms. */

static ssize_t wrap_read(int fd, void *bytes, size_t size)
{
    struct transfer t;
    bool real = begin(&t, "read", CALL_READ, fd, bytes, size, 0, CALLER);
    return end(&t, real ? REAL(read)(fd, bytes, size) : -1);
}
REPLACE(read);

static ssize_t wrap___read_chk(int fd, void *bytes, size_t size, size_t room)
{
    struct transfer t;
    bool real = begin(&t, "read", CALL_READ, fd, bytes, size, 0, CALLER);
    return end(&t, real ? REAL(__read_chk)(fd, bytes, size, room) : -1);
}
REPLACE(__read_chk);

static ssize_t wrap_recv(int fd, void *bytes, size_t size, int flags)
{
    struct transfer t;
    bool real = begin(&t, "recv", CALL_READ, fd, bytes, size, flags, CALLER);
    return end(&t, real ? REAL(recv)(fd, bytes, size, flags) : -1);
}
REPLACE(recv);

static ssize_t wrap___recv_chk(int fd, void *bytes, size_t size, size_t room, int flags)
{
    struct transfer t;
    bool real = begin(&t, "recv", CALL_READ, fd, bytes, size, flags, CALLER);
    return end(&t, real ? REAL(__recv_chk)(fd, bytes, size, room, flags) : -1);
}
REPLACE(__recv_chk);

static ssize_t wrap_recvfrom(int fd, void *bytes, size_t size, int flags, struct sockaddr *from,
                             socklen_t *length)
{
    struct transfer t;
    bool real = begin(&t, "recvfrom", CALL_READ, fd, bytes, size, flags, CALLER);
    return end(&t, real ? REAL(recvfrom)(fd, bytes, size, flags, from, length) : -1);
}
REPLACE(recvfrom);

static ssize_t wrap___recvfrom_chk(int fd, void *bytes, size_t size, size_t room, int flags,
                                   struct sockaddr *from, socklen_t *length)
{
    struct transfer t;
    bool real = begin(&t, "recvfrom", CALL_READ, fd, bytes, size, flags, CALLER);
    return end(&t, real ? REAL(__recvfrom_chk)(fd, bytes, size, room, flags, from, length) : -1);
}
REPLACE(__recvfrom_chk);

static ssize_t wrap_readv(int fd, const struct iovec *pieces, int count)
{
    struct transfer t;
    bool real = begin_pieces(&t, "readv", CALL_READ, fd, pieces, (size_t)count, 0, CALLER);
    return end(&t, real ? REAL(readv)(fd, pieces, count) : -1);
}
REPLACE(readv);

static ssize_t wrap_recvmsg(int fd, struct msghdr *message, int flags)
{
    struct transfer t;
    bool real = begin_pieces(&t, "recvmsg", CALL_READ, fd, message->msg_iov,
                             (size_t)message->msg_iovlen, flags, CALLER);
    return end(&t, real ? REAL(recvmsg)(fd, message, flags) : -1);
}
REPLACE(recvmsg);

static int wrap_eventfd_read(int fd, uint64_t *value)
{
    struct transfer t;
    begin(&t, "eventfd_read", CALL_READ, fd, value, sizeof *value, 0, CALLER);
    return end(&t, REAL(eventfd_read)(fd, value) < 0 ? -1 : (ssize_t)sizeof *value) < 0 ? -1 : 0;
}
REPLACE(eventfd_read);

/* ---- Writes */

static ssize_t wrap_write(int fd, const void *bytes, size_t size)
{
    struct transfer t;
    bool real = begin(&t, "write", CALL_WRITE, fd, bytes, size, 0, CALLER);
    return end(&t, real ? REAL(write)(fd, bytes, t.allowed->iov_len) : -1);
}
REPLACE(write);

static ssize_t wrap_send(int fd, const void *bytes, size_t size, int flags)
{
    struct transfer t;
    bool real = begin(&t, "send", CALL_WRITE, fd, bytes, size, flags, CALLER);
    return end(&t, real ? REAL(send)(fd, bytes, t.allowed->iov_len, flags) : -1);
}
REPLACE(send);

static ssize_t wrap_sendto(int fd, const void *bytes, size_t size, int flags,
                           const struct sockaddr *to, socklen_t length)
{
    struct transfer t;
    bool real = begin(&t, "sendto", CALL_WRITE, fd, bytes, size, flags, CALLER);
    return end(&t, real ? REAL(sendto)(fd, bytes, t.allowed->iov_len, flags, to, length) : -1);
}
REPLACE(sendto);

static ssize_t wrap_writev(int fd, const struct iovec *pieces, int count)
{
    struct transfer t;
    bool real = begin_pieces(&t, "writev", CALL_WRITE, fd, pieces, (size_t)count, 0, CALLER);
    return end(&t, real ? REAL(writev)(fd, t.allowed, (int)t.allowed_count) : -1);
}
REPLACE(writev);

static ssize_t wrap_sendmsg(int fd, const struct msghdr *message, int flags)
{
    struct transfer t;
    bool real = begin_pieces(&t, "sendmsg", CALL_WRITE, fd, message->msg_iov,
                             (size_t)message->msg_iovlen, flags, CALLER);
    struct msghdr allowed = *message;
    allowed.msg_iov = (struct iovec *)t.allowed;
    allowed.msg_iovlen = (__typeof__(allowed.msg_iovlen))t.allowed_count;
    return end(&t, real ? REAL(sendmsg)(fd, &allowed, flags) : -1);
}
REPLACE(sendmsg);

static int wrap_eventfd_write(int fd, uint64_t value)
{
    struct transfer t;
    begin(&t, "eventfd_write", CALL_WRITE, fd, &value, sizeof value, 0, CALLER);
    return end(&t, REAL(eventfd_write)(fd, value) < 0 ? -1 : (ssize_t)sizeof value) < 0 ? -1 : 0;
}
REPLACE(eventfd_write);

/* ---- Files. In glibc the plain names take a `long` offset, and those with 64 a wide one. */

#ifdef __GLIBC__
typedef long plain_offset;
#else
typedef off_t plain_offset;
#endif

static ssize_t wrap_pwrite(int fd, const void *bytes, size_t size, plain_offset offset)
{
    struct transfer t;
    begin(&t, "pwrite", CALL_WRITE, fd, bytes, size, 0, CALLER);
    return end(&t, REAL(pwrite)(fd, bytes, size, offset));
}
REPLACE(pwrite);

static ssize_t wrap_pwrite64(int fd, const void *bytes, size_t size, int64_t offset)
{
    struct transfer t;
    begin(&t, "pwrite", CALL_WRITE, fd, bytes, size, 0, CALLER);
    return end(&t, REAL(pwrite64)(fd, bytes, size, offset));
}
REPLACE(pwrite64);

static ssize_t wrap_pwritev(int fd, const struct iovec *pieces, int count, plain_offset offset)
{
    struct transfer t;
    begin_pieces(&t, "pwritev", CALL_WRITE, fd, pieces, (size_t)count, 0, CALLER);
    return end(&t, REAL(pwritev)(fd, pieces, count, offset));
}
REPLACE(pwritev);

static ssize_t wrap_pwritev64(int fd, const struct iovec *pieces, int count, int64_t offset)
{
    struct transfer t;
    begin_pieces(&t, "pwritev", CALL_WRITE, fd, pieces, (size_t)count, 0, CALLER);
    return end(&t, REAL(pwritev64)(fd, pieces, count, offset));
}
REPLACE(pwritev64);

static void begin_sync(struct record *record, const char *name, int fd, int flags, uintptr_t caller)
{
    record_prepare(record, name, CALL_SYNC, fd, caller);
    record->call.argument = flags;
    record_begin(record);
    fault_delay(journal->sync_delay_ms);
}

static int wrap_fsync(int fd)
{
    struct record record;
    begin_sync(&record, "fsync", fd, 0, CALLER);
    return (int)record_finish(&record, REAL(fsync)(fd));
}
REPLACE(fsync);

static int wrap_fdatasync(int fd)
{
    struct record record;
    begin_sync(&record, "fdatasync", fd, 0, CALLER);
    return (int)record_finish(&record, REAL(fdatasync)(fd));
}
REPLACE(fdatasync);

static int wrap_syncfs(int fd)
{
    struct record record;
    begin_sync(&record, "syncfs", fd, 0, CALLER);
    return (int)record_finish(&record, REAL(syncfs)(fd));
}
REPLACE(syncfs);

static int wrap_msync(void *bytes, size_t size, int flags)
{
    struct record record;
    begin_sync(&record, "msync", -1, flags, CALLER);
    return (int)record_finish(&record, REAL(msync)(bytes, size, flags));
}
REPLACE(msync);
