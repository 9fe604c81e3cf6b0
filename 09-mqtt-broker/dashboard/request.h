/* Reads a request, and decides whether its sender may have an answer. No system calls. */
#ifndef DASHBOARD_REQUEST_H
#define DASHBOARD_REQUEST_H

#include "base/sha512.h"
#include "include/settings.h"

enum status {
    STATUS_OK = 200,
    STATUS_BAD_REQUEST = 400,
    STATUS_UNAUTHORIZED = 401,
    STATUS_FORBIDDEN = 403,
    STATUS_NOT_FOUND = 404,
    STATUS_METHOD_NOT_ALLOWED = 405,
    STATUS_REQUEST_TIMEOUT = 408,
    STATUS_CONTENT_TOO_LARGE = 413,
    STATUS_HEAD_TOO_LARGE = 431,
    STATUS_UNAVAILABLE = 503,
};

struct verdict {
    enum status status;
    const char *rule; /* a constant; NULL with STATUS_OK */
    bool is_quiet;    /* not logged: it is nobody's mistake, or has just been */
};

struct gate {
    const struct settings *settings;
    uint8_t password_digest[SHA512_SIZE];
};

/* The spans point into the input. */
struct request {
    size_t length; /* 0 while more must come */
    bool is_head;
    struct span path;
    struct span query;
};

void gate_init(struct gate *gate, const struct settings *settings);

/* Judges what has arrived so far. *scanned starts at 0 and is kept between calls. */
struct verdict request_read(const struct gate *gate, struct span input, size_t *scanned,
                            struct request *request);

#endif
