#include "ledger/reader/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "ledger/activity.h"
#include "ledger/flushed_totals.h"
#include "ledger/reader/mappings.h"
#include "ledger/reader/records.h"

enum {
    // Small enough to be used again by malloc, since fresh pages cost more than further reads.
    CHUNK_SIZE = 32 << 10
};

struct error *ledger_reader_read(const struct ledger_reader *reader, void *bytes, size_t size,
                                 uint64_t offset)
{
    ssize_t got = pread(reader->fd, bytes, size, (off_t)offset);
    if (got < 0)
        return error_from_errno(errno, "cannot read the ledger");
    return (size_t)got == size ? NULL : error_create("the ledger is truncated");
}

static void apply_outside(struct ledger_reader *reader)
{
    struct ledger_identity *identity = &reader->header.identity;
    identity->pid = reader->outside.pid ?: identity->pid;
    if (reader->outside.translate)
        identity->parent_pid = reader->outside.parent_pid;
}

void ledger_reader_set_outside(struct ledger_reader *reader, struct reader_outside outside)
{
    reader->outside = outside;
    apply_outside(reader);
}

int32_t ledger_reader_outer_id(const struct ledger_reader *reader, int32_t id)
{
    const struct reader_outside *outside = &reader->outside;
    if (!outside->translate || !id)
        return id;
    return id == reader->inner_pid ? outside->pid
                                   : outside->translate(outside->context, outside->pid, id);
}

static struct error *read_header(struct ledger_reader *reader)
{
    struct ledger_header header;
    TRY(ledger_reader_read(reader, &header, sizeof header, 0));
    if (header.magic != LEDGER_MAGIC)
        return error_create("it is not a ledger");
    if (header.version != LEDGER_VERSION)
        return error_create("the ledger is from another version of fathom");
    if (header.mode > LEDGER_MODE_TRANSLATED || header.end > LEDGER_END_START_FAILED ||
        header.shelves[LEDGER_SHELF_MONITOR].extent_count > LEDGER_MAX_EXTENTS ||
        header.shelves[LEDGER_SHELF_CODE].extent_count > LEDGER_MAX_EXTENTS ||
        header.shelves[LEDGER_SHELF_LIBRARY].extent_count > LEDGER_MAX_EXTENTS ||
        header.identity.pid <= 0)
        return error_create("the ledger's header is damaged");
    // The image's container is looked up by this time, so the process must not change it.
    if (reader->outside.container)
        header.image_start_ns = reader->header.image_start_ns;
    reader->header = header;
    reader->inner_pid = header.identity.pid;
    apply_outside(reader);
    return NULL;
}

static struct error *check_file(struct ledger_reader *reader)
{
    struct stat status;
    if (reader->fd < 0 || fstat(reader->fd, &status) != 0)
        return error_from_errno(errno, "cannot open the ledger");
    if (!S_ISREG(status.st_mode))
        return error_create("it is not a ledger");
    reader->file_size = (uint64_t)status.st_size;
    return read_header(reader);
}

