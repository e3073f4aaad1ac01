#include "exact/code/regions.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/code/runs.h"
#include "exact/kernel/proc_files.h"
#include "exact/native.h"
#include "loader/elf_file.h"

// In order of address.
static struct region *regions;
static size_t region_count;
static size_t most_regions;
static uint32_t module_count;

bool region_is_volatile(const struct region *region)
{
    // Comparing is cheaper than translating all again each time that a JIT compiler adds code.
    enum {
        TOLERATED_REWRITES = 16
    };
    return region->shared || (region->protection & PROT_WRITE) ||
           region->rewrites > TOLERATED_REWRITES;
}

static size_t first_ending_after(uint64_t address)
{
    size_t low = 0, high = region_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (regions[middle].range.end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

bool regions_overlap(struct range range)
{
    size_t index = first_ending_after(range.start);
    return index < region_count && regions[index].range.start < range.end;
}

static void insert(size_t index, struct region region)
{
    if (region_count == most_regions)
        regions = process_grow(regions, most_regions++, sizeof *regions);
    memmove(&regions[index + 1], &regions[index], (region_count++ - index) * sizeof *regions);
    regions[index] = region;
}

// Makes `address` a boundary, and returns the number of regions below it.
static size_t split_at(uint64_t address)
{
    size_t index = first_ending_after(address);
    if (index == region_count || regions[index].range.start >= address)
        return index;
    struct region upper = regions[index];
    upper.range.start = address;
    insert(index + 1, upper);
    regions[index].range.end = address;
    return index + 1;
}

static void erase(size_t first, size_t end)
{
    memmove(&regions[first], &regions[end], (region_count - end) * sizeof *regions);
    region_count -= end - first;
}

void regions_remove(struct range range)
{
    size_t first = split_at(range.start), end = split_at(range.end);
    for (size_t i = first; i < end; i++)
        runs_discard(regions[i].range);
    if (end > first)
        erase(first, end);
}

void regions_overwrite(struct range range)
{
    for (size_t i = first_ending_after(range.start);
         i < region_count && regions[i].range.start < range.end; i++)
        runs_discard((struct range){MAX_OF(range.start, regions[i].range.start),
                                    MIN_OF(range.end, regions[i].range.end)});
}

static void join_with_next(size_t index)
{
    if (index + 1 >= region_count)
        return;
    struct region *lower = &regions[index];
    const struct region *upper = lower + 1;
    if (lower->range.end == upper->range.start && lower->module == upper->module &&
        lower->protection == upper->protection && lower->rewrites == upper->rewrites) {
        lower->range.end = upper->range.end;
        erase(index + 1, index + 2);
    }
}

void regions_protect(struct range range, int protection)
{
    size_t first = split_at(range.start), end = split_at(range.end);
    for (size_t i = first; i < end; i++) {
        struct region *region = &regions[i];
        if (region->protection == (uint8_t)protection)
            continue;
        if (runs_withdraw(region->range) && region->rewrites < UINT8_MAX)
            region->rewrites++;
        region->protection = (uint8_t)protection;
    }
    for (size_t i = end; end > first && i-- > 0 && i + 1 >= first;)
        join_with_next(i);
}

static uint32_t add_module(struct range range, const struct elf_notes *notes, uint64_t file_offset,
                           const char *path)
{
    size_t size = strlen(path) + 1;
    struct ledger_module *module = process_append(LEDGER_RECORD_MODULE, sizeof *module + size);
    module->start = range.start;
    module->end = range.end;
    module->file_offset = file_offset;
    module->mapped_ns = raw_clock_ns(CLOCK_MONOTONIC);
    module->build_id_size = notes->build_id_size;
    memcpy(module->build_id, notes->build_id, notes->build_id_size);
    memcpy(module->path, path, size);
    ledger_publish(&process.ledger);
    return module_count++;
}

// Writes to a file show through a private mapping. Nobody rewrites a library that is in use, but
// any other file of code may be a JIT compiler's.
static bool may_be_written(int fd)
{
    char magic[SELFMAG + 1] = "";
    raw_syscall(SYS_pread64, fd, magic, SELFMAG, 0);
    return !starts_with(magic, ELFMAG) ||
           (raw_syscall(SYS_fcntl, fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
}

void regions_add(struct range range, int protection, bool shared, int fd, uint64_t file_offset,
                 const char *path)
{
    if (process.taken_over && elf_has_section(fd, "__rseq_cs"))
        native_give_up(LEDGER_NOTE_RESTARTABLE_SEQUENCES);
    regions_remove(range);
    struct elf_notes notes = elf_read_notes(fd);
    struct region region = {
        .range = range,
        .module = add_module(range, &notes, file_offset, path),
        .is_own = notes.is_own,
        .protection = (uint8_t)protection,
        .shared = shared || (fd >= 0 && may_be_written(fd)),
    };
    insert(first_ending_after(range.start), region);
}

// Stacks, moved mappings and memory that became executable later are known only to the kernel.
static bool discover(uint64_t address)
{
    struct proc_mapping mapping;
    if (!proc_find_mapping(address, &mapping))
        native_give_up(LEDGER_NOTE_HIDDEN_CODE);
    if (!(mapping.protection & PROT_EXEC))
        return false;
    struct range gap = mapping.range;
    size_t index = first_ending_after(address);
    if (index < region_count && range_holds(regions[index].range, address)) {
        regions_protect(regions[index].range, mapping.protection);
        return true;
    }
    if (index > 0)
        gap.start = MAX_OF(gap.start, regions[index - 1].range.end);
    if (index < region_count)
        gap.end = MIN_OF(gap.end, regions[index].range.start);
    bool is_file = mapping.path[0] == '/';
    int fd = proc_open_mapping(&mapping);
    regions_add(gap, mapping.protection, mapping.shared || (is_file && fd < 0), fd,
                is_file ? mapping.file_offset + gap.start - mapping.range.start : 0,
                is_file || !strcmp(mapping.path, "[vdso]") ? mapping.path : GENERATED_CODE);
    if (fd >= 0)
        raw_syscall(SYS_close, fd);
    return true;
}

static const struct region *known_executable(uint64_t address)
{
    size_t index = first_ending_after(address);
    if (index == region_count || regions[index].range.start > address)
        return NULL;
    return regions[index].protection & PROT_EXEC ? &regions[index] : NULL;
}

const struct region *regions_find(uint64_t address)
{
    const struct region *region = known_executable(address);
    if (!region && discover(address))
        region = known_executable(address);
    if (region && !(region->protection & (PROT_READ | PROT_WRITE)))
        native_give_up(LEDGER_NOTE_HIDDEN_CODE);
    return region;
}
