#include "symbols/generated/jitdump.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/container.h"
#include "base/text.h"
#include "ledger/generated_code.h"

enum {
    MAGIC = 0x4a695444,
    LARGEST_DUMP = 1 << 30, // most of it is code, which is not read
    LARGEST_LINE_RECORD = 16 << 20,
    MOST_FUNCTIONS = 1 << 20,
    ELF_HEADER_SIZE = 0x40,
};

enum record_type {
    CODE_LOAD,
    CODE_MOVE,
    CODE_DEBUG_INFO,
};

struct file_head {
    uint32_t magic;
    uint32_t version;
    uint32_t size;
    uint32_t machine;
    uint32_t padding;
    uint32_t pid;
    uint64_t timestamp;
    uint64_t flags;
};

struct record_head {
    uint32_t type;
    uint32_t size;
    uint64_t timestamp;
};

struct code_load {
    uint32_t pid, tid;
    uint64_t mapped_address, address, size, index;
    char name[LONGEST_ANNOUNCED_NAME];
};

struct code_move {
    uint32_t pid, tid;
    uint64_t mapped_address, old_address, new_address, size, index;
};

struct debug_head {
    uint64_t address;
    uint64_t entry_count;
};

// The name of its file follows, with no padding.
struct debug_entry {
    uint64_t address;
    uint32_t line;
    uint32_t column;
};

struct reading {
    struct jitdump *dump;
    struct announcements *announcements;
    uint64_t time_ns;
    uint64_t body; // its offset in the file
    size_t body_size;
};

void jitdump_open(struct jitdump *dump, const char *path, const struct ledger_reader *reader)
{
    char name[32];
    snprintf(name, sizeof name, JITDUMP_PREFIX "%d.dump", reader->inner_pid);
    if (dump->file.path || strcmp(path_file_name(path), name) != 0)
        return;
    int fd = reader->outside.container
                 ? container_open(reader->outside.container, path)
                 : open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    char *problem = fd < 0 ? text_format("%s was not used: %s", path, strerror(errno)) : NULL;
    dump->file = (struct compiler_file){.path = text_copy(path), .fd = fd, .problem = problem};
}

static void read_body(const struct reading *reading, void *to, size_t size)
{
    memset(to, 0, size);
    if (pread(reading->dump->file.fd, to, MIN_OF(size, reading->body_size), (off_t)reading->body) <
        0)
        memset(to, 0, size);
}

static int compare_rows(const void *first, const void *second)
{
    const struct announced_line *a = first, *b = second;
    return COMPARE(a->address, b->address) ?: COMPARE(a->line, b->line);
}

// LLVM and V8 add the size of an ELF header to each address, to suit the files that perf makes of a
// dump. The agent for Java does not, and a writer that keeps to the format starts at the function.
static void correct_addresses(struct jitdump *dump)
{
    if (!dump->row_count || dump->rows[0].address < dump->rows_start + ELF_HEADER_SIZE ||
        fnmatch("*.@(java|scala|kt|groovy|clj)", dump->rows[0].file, FNM_EXTMATCH) == 0)
        return;
    for (size_t i = 0; i < dump->row_count; i++)
        dump->rows[i].address -= ELF_HEADER_SIZE;
}

static void take_lines(const struct reading *reading)
{
    struct jitdump *dump = reading->dump;
    struct arena *arena = &reading->announcements->arena;
    struct debug_head head;
    struct debug_entry entry;
    if (reading->body_size < sizeof head || reading->body_size > LARGEST_LINE_RECORD)
        return;
    CLEANUP_FREE char *body = memory_resize(NULL, reading->body_size + 1, 1);
    read_body(reading, body, reading->body_size + 1);
    memcpy(&head, body, sizeof head);
    size_t most = MIN_OF(head.entry_count, reading->body_size / sizeof entry);
    dump->rows_start = head.address;
    dump->rows = arena_zeroed(arena, most + 1, sizeof *dump->rows);
    dump->row_count = 0;
    const char *file = "";
    for (size_t at = sizeof head;
         dump->row_count < most && at + sizeof entry < reading->body_size;) {
        memcpy(&entry, body + at, sizeof entry);
        const char *name = body + at + sizeof entry;
        at += sizeof entry + strlen(name) + 1;
        // The byte 0xff stands for the name before.
        if (strcmp(name, "\xff") != 0 && strcmp(name, file) != 0)
            file = arena_keep(arena, text_copy(name));
        dump->rows[dump->row_count++] = (struct announced_line){entry.address, file, entry.line};
    }
    qsort(dump->rows, dump->row_count, sizeof *dump->rows, compare_rows);
    correct_addresses(dump);
}

