// The file is created at its full length, as a hole, and is closed at once. One page stays mapped
// at the first unused offset: the cursor. `mremap` can make a second, longer mapping from a shared
// one, so each new area is mapped from the cursor, with no descriptor, and its last page is the
// next cursor.
//
// Records are appended to extents, each twice as large as the one before. Their pages are committed
// first, so that a full file system gives an error and not SIGBUS. The reader sees a record only
// when ledger_publish has stored the extent's new length in the header.
#include "ledger/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "base/raw_text.h"
#include "ledger/channel.h"
#include "ledger/generated_code.h"

enum {
    FIRST_EXTENT_SIZE = 128 << 10,
    COMMIT_STEP = 16 << 10,
    READ_WRITE = PROT_READ | PROT_WRITE,
};

// The file gets its whole length at once, as a hole. Growing it later would need a descriptor or
// its path, and the program may have used up the one and lost the right to the other.
static uint64_t allowed_file_size(void)
{
    struct rlimit limit = {0};
    raw_syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    return MIN_OF(limit.rlim_cur, UINT64_C(1) << 40);
}

static uint64_t library_offset(const struct ledger *ledger, uint64_t whole_size)
{
    return ALIGN_DOWN(whole_size - whole_size / 8, ledger->page_size);
}

static bool name_file(struct raw_text path, const char *folder,
                      const struct ledger_identity *identity, const char *suffix)
{
    raw_text_add(&path, folder);
    raw_text_add(&path, "/");
    raw_text_add_number(&path, (uint64_t)identity->pid);
    raw_text_add(&path, "-");
    raw_text_add_number(&path, identity->start_ns);
    raw_text_add(&path, "-");
    raw_text_add_number(&path, identity->generation);
    raw_text_add(&path, suffix);
    return !path.truncated;
}

static long write_whole(long fd, const void *bytes, uint64_t size, uint64_t offset)
{
    long written = raw_syscall(SYS_pwrite64, fd, bytes, size, offset);
    return written < 0 || (uint64_t)written == size ? written : -ENOSPC;
}

static long map_file(long fd, void *address, uint64_t size, uint64_t offset)
{
    long result = raw_syscall(SYS_mmap, address, size, READ_WRITE,
                              MAP_SHARED | (address ? MAP_FIXED : 0), fd, offset);
    // The program may have asked for all new mappings to be locked. Later ones copy the cursor's.
    if (!address && !raw_failed(result))
        raw_syscall(SYS_munlock, result, size);
    return result;
}

static void void_uninherited_records(const struct mapped_extent *extent)
{
    for (uint64_t at = 0; at < extent->used;) {
        struct ledger_record *record = (struct ledger_record *)(extent->address + at);
        if (record->type >= LEDGER_RECORD_FIRST_UNINHERITED)
            record->type = LEDGER_RECORD_VOID;
        at += record->size;
    }
}

// Copies the extents that a shelf already has into the file, and maps it in their place.
static long move_extents(struct ledger *ledger, struct mapped_shelf *mapped, long fd,
                         struct ledger_header *header)
{
    struct ledger_shelf *shelf = &header->shelves[mapped->name];
    for (uint32_t i = 0; i < mapped->extent_count; i++) {
        struct mapped_extent *extent = &mapped->extents[i];
        extent->offset = ledger->cursor_offset;
        extent->committed = ALIGN_UP(extent->used, ledger->page_size);
        ledger->cursor_offset += extent->size;
        if (ledger->cursor_offset + ledger->page_size > ledger->file_size)
            return -EFBIG;
        long result = write_whole(fd, extent->address, extent->used, extent->offset);
        if (result >= 0)
            result = map_file(fd, extent->address, extent->size, extent->offset);
        if (raw_failed(result))
            return result;
        if (mapped->name != LEDGER_SHELF_CODE)
            void_uninherited_records(extent);
        header->own_written_bytes += extent->used;
        shelf->extents[shelf->extent_count++] =
            (struct ledger_extent){.offset = extent->offset, .used = extent->used};
    }
    return 0;
}

