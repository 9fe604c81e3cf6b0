/* WebSocket frames (RFC 6455, section 5): bytes in, bytes out. No allocation, no system calls.
 *
 * MQTT ignores where frames begin and end [MQTT-6.0.0-2], so we never wait for a whole data frame.
 * Its payload is handed on in pieces as it arrives, and so a frame of any size needs no memory. */
#ifndef TRANSPORT_WEBSOCKET_FRAME_H
#define TRANSPORT_WEBSOCKET_FRAME_H

#include "base/span.h"

enum frame_opcode {
    FRAME_CONTINUATION = 0x0,
    FRAME_TEXT = 0x1,
    FRAME_BINARY = 0x2,
    FRAME_CLOSE = 0x8,
    FRAME_PING = 0x9,
    FRAME_PONG = 0xa,
};

enum close_status {
    CLOSE_NORMAL = 1000,
    CLOSE_PROTOCOL_ERROR = 1002,
    CLOSE_UNSUPPORTED_DATA = 1003,
    CLOSE_INVALID_TEXT = 1007,
};

enum {
    FRAME_LONGEST_HEADER = 10, /* of a server's frame, which has no mask */
    FRAME_LONGEST_CONTROL = 125,
    FRAME_PIECE_SIZE = 16 * 1024,
};

/* Starts from zeroed memory. */
struct frame_reader {
    uint64_t remaining; /* bytes of the current frame's payload that are still to come */
    uint8_t mask[4];    /* a client XORs its payload with these four bytes, over and over */
    uint8_t mask_offset;
    bool in_message; /* a fragment has come, and the final one has not */
};

struct frame_piece {
    size_t used;              /* how many bytes of input were read; 0 if more must arrive first */
    enum frame_opcode opcode; /* FRAME_BINARY for any data, even a continuation */
    struct span payload;      /* unmasked; a control frame's payload always comes in one piece */
    uint16_t status;          /* for our own Close frame, after a FRAME_CLOSE or a broken rule */
};

/* Reads the next piece from the front of `input`, and unmasks it into `buffer`. Returns NULL, or
 * the rule that is broken. */
const char *frame_read(struct frame_reader *reader, struct span input,
                       uint8_t buffer[FRAME_PIECE_SIZE], struct frame_piece *piece);

/* Writes the header of an unfragmented frame from a server, and returns its length. */
size_t frame_write_header(enum frame_opcode opcode, uint64_t length,
                          uint8_t header[FRAME_LONGEST_HEADER]);

#endif