struct error *ledger_reader_init(struct ledger_reader *reader, int folder_fd, const char *name)
{
    return ledger_reader_adopt(
        reader, openat(folder_fd, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

struct error *ledger_reader_adopt(struct ledger_reader *reader, int fd)
{
    *reader = (struct ledger_reader){.fd = fd};
    struct error *error = check_file(reader);
    if (error)
        ledger_reader_deinit(reader);
    return error;
}

static void forget_pieces(reader_piece_list *pieces)
{
    array_for_each (piece, pieces)
        free(*piece);
    array_deinit(pieces);
}

void ledger_reader_deinit(struct ledger_reader *reader)
{
    cleanup_close(&reader->fd);
    reader->fd = -1;
    free(TAKE(reader->program));
    array_for_each (module, &reader->modules)
        free(module->path);
    array_for_each (note, &reader->notes)
        free(note->program);
    array_deinit(&reader->modules);
    array_deinit(&reader->mappings);
    array_deinit(&reader->mapping_records);
    array_deinit(&reader->notes);
    array_deinit(&reader->slots);
    array_deinit(&reader->activity);
    array_deinit(&reader->activity_records);
    array_deinit(&reader->threads);
    array_deinit(&reader->site_records);
    array_deinit(&reader->simulated);
    array_deinit(&reader->data_records);
    array_deinit(&reader->traces);
    array_deinit(&reader->classes);
    array_deinit(&reader->superblocks);
    array_deinit(&reader->instructions);
    array_deinit(&reader->beginnings);
    array_deinit(&reader->counters);
    forget_pieces(&reader->pieces);
    forget_pieces(&reader->kept_pieces);
    array_deinit(&reader->jit_objects);
    array_deinit(&reader->region_threads);
    array_deinit(&reader->regions);
    array_deinit(&reader->region_calls);
    array_deinit(&reader->misuses);
}

// Takes the whole records among `size` bytes. `*wanted` is then the size of the one that was cut.
static struct error *take_records(struct ledger_reader *reader, const struct ledger_extent *extent,
                                  uint64_t *consumed, const char *bytes, size_t size,
                                  size_t *wanted)
{
    for (size_t at = 0; at < size;) {
        const struct ledger_record *record = (const struct ledger_record *)(bytes + at);
        size_t record_size = record->size;
        uint64_t offset = extent->offset + *consumed;
        bool framed = record_size && record_size % LEDGER_RECORD_ALIGNMENT == 0 &&
                      record_size <= extent->used - *consumed;
        if (framed && record_size > size - at) {
            *wanted = record_size;
            break;
        }
        if (!framed || !ledger_records_take(reader, record, offset))
            return error_create("the ledger's record at byte %ju is damaged", (uintmax_t)offset);
        at += record_size;
        *consumed += record_size;
    }
    return NULL;
}

static struct error *read_extent(struct ledger_reader *reader, const struct ledger_extent *extent,
                                 uint64_t *consumed)
{
    if (!ledger_records_area_fits(reader, extent->offset, extent->used) ||
        extent->used % LEDGER_RECORD_ALIGNMENT)
        return error_create("the ledger is truncated, or its header is damaged");
    for (size_t wanted = 0; *consumed < extent->used;) {
        size_t size = MIN_OF(MAX_OF(wanted, (size_t)CHUNK_SIZE), extent->used - *consumed);
        CLEANUP_FREE char *bytes = memory_resize(NULL, size, 1);
        TRY(ledger_reader_read(reader, bytes, size, extent->offset + *consumed));
        TRY(take_records(reader, extent, consumed, bytes, size, &wanted));
    }
    return NULL;
}

static struct error *read_shelf(struct ledger_reader *reader, enum ledger_shelf_name name)
{
    const struct ledger_shelf *shelf = &reader->header.shelves[name];
    for (uint32_t i = 0; i < shelf->extent_count; i++)
        TRY(read_extent(reader, &shelf->extents[i], &reader->consumed[name][i]));
    return NULL;
}

uint64_t ledger_reader_flush_step(const struct ledger_reader *reader)
{
    uint64_t step = reader->header.flush_step;
    error_destroy(
        ledger_reader_read(reader, &step, sizeof step, offsetof(struct ledger_header, flush_step)));
    return step;
}

static void forget_code(struct ledger_reader *reader)
{
    reader->superblocks.count = reader->instructions.count = reader->counters.count = 0;
    reader->beginnings.count = 0;
    forget_pieces(&reader->pieces);
    memset(reader->consumed[LEDGER_SHELF_CODE], 0, sizeof reader->consumed[0]);
}

static struct error *read_code_shelf(struct ledger_reader *reader)
{
    if (reader->flush_step != reader->header.flush_step)
        forget_code(reader);
    reader->flush_step = reader->header.flush_step;
    if (flush_step_is_emptying(reader->flush_step))
        return NULL;
    struct error *error = read_shelf(reader, LEDGER_SHELF_CODE);
    if (!error || ledger_reader_flush_step(reader) == reader->flush_step)
        return error;
    // It was written over while it was read.
    error_destroy(error);
    return NULL;
}

static struct error *update_thread(const struct ledger_reader *reader, struct reader_thread *thread)
{
    struct ledger_thread record;
    TRY(ledger_reader_read(reader, &record, sizeof record, thread->offset));
    int32_t inner_tid = record.tid;
    if (!ledger_records_check_thread(reader, &record))
        return error_create("the ledger's record of thread %d is damaged", thread->record.tid);
    thread->record = record;
    thread->inner_tid = inner_tid;
    return NULL;
}

static struct error *drop_void_notes(struct ledger_reader *reader)
{
    for (size_t i = reader->notes.count; i-- > 0;) {
        struct reader_note *note = &reader->notes.items[i];
        struct ledger_record record;
        TRY(ledger_reader_read(reader, &record, sizeof record, note->offset));
        if (record.type != LEDGER_RECORD_VOID)
            continue;
        free(note->program);
        memmove(note, note + 1, (--reader->notes.count - i) * sizeof *note);
    }
    return NULL;
}

static struct error *read_activity(struct ledger_reader *reader)
{
    struct ledger_activity record;
    reader->refreshes++;
    for (uint32_t slot = 0; slot < reader->activity.count; slot++) {
        struct reader_activity *known = &reader->activity.items[slot];
        size_t number = slot / ACTIVITY_WORDS;
        bool has_word = number < reader->activity_records.count;
        if (has_word && slot % ACTIVITY_WORDS == 0)
            TRY(ledger_reader_read(reader, &record, sizeof record,
                                   reader->activity_records.items[number]));
        uint32_t word = has_word ? record.words[activity_index(slot)] : ACTIVITY_RUNNING;
        if (word != known->word || (word & ACTIVITY_RUNNING))
            *known = (struct reader_activity){word, reader->refreshes};
    }
    return NULL;
}

struct error *ledger_reader_refresh(struct ledger_reader *reader)
{
    reader->refreshed_ns = clock_monotonic_ns();
    TRY(read_activity(reader));
    TRY(read_header(reader));
    TRY(drop_void_notes(reader));
    array_for_each (thread, &reader->threads) {
        const struct ledger_thread *record = &thread->record;
        if ((!record->end_ns || record->sharers || record->is_vacant) &&
            ledger_reader_slot_changed(reader, record->slot, reader->refreshes - 1))
            TRY(update_thread(reader, thread));
    }
    TRY(read_shelf(reader, LEDGER_SHELF_MONITOR));
    TRY(ledger_reader_refresh_mappings(reader));
    TRY(read_code_shelf(reader));
    return read_shelf(reader, LEDGER_SHELF_LIBRARY);
}

bool ledger_reader_is_live(const struct ledger_reader *reader)
{
    return flock(reader->fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

const char *ledger_note_cause(enum ledger_note_kind kind)
{
    static const char *const causes[] = {
#define X(constant, cause) cause,
        LEDGER_NOTES(X)
#undef X
    };
    return causes[kind];
}
