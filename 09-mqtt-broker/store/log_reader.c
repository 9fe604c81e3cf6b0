/* Up to a file's synced length every byte must be right, and anything else is damage. Past that
 * length, the first bad record is a torn tail and ends the log. Good records may follow it, since
 * unsynced blocks reach the disk in any order, but none of them was promised to be safe. */
#include "store/log_reader.h"

#include "reactor/log.h"
#include "reactor/memory.h"

#include <errno.h>
#include <inttypes.h>

void log_reader_init(struct log_reader *reader, const struct folder *folder)
{
    *reader = (struct log_reader){.folder = folder, .next_log = 1};
}

static const char *advice(const struct log_reader *reader)
{
    return reader->salvage ? "salvaging the rest"
                           : "restore it from a backup, or start once with --salvage to keep "
                             "what can still be read";
}

/* Returns 0 if the reading may go on. */
static int count_damage(struct log_reader *reader)
{
    reader->damage_count++;
    return reader->salvage ? 0 : -EBADMSG;
}

static int report_damage(struct log_reader *reader, struct file_id id, size_t offset,
                         const char *rule)
{
    reactor_log("store: %s/%s is damaged at offset %zu: %s; %s", reader->folder->path,
                folder_name(id).text, offset, rule, advice(reader));
    return count_damage(reader);
}

int log_reader_report_missing_log(struct log_reader *reader)
{
    reactor_log("store: %s/%s is missing, and no snapshot stands for it; %s", reader->folder->path,
                folder_name((struct file_id){reader->next_log, FILE_LOG}).text, advice(reader));
    return count_damage(reader);
}

static int read_header(struct log_reader *reader, struct file_id id, struct span bytes)
{
    const char *rule = log_header_decode(bytes, id.number, &reader->header);
    if (reader->header.version > LOG_FORMAT_VERSION) {
        reactor_log("store: %s/%s has format version %" PRIu32 ", newer than this broker's %d; "
                    "use a newer broker, or give another --data-dir",
                    reader->folder->path, folder_name(id).text, reader->header.version,
                    LOG_FORMAT_VERSION);
        return -EPROTONOSUPPORT;
    }
    if (rule == NULL)
        return 0;
    reader->header.synced = bytes.length;
    return report_damage(reader, id, 0, rule);
}

static const char *apply(struct log_reader *reader, struct span bytes)
{
    struct record record;
    const char *rule = record_decode(&reader->decoder, bytes, &record);
    if (rule == NULL)
        rule = replay_state_apply(&reader->state, &record, bytes.data);
    if (rule == NULL && reader->live_size != NULL && !live_size_pass_over(reader->live_size, bytes))
        live_size_count(reader->live_size, &record, bytes.length);
    return rule;
}

/* The offset of the next sound head after this one, or the file's length. */
static size_t find_next_head(struct span bytes, uint64_t file_number, size_t offset)
{
    size_t size = 0;
    while (size == 0 && ++offset < bytes.length)
        (void)record_verify(bytes, file_number, offset, &size);
    return offset;
}

static bool is_all_zeros(struct span bytes)
{
    for (size_t i = 0; i < bytes.length; i++) {
        if (bytes.data[i] != 0)
            return false;
    }
    return true;
}

static int read_records(struct log_reader *reader, struct file_id id, struct span bytes,
                        uint64_t synced)
{
    size_t offset = LOG_HEADER_BYTES;
    while (offset < bytes.length) {
        size_t size;
        const char *rule = record_verify(bytes, id.number, offset, &size);
        if (rule != NULL && offset >= synced)
            break;
        if (rule == NULL)
            rule = apply(reader, (struct span){bytes.data + offset, size});
        if (rule != NULL && report_damage(reader, id, offset, rule) < 0)
            return -EBADMSG;
        offset = size > 0 ? offset + size : find_next_head(bytes, id.number, offset);
    }
    reader->sound = (struct span){bytes.data, offset < bytes.length ? offset : bytes.length};
    /* Zeros alone are no torn tail: they were written ahead, and no record has reached them. */
    const struct span tail = span_after(bytes, reader->sound.length);
    reader->torn_bytes = is_all_zeros(tail) ? 0 : tail.length;
    return 0;
}

int log_reader_scan(struct log_reader *reader, struct file_id id, struct span bytes, bool is_open)
{
    int result = read_header(reader, id, bytes);
    if (result < 0)
        return result;

    /* A log is synced to its end before the next one is made. So only an open log can have a torn
     * tail, even if a crash has kept an older log's header from saying so. */
    replay_state_begin_file(&reader->state);
    result = read_records(reader, id, bytes, is_open ? reader->header.synced : bytes.length);
    if (result == 0 && bytes.length < reader->header.synced)
        result = report_damage(reader, id, bytes.length, "the file is shorter than was synced");
    reader->total_bytes += reader->sound.length;
    reader->next_log = id.number + 1;
    return result;
}

static int read_file(struct log_reader *reader, struct file_id id, bool is_open)
{
    if (id.kind == FILE_LOG && id.number != reader->next_log &&
        log_reader_report_missing_log(reader) < 0)
        return -EBADMSG;
    struct span bytes;
    const int result = folder_map(reader->folder, id, &bytes);
    if (result < 0)
        return result;
    if (bytes.length > 0)
        reader->mappings[reader->mapping_count++] = bytes;
    return log_reader_scan(reader, id, bytes, is_open && id.kind == FILE_LOG);
}

int log_reader_read(struct log_reader *reader, const struct file_id *files, size_t count,
                    bool ends_open)
{
    int result = 0;
    reader->mappings = reactor_alloc((count + 1) * sizeof *reader->mappings);
    for (size_t i = 0; i < count && result == 0; i++)
        result = read_file(reader, files[i], ends_open && i == count - 1);
    return result;
}

struct store_image *log_reader_finish(struct log_reader *reader)
{
    record_decoder_free(&reader->decoder);
    return replay_state_to_image(&reader->state, reader->mappings, reader->mapping_count);
}
