/* One HTTP connection: a request, its answer, and the close. With no second request there is no
 * pipelining to bound and no body to skip. The one handler of its pipeline, on the dashboard's
 * loop. */
#include "dashboard/routes.h"

#include "base/log_limit.h"
#include "reactor/decoder.h"
#include "reactor/memory.h"

enum {
    MOST_CONNECTIONS = 64,
    MOST_UNSENT_BYTES = 4 * 1024 * 1024,
    REQUEST_MS = 5 * 1000, /* from the accept to the end of the head */
    SCAN_MS = 10 * 1000,
    QUIET_MS = 10 * 1000,
};

struct http_connection {
    struct handler_context *context;
    struct dashboard *dashboard;
    struct timer deadline; /* for the request, and then for its scan */
    struct decoder decoder;
    size_t scanned;
    size_t unsent_bytes; /* its part of the dashboard's */
    bool is_head;
    struct scan *scan; /* while the answer waits for it */
};

/* The page may load its own files and JSON, and nothing else. Trusted Types makes innerHTML and its
 * kin throw, so a client's text cannot become markup even by a later mistake. */
static const char common_fields[] =
    "Connection: close\r\n"
    "Cache-Control: no-store\r\n"
    "X-Content-Type-Options: nosniff\r\n"
    "Cross-Origin-Resource-Policy: same-origin\r\n"
    "Content-Security-Policy: default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'\r\n";

/* Two statuses must come with a certain header field, which is written here too. */
static const char *status_phrase(enum status status)
{
    switch (status) {
    case STATUS_OK:
        return "OK";
    case STATUS_BAD_REQUEST:
        return "Bad Request";
    case STATUS_UNAUTHORIZED:
        return "Unauthorized\r\nWWW-Authenticate: Basic realm=\"ninemq\", charset=\"UTF-8\"";
    case STATUS_FORBIDDEN:
        return "Forbidden";
    case STATUS_NOT_FOUND:
        return "Not Found";
    case STATUS_METHOD_NOT_ALLOWED:
        return "Method Not Allowed\r\nAllow: GET, HEAD";
    case STATUS_REQUEST_TIMEOUT:
        return "Request Timeout";
    case STATUS_CONTENT_TOO_LARGE:
        return "Content Too Large";
    case STATUS_HEAD_TOO_LARGE:
        return "Request Header Fields Too Large";
    case STATUS_UNAVAILABLE:
        break;
    }
    return "Service Unavailable";
}

static struct event_loop *loop_of(const struct http_connection *connection)
{
    return channel_loop(connection->context->channel);
}

/* If the client does not read the answer, channel_close gives up after a while. */
static void send_answer(struct http_connection *connection, struct answer answer)
{
    struct text head = {0};
    text_printf(&head, "HTTP/1.1 %d %s\r\n%sContent-Type: %s\r\nContent-Length: %zu\r\n\r\n",
                (int)answer.status, status_phrase(answer.status), common_fields, answer.type,
                answer.body.length);
    handler_write_bytes(connection->context, head.data, head.length);
    if (!connection->is_head)
        handler_write_bytes(connection->context, answer.body.data, answer.body.length);
    text_free(&head);
    text_free(&answer.body);
    connection->unsent_bytes = channel_queued_bytes(connection->context->channel);
    connection->dashboard->unsent_bytes += connection->unsent_bytes;
    channel_close(connection->context->channel, NULL);
    event_loop_cancel(loop_of(connection), &connection->deadline);
}

static void refuse(struct http_connection *connection, struct verdict verdict)
{
    struct answer answer = {.status = verdict.status, .type = TYPE_TEXT};
    if (!verdict.is_quiet) {
        char peer[CHANNEL_ADDRESS_SIZE];
        channel_peer(connection->context->channel, peer);
        log_limited(REACTOR_LOG_WARNING, peer, " dashboard: closed: %s", verdict.rule);
    }
    text_printf(&answer.body, "%s\n", verdict.rule);
    send_answer(connection, answer);
}

/* One list can be over a megabyte. Viewers that do not read theirs would fill --max-memory, and the
 * broker would then refuse its devices. */
static void on_scanned(const struct selection *selection, void *context)
{
    struct http_connection *connection = context;
    struct answer answer = {.status = STATUS_OK, .type = TYPE_JSON};
    connection->scan = NULL;
    if (connection->dashboard->unsent_bytes > MOST_UNSENT_BYTES) {
        refuse(connection, (struct verdict){.status = STATUS_UNAVAILABLE,
                                            .rule = "viewers have left 4 MiB of answers unread"});
        return;
    }
    selection_write(selection, &answer.body);
    send_answer(connection, answer);
}

