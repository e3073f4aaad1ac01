// A sorted array follows the program's calls that map, unmap and protect memory. Each change splits
// the entries at its ends, and drops the translations of the code between. An address that the
// array lacks is looked up in /proc when a thread first goes there. Code that can change with no
// system call, or that is protected anew too often, is called volatile: its translation compares
// the bytes with the original each time before it runs them. write_watch.c spares most writable
// code that cost.
#include "exact/code/mappings.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/code/copied_code.h"
#include "exact/code/superblocks.h"
#include "exact/code/write_watch.h"
#include "exact/kernel/proc_files.h"
#include "exact/native.h"
#include "exact/objects/images.h"
#include "exact/python.h"
#include "ledger/generated_code.h"
#include "loader/elf_file.h"

enum {
    // Comparing is cheaper than translating all again each time that a JIT compiler adds code.
    TOLERATED_REWRITES = 16,
    QUIET_NS = 100000000,
};

// In order of address.
static struct mapping *mappings;
static size_t mapping_count;
static size_t most_mappings;
static struct mapping_history history;
static bool has_new_files;

bool mapping_is_volatile(const struct mapping *mapping)
{
    return mapping->shared || (mapping->protection & PROT_WRITE) ||
           mapping->rewrites > TOLERATED_REWRITES;
}

bool mapping_can_be_watched(const struct mapping *mapping)
{
    return !mapping->shared && (mapping->protection & PROT_WRITE);
}