static void take_load(const struct reading *reading)
{
    struct jitdump *dump = reading->dump;
    struct code_load load;
    read_body(reading, &load, sizeof load);
    size_t row_count = load.address == dump->rows_start ? dump->row_count : 0;
    dump->row_count -= row_count;
    if (!announcement_is_sound(load.address, load.size) || !load.name[0])
        return;
    *array_push(&reading->announcements->all) = (struct announcement){
        .start = load.address,
        .end = load.address + load.size,
        .symbol =
            arena_format(&reading->announcements->arena, "%.*s", (int)sizeof load.name, load.name),
        .time_ns = reading->time_ns,
        .rows = dump->rows,
        .row_count = row_count,
    };
}

static void take_move(const struct reading *reading)
{
    struct announcements *announcements = reading->announcements;
    struct code_move move;
    read_body(reading, &move, sizeof move);
    size_t index = announcements->all.count;
    while (index && announcements->all.items[index - 1].start != move.old_address)
        index--;
    if (!index || !announcement_is_sound(move.new_address, move.size))
        return;
    struct announcement moved = announcements->all.items[index - 1];
    struct announced_line *rows =
        arena_zeroed(&announcements->arena, moved.row_count + 1, sizeof *rows);
    for (size_t i = 0; i < moved.row_count; i++) {
        rows[i] = moved.rows[i];
        rows[i].address += move.new_address - move.old_address;
    }
    moved.rows = rows;
    moved.start = move.new_address;
    moved.end = move.new_address + move.size;
    moved.time_ns = reading->time_ns;
    *array_push(&announcements->all) = moved;
}

// Returns what is wrong with the rest of the file, or NULL if there is no rest.
static const char *take_records(struct jitdump *dump, const struct ledger_reader *reader,
                                struct announcements *announcements)
{
    struct compiler_file *file = &dump->file;
    uint64_t size = (uint64_t)file->status.st_size, now = clock_monotonic_ns();
    for (struct record_head head; file->consumed < size; file->consumed += head.size) {
        if (pread(file->fd, &head, sizeof head, (off_t)file->consumed) != sizeof head ||
            head.size > size - file->consumed)
            return "is cut short";
        if (head.size < sizeof head)
            return "is damaged";
        if (announcements->all.count == MOST_FUNCTIONS)
            return "has too many functions";
        // A compiler may use another clock, and then only the order of its records tells.
        bool is_our_clock =
            head.timestamp >= reader->header.image_start_ns && head.timestamp <= now;
        const struct reading reading = {dump, announcements,
                                        is_our_clock ? head.timestamp : UINT64_MAX,
                                        file->consumed + sizeof head, head.size - sizeof head};
        if (head.type == CODE_LOAD)
            take_load(&reading);
        else if (head.type == CODE_MOVE)
            take_move(&reading);
        else if (head.type == CODE_DEBUG_INFO)
            take_lines(&reading);
    }
    return NULL;
}

void jitdump_read(struct jitdump *dump, const struct ledger_reader *reader,
                  struct announcements *announcements)
{
    struct compiler_file *file = &dump->file;
    struct file_head head;
    if (!compiler_file_check(file, reader, LARGEST_DUMP))
        return;
    if (!file->consumed && pread(file->fd, &head, sizeof head, 0) == sizeof head &&
        head.magic == MAGIC && head.size >= sizeof head)
        file->consumed = head.size;
    const char *fault =
        file->consumed ? take_records(dump, reader, announcements) : "is not in the jitdump format";
    compiler_file_complain(file, fault ? text_format("%s %s, and was not used from byte %ju on",
                                                     file->path, fault, (uintmax_t)file->consumed)
                                       : NULL);
}
