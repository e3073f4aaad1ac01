#include "exact/code/generated.h"

#include "exact/code/mappings.h"
#include "exact/program_memory.h"
#include "exact/table.h"
#include "ledger/generated_code.h"
#include "loader/gdb_jit.h"

// A program may generate code without end, so what outlasts a flush is bounded, in instructions.
enum {
    KEPT_OF_ANY = 4096,
    KEPT_OF_HOT_OR_LIVE = 1 << 19,
    HOT_EXECUTIONS = 10000,
    MOST_LISTS = 16,
};

struct kept_piece {
    struct table_node node; // by address
    const struct ledger_piece *record;
};

static struct table kept = {.is_lasting = true};
static size_t kept_instructions;
static uint64_t next_offset = 1;

static struct gdb_jit_list lists[MOST_LISTS];
static size_t list_count;
static size_t object_bytes;
static bool has_names;

bool generated_has_names(void)
{
    return has_names;
}

// Symbol tables are searched only once there is generated code, and so never in most programs.
static void find_list(const struct mapping *mapping)
{
    const struct ledger_module *module = mapping->module;
    if (mapping->is_generated) {
        has_names |= starts_with(path_file_name(module->path), JITDUMP_PREFIX);
        return;
    }
    long fd = raw_syscall(SYS_openat, AT_FDCWD, module->path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0)
        return;
    uint64_t descriptor =
        gdb_jit_find_descriptor((int)fd, module->start - mapping->shift, module->file_offset);
    raw_syscall(SYS_close, fd);
    for (size_t i = 0; i < list_count; i++)
        descriptor = lists[i].descriptor == descriptor ? 0 : descriptor;
    if (descriptor && list_count < MOST_LISTS)
        lists[list_count++].descriptor = descriptor;
}

static bool read_program(void *unused, uint64_t address, void *to, size_t size)
{
    (void)unused;
    return program_read(to, address, size);
}

static void record_object(void *time_ns, uint64_t address, uint64_t size)
{
    if (size > GDB_JIT_MOST_BYTES - object_bytes)
        return;
    object_bytes += size;
    has_names = true;
    struct ledger_jit_object *object =
        process_append(LEDGER_RECORD_JIT_OBJECT, sizeof *object + size);
    object->time_ns = *(const uint64_t *)time_ns;
    object->size = program_read(object->bytes, address, size) ? (uint32_t)size : 0;
}

// A compiler registers code before it runs it, so a look at each new superblock misses nothing.
static void record_new_objects(uint64_t time_ns)
{
    mappings_visit_new_files(find_list);
    for (size_t i = 0; i < list_count; i++)
        gdb_jit_take_new(&lists[i],
                         &(struct gdb_jit_reader){read_program, record_object, &time_ns});
}

static uint64_t perf_map_size(void)
{
    char path[PERF_MAP_PATH_CAPACITY];
    struct stat status = {0};
    perf_map_path(RAW_TEXT(path), process.identity.pid);
    raw_syscall(SYS_newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW);
    return (uint64_t)status.st_size;
}

static const struct ledger_piece *kept_copy_of(const struct ledger_piece *piece)
{
    const struct kept_piece *known = table_find(&kept, piece->address);
    return known && known->record->size == piece->size &&
                   memcmp(known->record->bytes, piece->bytes, piece->size) == 0
               ? known->record
               : NULL;
}

void generated_add_piece(struct superblock *superblock)
{
    uint64_t time_ns = raw_clock_ns(CLOCK_MONOTONIC);
    record_new_objects(time_ns);
    struct ledger_piece *piece =
        process_append(LEDGER_RECORD_PIECE, sizeof *piece + superblock->size);
    piece->address = superblock->address;
    piece->size = superblock->size;
    memcpy(piece->bytes, superblock->bytes, piece->size);
    // Code that is translated again after each flush keeps its offset, and so its totals.
    const struct ledger_piece *known = kept_copy_of(piece);
    piece->time_ns = known ? known->time_ns : time_ns;
    piece->perf_map_size = known ? known->perf_map_size : perf_map_size();
    has_names |= piece->perf_map_size != 0;
    if (known) {
        piece->offset = known->offset;
    } else if (next_offset + piece->size <= UINT32_MAX) {
        piece->offset = (uint32_t)next_offset;
        next_offset += piece->size;
    }
    superblock->piece = piece;
    superblock->module_offset = piece->offset;
}

static bool is_worth_keeping(const struct superblock *superblock, uint64_t executions)
{
    bool is_live = !superblock->dead && !superblock->is_volatile;
    return executions && superblock->module_offset &&
           kept_instructions <
               (is_live || executions >= HOT_EXECUTIONS ? KEPT_OF_HOT_OR_LIVE : KEPT_OF_ANY);
}

void generated_choose_to_keep(struct superblock *superblock, uint64_t executions)
{
    const struct ledger_piece *piece = superblock->piece, *known = kept_copy_of(piece);
    if (known && known->offset == piece->offset)
        return;
    if (!is_worth_keeping(superblock, executions)) {
        superblock->module_offset = 0;
        return;
    }
    kept_instructions += superblock->count;
    struct ledger_piece *copy =
        process_append(LEDGER_RECORD_KEPT_PIECE, sizeof *copy + piece->size);
    struct ledger_record head = copy->record;
    memcpy(copy, piece, sizeof *copy + piece->size);
    copy->record = head;
    // The same bytes may come back to the place of dropped code as another function.
    if (superblock->dead)
        return;
    struct kept_piece *entry = heap_allocate(&lasting_heap, sizeof *entry);
    *entry = (struct kept_piece){.node.key = piece->address, .record = copy};
    table_insert(&kept, &entry->node);
}

void generated_forget_kept(void)
{
    kept = (struct table){.is_lasting = true};
    kept_instructions = 0;
}