static size_t first_ending_after(uint64_t address)
{
    size_t low = 0, high = mapping_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (mappings[middle].range.end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool mappings_overlap(struct range range)
{
    size_t index = first_ending_after(range.start);
    return index < mapping_count && mappings[index].range.start < range.end;
}

void mappings_visit_new_files(void (*visit)(const struct mapping *mapping))
{
    for (size_t i = 0; has_new_files && i < mapping_count; i++) {
        if (mappings[i].module->path[0] == '/' && !mappings[i].is_visited)
            visit(&mappings[i]);
        mappings[i].is_visited = true;
    }
    has_new_files = false;
}

static void insert(size_t index, struct mapping mapping)
{
    if (mapping_count == most_mappings)
        mappings = heap_grow(&lasting_heap, mappings, most_mappings++, sizeof *mappings);
    memmove(&mappings[index + 1], &mappings[index], (mapping_count++ - index) * sizeof *mappings);
    mappings[index] = mapping;
}

// Makes `address` a boundary, and returns the number of mappings below it.
static size_t split_at(uint64_t address)
{
    size_t index = first_ending_after(address);
    if (index == mapping_count || mappings[index].range.start >= address)
        return index;
    struct mapping upper = mappings[index];
    upper.range.start = address;
    insert(index + 1, upper);
    mappings[index].range.end = address;
    return index + 1;
}

static void erase(size_t first, size_t end)
{
    memmove(&mappings[first], &mappings[end], (mapping_count - end) * sizeof *mappings);
    mapping_count -= end - first;
}

// Whether any of the mappings outside the indexes from `first` up to `end` still uses `entry`.
static bool has_piece(const struct ledger_mapping *entry, size_t first, size_t end)
{
    for (size_t i = first; i-- > 0 && mappings[i].range.end > entry->start;) {
        if (mappings[i].entry == entry)
            return true;
    }
    for (size_t i = end; i < mapping_count && mappings[i].range.start < entry->end; i++) {
        if (mappings[i].entry == entry)
            return true;
    }
    return false;
}

void mappings_remove(struct range range)
{
    size_t first = split_at(range.start), end = split_at(range.end);
    for (size_t i = first; i < end; i++) {
        superblocks_discard(mappings[i].range);
        write_watch_forget(mappings[i].range);
        if (!has_piece(mappings[i].entry, first, i + 1))
            ledger_end_mapping(&process.ledger, &history, mappings[i].entry);
    }
    if (end == first)
        return;
    erase(first, end);
    images_remove(range);
}

void mappings_overwrite(struct range range)
{
    for (size_t i = first_ending_after(range.start);
         i < mapping_count && mappings[i].range.start < range.end; i++)
        superblocks_discard((struct range){MAX_OF(range.start, mappings[i].range.start),
                                           MIN_OF(range.end, mappings[i].range.end)});
}

static void join_with_next(size_t index)
{
    if (index + 1 >= mapping_count)
        return;
    struct mapping *lower = &mappings[index];
    const struct mapping *upper = lower + 1;
    if (lower->range.end == upper->range.start && lower->entry == upper->entry &&
        lower->protection == upper->protection && lower->rewrites == upper->rewrites) {
        lower->range.end = upper->range.end;
        lower->rewritten_ns = MAX_OF(lower->rewritten_ns, upper->rewritten_ns);
        erase(index + 1, index + 2);
    }
}

void mappings_protect(struct range range, int protection)
{
    size_t first = split_at(range.start), end = split_at(range.end);
    for (size_t i = first; i < end; i++) {
        struct mapping *mapping = &mappings[i];
        if (mapping->protection == (uint8_t)protection)
            continue;
        if (superblocks_withdraw(mapping->range) && mapping->rewrites < UINT8_MAX)
            mapping->rewrites++;
        mapping->rewritten_ns = raw_clock_ns(CLOCK_MONOTONIC);
        mapping->protection = (uint8_t)protection;
    }
    for (size_t i = end; end > first && i-- > 0 && i + 1 >= first;)
        join_with_next(i);
}

void mappings_add(struct range range, int protection, bool shared, int fd, uint64_t file_offset,
                  const char *path)
{
    if (process.taken_over && elf_has_section(fd, "__rseq_cs"))
        native_give_up(LEDGER_NOTE_RESTARTABLE_SEQUENCES);
    mappings_remove(range);
    python_note_mapping(range, fd, file_offset, path);
    struct elf_notes notes = elf_read_notes(fd);
    struct mapped_code code = {
        .start = range.start,
        .end = range.end,
        .file_offset = file_offset,
        .since_ns = raw_clock_ns(CLOCK_MONOTONIC),
        .path = path,
        .build_id = notes.build_id,
        .build_id_size = notes.build_id_size,
        .is_generated = fd >= 0 ? !elf_starts_file(fd) : !strcmp(path, GENERATED_PATH),
    };
    if (fd >= 0 && !code.is_generated && !code.build_id_size)
        code.file_stamp = ledger_file_stamp(fd, "");
    bool may_be_copy =
        (code.is_generated || path_is_deleted(path)) && copied_code_may_lie_in(&history, range);
    const struct ledger_module *module;
    struct ledger_mapping *entry = ledger_add_mapping(&process.ledger, &history, &code, &module);
    if (!entry)
        native_give_up(LEDGER_NOTE_LEDGER_FULL);
    // Writes to a file show through a private mapping. Nobody rewrites a library that is in use,
    // but any other file of code may be a JIT compiler's.
    bool may_be_written =
        fd >= 0 &&
        (code.is_generated || (raw_syscall(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) != O_RDONLY);
    struct mapping mapping = {
        .range = range,
        .module = module,
        .entry = entry,
        .shift = code.is_generated ? 0 : module->start - range.start,
        .is_generated = code.is_generated,
        .may_be_copy = may_be_copy,
        .is_own = notes.is_own,
        .protection = (uint8_t)protection,
        .shared = shared || may_be_written,
    };
    insert(first_ending_after(range.start), mapping);
    has_new_files |= path[0] == '/';
    images_add(range.start, code.is_generated ? -1 : fd, file_offset, module);
}

// Stacks, moved mappings and memory that became executable later are known only to the kernel.
static bool discover(uint64_t address)
{
    struct proc_mapping entry;
    if (!proc_find_mapping(address, &entry))
        native_give_up(LEDGER_NOTE_HIDDEN_CODE);
    if (!(entry.protection & PROT_EXEC))
        return false;
    struct range gap = entry.range;
    size_t index = first_ending_after(address);
    if (index < mapping_count && range_holds(mappings[index].range, address)) {
        mappings_protect(mappings[index].range, entry.protection);
        return true;
    }
    if (index > 0)
        gap.start = MAX_OF(gap.start, mappings[index - 1].range.end);
    if (index < mapping_count)
        gap.end = MIN_OF(gap.end, mappings[index].range.start);
    bool is_file = entry.path[0] == '/';
    int fd = proc_open_mapping(&entry);
    mappings_add(gap, entry.protection, entry.shared || (is_file && fd < 0), fd,
                 is_file ? entry.file_offset + gap.start - entry.range.start : 0,
                 is_file || !strcmp(entry.path, "[vdso]") ? entry.path : GENERATED_PATH);
    if (fd >= 0)
        raw_syscall(SYS_close, fd);
    return true;
}

// A copy is filled only after it has been mapped, so it is looked at when code first runs in it.
static void recognize_copy(uint64_t address)
{
    struct mapping *copy = &mappings[first_ending_after(address)];
    const struct ledger_module *module;
    int fd = copied_code_open(&history, address, &module);
    if (fd < 0) {
        copy->may_be_copy = !copied_code_may_lie_in(&history, (struct range){address, address + 1});
        return;
    }
    struct range range = {MAX_OF(copy->range.start, module->start),
                          MIN_OF(copy->range.end, module->end)};
    mappings_add(range, copy->protection, copy->shared, fd,
                 module->file_offset + range.start - module->start, module->path);
    raw_syscall(SYS_close, fd);
}

const struct mapping *mappings_known_at(uint64_t address)
{
    size_t index = first_ending_after(address);
    return index < mapping_count && mappings[index].range.start <= address ? &mappings[index]
                                                                           : NULL;
}

bool mappings_forgive_rewrites(uint64_t address)
{
    struct mapping *mapping = &mappings[first_ending_after(address)];
    if (raw_clock_ns(CLOCK_MONOTONIC) - mapping->rewritten_ns > QUIET_NS)
        mapping->rewrites = MIN_OF(mapping->rewrites, (uint8_t)TOLERATED_REWRITES);
    return !mapping_is_volatile(mapping);
}

static const struct mapping *known_executable(uint64_t address)
{
    const struct mapping *mapping = mappings_known_at(address);
    return mapping && mapping->protection & PROT_EXEC ? mapping : NULL;
}

const struct mapping *mappings_find(uint64_t address)
{
    const struct mapping *mapping = known_executable(address);
    if (!mapping && discover(address))
        mapping = known_executable(address);
    if (mapping && !(mapping->protection & (PROT_READ | PROT_WRITE)))
        native_give_up(LEDGER_NOTE_HIDDEN_CODE);
    if (mapping && mapping->may_be_copy) {
        recognize_copy(address);
        mapping = known_executable(address);
    }
    return mapping;
}

bool mappings_record_inherited(void)
{
    ledger_forget_mappings(&history);
    for (size_t i = 0; i < mapping_count; i++) {
        struct mapping *piece = &mappings[i];
        const struct ledger_module *module = piece->module;
        uint64_t file_offset =
            piece->range.start + piece->shift - module->start + module->file_offset;
        piece->entry = ledger_add_inherited_mapping(&process.ledger, &history, module, piece->range,
                                                    file_offset);
        if (!piece->entry)
            return false;
    }
    return true;
}