static long map_header_and_cursor(struct ledger *ledger, long fd)
{
    long result = map_file(fd, ledger->header, ledger->page_size, 0);
    if (raw_failed(result))
        return result;
    ledger->header = (struct ledger_header *)result;
    result = map_file(fd, ledger->cursor, ledger->page_size, ledger->cursor_offset);
    if (raw_failed(result))
        return result;
    ledger->cursor = (char *)result;
    return 0;
}

static void empty_shelf(struct mapped_shelf *shelf, struct ledger_header *header)
{
    for (uint32_t i = 0; i < shelf->extent_count; i++) {
        struct mapped_extent *extent = &shelf->extents[i];
        memset(extent->address, 0, extent->used);
        header->shelves[shelf->name].extents[i].used = extent->used = 0;
    }
    shelf->current = 0;
}

// A forked child copies from memory that its parent goes on writing. The header is still the
// parent's here, and a flush moves its step before it changes anything.
static void check_copied_code(struct ledger *ledger, struct ledger_header *own_header)
{
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    ledger->lost_code =
        __atomic_load_n(&ledger->header->flush_step, __ATOMIC_RELAXED) != ledger->flush_step;
    ledger->flush_step = 0;
    if (ledger->lost_code)
        empty_shelf(&ledger->code, own_header);
}

static long fill_file(struct ledger *ledger, long fd, struct ledger_header *header)
{
    uint64_t whole_size = allowed_file_size();
    ledger->file_size = library_offset(ledger, whole_size);
    if (ledger->file_size < 2 * ledger->page_size)
        return -EFBIG;
    ledger->cursor_offset = ledger->page_size;
    long result = raw_syscall(SYS_flock, fd, LOCK_EX);
    if (result >= 0)
        result = raw_syscall(SYS_ftruncate, fd, whole_size);
    if (result >= 0)
        result = move_extents(ledger, &ledger->own, fd, header);
    if (result >= 0)
        result = move_extents(ledger, &ledger->code, fd, header);
    if (result >= 0 && ledger->header)
        check_copied_code(ledger, header);
    if (result >= 0)
        result = write_whole(fd, header, sizeof *header, 0);
    return result < 0 ? result : map_header_and_cursor(ledger, fd);
}

static long fill_draft(struct ledger *ledger, long fd, const struct ledger_identity *identity,
                       enum ledger_mode mode)
{
    struct ledger_header header = {
        .magic = LEDGER_MAGIC,
        .version = LEDGER_VERSION,
        .mode = mode,
        .identity = *identity,
        .own_written_bytes = sizeof header,
        .stale_map = perf_map_look(identity->pid),
        .image_start_ns = raw_clock_ns(CLOCK_MONOTONIC),
    };
    if (ledger->header)
        header.python = ledger->header->python;
    return fill_file(ledger, fd, &header);
}

