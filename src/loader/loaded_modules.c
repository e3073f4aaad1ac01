#include "loader/loaded_modules.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <linux/limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "base/text.h"
#include "ledger/channel.h"
#include "ledger/mappings.h"
#include "loader/elf_notes.h"
#include "loader/own_memory.h"

// A module that is in the ledger and was still mapped at the last look.
struct known_module {
    const struct ledger_module *record;
    struct ledger_mapping *mapping; // NULL if there was no room for it in the child of a fork
    struct range range;
    uint64_t name; // a hash of the loader's name for it
    uint64_t seen; // the number of that look
};

static struct {
    struct known_module *items;
    size_t count;
    size_t bytes;
    size_t cursor;      // at the last that was looked up
    uint64_t last_look; // looks are numbered by the loader's count of its changes
    uint64_t last_look_ns;
    struct mapping_history history;
    const struct module_keeper *keeper;
} known;

static void remember(struct known_module module)
{
    if ((known.count + 1) * sizeof *known.items > known.bytes) {
        size_t bytes = 2 * known.bytes + known.keeper->ledger->page_size;
        long items = own_memory_map(0, bytes, PROT_READ | PROT_WRITE, 0);
        if (raw_failed(items))
            return;
        if (known.bytes) {
            memcpy((void *)items, known.items, known.bytes);
            own_memory_unmap(known.items, known.bytes);
        }
        known.items = (struct known_module *)items;
        known.bytes = bytes;
    }
    known.items[known.count++] = module;
}

static struct elf_notes notes_of(const struct dl_phdr_info *object)
{
    struct elf_notes notes = {0};
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            elf_notes_add(&notes, segment, (const uint8_t *)object->dlpi_addr + segment->p_vaddr,
                          segment->p_filesz);
    }
    return notes;
}

// The path as the kernel gives it, which is how the collector sees it too.
static const char *path_of(const struct dl_phdr_info *object)
{
    static char path[PATH_MAX];
    if (object->dlpi_addr == getauxval(AT_SYSINFO_EHDR))
        return "[vdso]";
    if (starts_with(object->dlpi_name, CHANNEL_LIBRARY_PREFIX)) {
        long size = raw_syscall(SYS_readlinkat, AT_FDCWD, object->dlpi_name, path, sizeof path - 1);
        path[MAX_OF(size, 0)] = '\0';
        return channel_restore_path(path) ? path : object->dlpi_name;
    }
    if (object->dlpi_name[0])
        return realpath(object->dlpi_name, path) ? path : object->dlpi_name;
    long length =
        raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/thread-self/exe", path, sizeof path - 1);
    if (length < 0)
        return known.keeper->program;
    path[length] = '\0';
    return path;
}

static uint64_t hash_of(const char *name)
{
    uint64_t hash = 0;
    while (*name)
        hash = hash * 131 + (unsigned char)*name++;
    return hash;
}

static void record_segment(const struct dl_phdr_info *object, const ElfW(Phdr) * segment,
                           uint64_t look)
{
    uint64_t page = known.keeper->ledger->page_size;
    uint64_t address = object->dlpi_addr + segment->p_vaddr;
    uint64_t start = ALIGN_DOWN(address, page), end = ALIGN_UP(address + segment->p_memsz, page);
    // While one thread closes a library, another may open one of the same size in its place.
    uint64_t name = hash_of(object->dlpi_name);
    // The loader lists modules in the order in which we met them, so the first try usually hits.
    for (size_t tries = 0; tries < known.count; tries++) {
        known.cursor = known.cursor + 1 < known.count ? known.cursor + 1 : 0;
        struct known_module *module = &known.items[known.cursor];
        if (module->range.start == start && module->range.end == end && module->name == name) {
            module->seen = MAX_OF(module->seen, look);
            return;
        }
    }
    struct elf_notes notes = notes_of(object);
    struct mapped_code code = {
        .start = start,
        .end = end,
        .file_offset = ALIGN_DOWN(segment->p_offset, page),
        .since_ns = known.last_look_ns,
        .path = path_of(object),
        .build_id = notes.build_id,
        .build_id_size = notes.build_id_size,
    };
    if (!code.build_id_size)
        code.file_stamp = ledger_file_stamp(AT_FDCWD, code.path);
    struct known_module module = {.range = {start, end}, .name = name, .seen = look};
    module.mapping =
        ledger_add_mapping(known.keeper->ledger, &known.history, &code, &module.record);
    if (module.mapping)
        remember(module);
}

// The loader's lock is held, so ours is taken inside it and never before it. It is taken once, at
// the first object: it costs two system calls, and Open MPI unloads a hundred plug-ins.
static int record_object(struct dl_phdr_info *object, size_t size, void *state)
{
    (void)size;
    uint64_t *look = state;
    if (!*look) {
        known.keeper->lock();
        *look = object->dlpi_adds + object->dlpi_subs;
        if (*look == known.last_look)
            return 1;
    }
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            record_segment(object, segment, *look);
    }
    return 0;
}

static void record_unmapped(uint64_t look)
{
    size_t kept = 0;
    for (size_t i = 0; i < known.count; i++) {
        if (known.items[i].seen >= look)
            known.items[kept++] = known.items[i];
        else if (known.items[i].mapping)
            ledger_end_mapping(known.keeper->ledger, &known.history, known.items[i].mapping);
    }
    known.count = kept;
    known.last_look = look;
    known.last_look_ns = raw_clock_ns(CLOCK_MONOTONIC);
}

void loaded_modules_record(const struct module_keeper *keeper)
{
    int saved_errno = errno;
    uint64_t look = 0;
    known.keeper = keeper;
    dl_iterate_phdr(record_object, &look);
    record_unmapped(look);
    keeper->unlock();
    errno = saved_errno;
}

void loaded_modules_after_fork(void)
{
    ledger_forget_mappings(&known.history);
    for (size_t i = 0; i < known.count; i++) {
        struct known_module *module = &known.items[i];
        module->mapping =
            ledger_add_inherited_mapping(known.keeper->ledger, &known.history, module->record,
                                         module->range, module->record->file_offset);
    }
}