static void start_scan(struct http_connection *connection, const struct listing *listing,
                       struct span text)
{
    struct query query;
    const char *rule = query_parse(text, &query);
    if (rule == NULL && query.sort != SORT_DEFAULT && !listing->takes_sort)
        rule = "only the list of clients takes sort";
    if (rule != NULL) {
        refuse(connection, (struct verdict){.status = STATUS_BAD_REQUEST, .rule = rule});
        return;
    }
    connection->scan =
        scan_start(&connection->dashboard->scanner, listing, &query, on_scanned, connection);
    channel_pause_reading(connection->context->channel);
    event_loop_schedule(loop_of(connection), &connection->deadline, SCAN_MS);
}

static void cancel_scan(struct http_connection *connection)
{
    if (connection->scan != NULL)
        scan_cancel(connection->scan);
    connection->scan = NULL;
}

static size_t decode(struct handler_context *context, const struct byte_slice *input)
{
    struct http_connection *connection = handler_state(context);
    struct request request;
    const struct verdict verdict =
        request_read(&connection->dashboard->gate, (struct span){input->data, input->length},
                     &connection->scanned, &request);
    if (verdict.status == STATUS_OK && request.length == 0)
        return 0;

    const struct listing *listing = listing_find(request.path);
    connection->is_head = request.is_head;
    if (verdict.status != STATUS_OK)
        refuse(connection, verdict);
    else if (listing != NULL)
        start_scan(connection, listing, request.query);
    else
        send_answer(connection, routes_answer(connection->dashboard, request.path));
    return input->length;
}

static void on_deadline(struct timer *timer)
{
    struct http_connection *connection = CONTAINER_OF(timer, struct http_connection, deadline);
    if (connection->scan != NULL) {
        cancel_scan(connection);
        refuse(connection,
               (struct verdict){STATUS_UNAVAILABLE, "the loops gave no list within 10 seconds",
                                .is_quiet = true});
        return;
    }
    /* If the process was stopped for a while, the request may be waiting in the socket. */
    channel_drain_input(connection->context->channel);
    if (!channel_is_reading(connection->context->channel))
        return;
    /* Browsers open connections that they may never use. */
    refuse(connection,
           (struct verdict){STATUS_REQUEST_TIMEOUT, "an HTTP request must arrive within 5 seconds",
                            .is_quiet = connection->scanned == 0});
}

static void on_read(struct handler_context *context, struct pipeline_message *message)
{
    struct http_connection *connection = handler_state(context);
    decoder_read(&connection->decoder, context, message->bytes, decode);
}

/* The end of input is not reported during a pause, so a client may half-close after its request. */
static void on_event(struct handler_context *context, enum channel_event event)
{
    struct http_connection *connection = handler_state(context);
    if (event == CHANNEL_INPUT_ENDED && connection->scanned > 0)
        refuse(connection, (struct verdict){.status = STATUS_BAD_REQUEST,
                                            .rule = "an HTTP request must end with an empty line"});
    handler_fire_event(context, event);
}

static void on_removed(struct handler_context *context)
{
    struct http_connection *connection = handler_state(context);
    event_loop_cancel(loop_of(connection), &connection->deadline);
    cancel_scan(connection);
    decoder_release(&connection->decoder);
    connection->dashboard->unsent_bytes -= connection->unsent_bytes;
}

/* The channel is aborted, and not closed politely. A polite close keeps the descriptor for a while,
 * and a flood of viewers could then use up the descriptors that devices need. */
static void turn_away(struct http_connection *connection)
{
    struct dashboard *dashboard = connection->dashboard;
    const uint64_t now_ms = event_loop_now_ms(loop_of(connection));
    const bool was_logged = now_ms < dashboard->quiet_until_ms;
    if (!was_logged)
        dashboard->quiet_until_ms = now_ms + QUIET_MS;
    refuse(connection,
           (struct verdict){STATUS_UNAVAILABLE, "the dashboard takes 64 connections at a time",
                            was_logged});
    channel_abort(connection->context->channel);
}

void dashboard_initialize_channel(struct channel *channel, void *dashboard)
{
    static const struct handler handler = {
        .name = "dashboard",
        .state_size = sizeof(struct http_connection),
        .read = on_read,
        .event = on_event,
        .removed = on_removed,
    };
    struct handler_context *context = pipeline_add_last(channel, &handler);
    struct http_connection *connection = handler_state(context);
    *connection = (struct http_connection){
        .context = context, .dashboard = dashboard, .deadline.run = on_deadline};
    event_loop_schedule(loop_of(connection), &connection->deadline, REQUEST_MS);
    if (event_loop_stats(loop_of(connection)).channels > MOST_CONNECTIONS)
        turn_away(connection);
}