static int open_file(struct ledger *ledger, const char *folder,
                     const struct ledger_identity *identity, enum ledger_mode mode)
{
    long fd = channel_ask_for_ledger(CHANNEL_DRAFT_LEDGER, identity);
    if (fd >= 0) {
        long result = fill_draft(ledger, fd, identity, mode);
        raw_syscall(SYS_close, fd);
        channel_ask_for_ledger(result ? CHANNEL_DISCARD_LEDGER : CHANNEL_PUBLISH_LEDGER, identity);
        return (int)result;
    }
    char draft[PATH_MAX], path[PATH_MAX];
    if (!name_file(RAW_TEXT(draft), folder, identity, ".draft") ||
        !name_file(RAW_TEXT(path), folder, identity, LEDGER_SUFFIX))
        return -ENAMETOOLONG;
    fd = raw_syscall(SYS_openat, AT_FDCWD, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return (int)fd;
    // The program's umask may leave the owner no access.
    raw_syscall(SYS_fchmod, fd, 0600);
    long result = fill_draft(ledger, fd, identity, mode);
    if (result == 0)
        result = raw_syscall(SYS_renameat, AT_FDCWD, draft, AT_FDCWD, path);
    if (result < 0)
        raw_syscall(SYS_unlinkat, AT_FDCWD, draft, 0);
    raw_syscall(SYS_close, fd);
    return (int)result;
}

int ledger_create(struct ledger *ledger, const char *folder, const struct ledger_identity *identity,
                  enum ledger_mode mode, uint64_t page_size)
{
    *ledger = (struct ledger){
        .page_size = page_size, .own.name = LEDGER_SHELF_MONITOR, .code.name = LEDGER_SHELF_CODE};
    return open_file(ledger, folder, identity, mode);
}

int ledger_join(struct ledger *ledger, const char *folder, const struct ledger_identity *identity,
                uint64_t page_size)
{
    char path[PATH_MAX];
    *ledger = (struct ledger){.page_size = page_size, .own.name = LEDGER_SHELF_LIBRARY};
    if (!name_file(RAW_TEXT(path), folder, identity, LEDGER_SUFFIX))
        return -ENAMETOOLONG;
    long fd = channel_ask_for_ledger(CHANNEL_OPEN_LEDGER, identity);
    if (fd < 0)
        fd = raw_syscall(SYS_openat, AT_FDCWD, path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return (int)fd;
    long result = raw_syscall(SYS_lseek, fd, 0, SEEK_END);
    if (result >= 0) {
        ledger->file_size = (uint64_t)result;
        ledger->cursor_offset = library_offset(ledger, ledger->file_size);
        result = map_header_and_cursor(ledger, fd);
    }
    raw_syscall(SYS_close, fd);
    if (result < 0)
        return (int)result;
    // All later mappings are copies of the cursor's, and so take this over.
    raw_syscall(SYS_madvise, ledger->cursor, page_size, MADV_DONTFORK);
    raw_syscall(SYS_madvise, ledger->header, page_size, MADV_DONTFORK);
    return 0;
}

static void note_loss(struct ledger *ledger, long negative_errno)
{
    if (!ledger->header->lost_data)
        ledger->header->lost_data = (uint32_t)-negative_errno;
}

int ledger_fork(struct ledger *ledger, const char *folder, const struct ledger_identity *identity)
{
    ledger->earlier_usage = (struct rusage){0};
    int result = open_file(ledger, folder, identity, ledger->header->mode);
    if (result == 0)
        return 0;
    // The header is usually still the parent's, which so tells of the child that is missing.
    note_loss(ledger, result);
    ledger_unmap(ledger);
    return result;
}

static void unmap_shelf(const struct mapped_shelf *shelf)
{
    for (uint32_t i = 0; i < shelf->extent_count; i++)
        raw_syscall(SYS_munmap, shelf->extents[i].address, shelf->extents[i].size);
}

void ledger_unmap_records(struct ledger *ledger)
{
    unmap_shelf(&ledger->own);
    unmap_shelf(&ledger->code);
    raw_syscall(SYS_munmap, ledger->cursor, ledger->page_size);
}

void ledger_unmap(struct ledger *ledger)
{
    ledger_unmap_records(ledger);
    raw_syscall(SYS_munmap, ledger->header, ledger->page_size);
}

// An old size of zero asks for a second mapping of the same file, from the cursor on.
static long map_from_cursor(const struct ledger *ledger, uint64_t size)
{
    if (ledger->cursor_offset + size > ledger->file_size)
        return -EFBIG;
    long room = ledger->reserve ? ledger->reserve(size) : 0;
    if (raw_failed(room))
        return room;
    long area = raw_syscall(SYS_mremap, ledger->cursor, 0, size,
                            MREMAP_MAYMOVE | (room ? MREMAP_FIXED : 0), room);
    if (room && raw_failed(area))
        raw_syscall(SYS_munmap, room, size);
    return area;
}

void *ledger_map_area(struct ledger *ledger, void *address, uint64_t size, uint64_t *offset)
{
    uint64_t page = ledger->page_size;
    long area = map_from_cursor(ledger, size + page);
    if (raw_failed(area)) {
        note_loss(ledger, area);
        return NULL;
    }
    raw_syscall(SYS_munmap, ledger->cursor, page);
    *offset = ledger->cursor_offset;
    ledger->cursor = (char *)area + size;
    ledger->cursor_offset += size;
    // A core dump would read, and so allocate, every hole.
    raw_syscall(SYS_madvise, area, size, MADV_DONTDUMP);
    if (!address)
        return (void *)area;
    long moved = raw_syscall(SYS_mremap, area, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, address);
    if (raw_failed(moved)) {
        raw_syscall(SYS_munmap, area, size);
        note_loss(ledger, moved);
        return NULL;
    }
    return address;
}

// Where the kernel writes into a hole that it cannot fill, the result is EFAULT and not SIGBUS.
static long commit_page_by_page(const struct ledger *ledger, char *address, uint64_t size)
{
    for (uint64_t at = 0; at < size; at += ledger->page_size) {
        long result = raw_syscall(SYS_clock_getres, CLOCK_MONOTONIC, address + at);
        if (result < 0)
            return result;
        memset(address + at, 0, sizeof(struct timespec));
    }
    return 0;
}

bool ledger_commit(struct ledger *ledger, void *address, uint64_t size)
{
    long result = raw_syscall(SYS_madvise, address, size, MADV_POPULATE_WRITE);
    if (result == -EINVAL) // before Linux 5.14
        result = commit_page_by_page(ledger, address, size);
    if (result < 0)
        note_loss(ledger, result == -EFAULT ? -ENOSPC : result);
    return result == 0;
}

static bool add_extent(struct ledger *ledger, struct mapped_shelf *shelf, uint64_t needed)
{
    uint32_t index = shelf->extent_count;
    if (index == LEDGER_MAX_EXTENTS) {
        note_loss(ledger, -EFBIG);
        return false;
    }
    struct mapped_extent *extent = &shelf->extents[index];
    extent->size = MAX_OF((uint64_t)FIRST_EXTENT_SIZE << index, ALIGN_UP(needed, COMMIT_STEP));
    extent->address = ledger_map_area(ledger, NULL, extent->size, &extent->offset);
    if (!extent->address)
        return false;
    struct ledger_shelf *published = &ledger->header->shelves[shelf->name];
    published->extents[index].offset = extent->offset;
    __atomic_store_n(&published->extent_count, ++shelf->extent_count, __ATOMIC_RELEASE);
    return true;
}

static struct mapped_extent *extent_with_room(struct ledger *ledger, struct mapped_shelf *shelf,
                                              uint64_t size)
{
    for (uint32_t index = shelf->current;; index++) {
        if (index == shelf->extent_count && !add_extent(ledger, shelf, size))
            return NULL;
        shelf->current = index;
        struct mapped_extent *extent = &shelf->extents[index];
        if (extent->used + size <= extent->size)
            return extent;
        ledger_publish(ledger);
    }
}

void *ledger_append(struct ledger *ledger, enum ledger_record_type type, size_t size)
{
    size = ALIGN_UP(size, LEDGER_RECORD_ALIGNMENT);
    bool is_code = type == LEDGER_RECORD_SUPERBLOCK || type == LEDGER_RECORD_COUNTER ||
                   type == LEDGER_RECORD_PIECE;
    struct mapped_extent *extent =
        extent_with_room(ledger, is_code ? &ledger->code : &ledger->own, size);
    if (!extent)
        return NULL;
    if (extent->used + size > extent->committed) {
        // Most processes have few records but those of their code.
        bool is_early = !is_code && extent->used < COMMIT_STEP;
        uint64_t end = ALIGN_UP(extent->used + size, is_early ? ledger->page_size : COMMIT_STEP);
        if (!ledger_commit(ledger, extent->address + extent->committed, end - extent->committed))
            return NULL;
        extent->committed = end;
    }
    struct ledger_record *record = (struct ledger_record *)(extent->address + extent->used);
    *record = (struct ledger_record){.type = type, .size = (uint32_t)size};
    extent->used += size;
    return record;
}

static void publish_shelf(struct ledger *ledger, const struct mapped_shelf *shelf)
{
    if (shelf->extent_count)
        __atomic_store_n(&ledger->header->shelves[shelf->name].extents[shelf->current].used,
                         shelf->extents[shelf->current].used, __ATOMIC_RELEASE);
}

void ledger_publish(struct ledger *ledger)
{
    publish_shelf(ledger, &ledger->own);
    publish_shelf(ledger, &ledger->code);
}

uint64_t ledger_offset_of(const struct ledger *ledger, const void *record)
{
    const struct mapped_extent *extent = &ledger->own.extents[ledger->own.current];
    return extent->offset + (uint64_t)((const char *)record - extent->address);
}

void ledger_empty_code_shelf(struct ledger *ledger)
{
    empty_shelf(&ledger->code, ledger->header);
}
