#include "collect/trace/spool.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/cleanup.h"
#include "base/clock.h"

enum {
    RESERVE = 2 << 20, // for the rest of the profile
};

static void link_beside_output(const struct job_folder *folder, const struct job *job)
{
    if (!job->output && !job->parts)
        return;
    CLEANUP_FREE char *copy = text_copy(job->output ?: job->parts);
    const char *place = job->output ? dirname(copy) : dirname(dirname(copy));
    CLEANUP_FREE char *path = text_format("%s/" JOB_TRACE_PREFIX "XXXXXX", place);
    CLEANUP_CLOSE int fd = *place == '/' ? mkostemp(path, O_CLOEXEC) : -1;
    if (fd >= 0 && (fchmod(fd, 0600) != 0 || symlinkat(path, folder->fd, JOB_TRACE_NAME) != 0))
        unlink(path);
}

void spool_announce(const struct job_folder *folder, const struct job *job)
{
    int fd = job->trace.limit
                 ? openat(folder->fd, TRACE_SETUP_NAME, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)
                 : -1;
    if (fd < 0)
        return;
    fchmod(fd, 0600); // whatever the umask
    CLEANUP_FCLOSE FILE *file = memory_checked(fdopen(fd, "w"));
    struct trace_setup setup = {.limit = job->trace.limit,
                                .starts_paused = job->trace.starts_paused};
    setup.first = setup.later = tick_anchor_take();
    (void)fwrite(&setup, sizeof setup, 1, file);
    array_for_each (pattern, &job->trace.patterns)
        (void)fprintf(file, "%s%c", *pattern, 0);
    (void)fputc(0, file);
    link_beside_output(folder, job);
}

bool spool_next(struct spool *spool, uint64_t *offset, bool with_bytes)
{
    struct spool_entry *entry = spool->entry;
    uint64_t start = *offset + sizeof *entry;
    if (start > spool->size ||
        pread(spool->fd, entry, sizeof *entry, (off_t)*offset) != sizeof *entry ||
        entry->size > TRACE_CHUNK_SIZE || start + entry->size > spool->size ||
        (with_bytes && pread(spool->fd, entry + 1, entry->size, (off_t)start) != entry->size))
        return false;
    *offset = start + entry->size;
    return true;
}

// To the whole entries that lie within `size`.
static void cut(struct spool *spool, uint64_t size)
{
    uint64_t end = 0;
    spool->size = size;
    while (spool_next(spool, &end, false))
        continue;
    spool->size = end;
    spool->is_full |= ftruncate(spool->fd, (off_t)end) != 0;
}

struct spool *spool_open(const struct job_folder *folder, bool is_recovery)
{
    struct stat status;
    CLEANUP_CLOSE int fd = openat(folder->fd, TRACE_SETUP_NAME, O_RDWR | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_size <= (off_t)sizeof(struct trace_setup))
        return NULL;
    void *setup = mmap(NULL, sizeof(struct trace_setup), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (setup == MAP_FAILED)
        return NULL;
    struct spool *spool = memory_zeroed(1, sizeof *spool);
    *spool = (struct spool){
        .fd = openat(folder->fd, JOB_TRACE_NAME, O_RDWR | O_CREAT | O_CLOEXEC, 0600),
        .is_recovered = is_recovery,
        .setup = setup,
        .entry = memory_zeroed(1, sizeof *spool->entry + TRACE_CHUNK_SIZE),
    };
    if (fstat(spool->fd, &status) == 0)
        cut(spool, (uint64_t)status.st_size);
    return spool;
}

void spool_close(struct spool *spool)
{
    if (!spool)
        return;
    cleanup_close(&spool->fd);
    munmap(spool->setup, sizeof *spool->setup);
    free(spool->entry);
    free(spool);
}

// The size at which the disk holds both the spool and the profile, which takes a little more.
static uint64_t largest_size(const struct spool *spool)
{
    struct statvfs disk;
    if (fstatvfs(spool->fd, &disk) != 0 || !disk.f_blocks)
        return UINT64_MAX;
    return excess_ns(disk.f_bavail * disk.f_frsize + spool->size, RESERVE) / 21 * 10;
}

static void note_full(struct spool *spool)
{
    spool->is_full = true;
    __atomic_store_n(&spool->setup->stop, TRACE_DISK_FULL, __ATOMIC_RELAXED);
}

void spool_make_room(struct spool *spool)
{
    uint64_t largest = largest_size(spool);
    if (spool->size > largest) {
        cut(spool, largest);
        note_full(spool);
    }
}

static void append(struct spool *spool)
{
    size_t size = sizeof *spool->entry + spool->entry->size;
    if (!spool->is_full && spool->size + size <= largest_size(spool) &&
        pwrite(spool->fd, spool->entry, size, (off_t)spool->size) == (ssize_t)size)
        spool->size += size;
    else
        note_full(spool);
}

static struct error *drain_chunk(struct spool *spool, const struct ledger_reader *reader,
                                 uint64_t offset)
{
    uint64_t used;
    TRY(ledger_reader_read(reader, &used, sizeof used, offset));
    if (used > TRACE_CHUNK_SIZE)
        return error_create("a chunk of the trace is damaged");
    TRY(ledger_reader_read(reader, spool->entry + 1, used, offset + sizeof used));
    spool->entry->size = (uint32_t)used;
    append(spool);
    return NULL;
}

static struct error *drain_stream(struct spool *spool, const struct ledger_reader *reader,
                                  uint64_t offset, bool last)
{
    // The count first: the offsets that it covers were stored before it.
    struct ledger_trace record;
    TRY(ledger_reader_read(reader, &record, offsetof(struct ledger_trace, offsets), offset));
    uint64_t begun = record.begun;
    if (record.drained + !last >= begun)
        return NULL;
    TRY(ledger_reader_read(reader, &record, sizeof record, offset));
    spool->entry->tid = ledger_reader_outer_id(reader, record.tid);
    spool->entry->in_nanoseconds = record.in_nanoseconds;
    if (begun - record.drained > TRACE_MOST_CHUNKS)
        return error_create("a queue of the trace is damaged");
    for (uint64_t chunk = record.drained; chunk + !last < begun;) {
        spool->entry->chunk = chunk;
        TRY(drain_chunk(spool, reader, record.offsets[chunk % TRACE_MOST_CHUNKS]));
        if (++chunk < begun &&
            pwrite(reader->fd, &chunk, sizeof chunk,
                   (off_t)(offset + offsetof(struct ledger_trace, drained))) != sizeof chunk)
            break;
    }
    return NULL;
}

void spool_drain(struct spool *spool, const char *name, const struct ledger_reader *reader,
                 bool last)
{
    if (!spool->is_recovered && reader->traces.count)
        spool->setup->later = tick_anchor_take();
    for (size_t i = 0; i < reader->traces.count; i++) {
        *spool->entry =
            (struct spool_entry){.ledger = map_key_of_text(name), .stream = (uint32_t)i};
        // A stream ends at its first gap, and the rest of a damaged ledger tells of the damage.
        error_destroy(drain_stream(spool, reader, reader->traces.items[i], last));
    }
}
