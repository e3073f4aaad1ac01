#include "exact/adapters.h"

#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "base/text.h"
#include "exact/code/counters.h"
#include "exact/program_memory.h"
#include "loader/elf_file.h"
#include "loader/loaded_elf.h"
#include "loader/own_memory.h"
#include "loader/runtime_table.h"

// A listed library whose initializer has not run.
struct detour {
    struct detour *next;
    uint64_t initializer;
    // While a thread is on it:
    struct thread *thread;
    struct registers registers;
    uint64_t *counters;
    size_t counter_count;
    struct count_source counts;
};

static struct runtime_table table;
static struct detour *detours;
// Where dlopen may be: it moved from the second to the first in glibc 2.34.
static struct loaded_elf libc, libdl;

static bool read_mapped(struct elf_file *file, uint64_t address, int fd, uint64_t file_offset)
{
    if (!elf_file_init(file, fd))
        return false;
    for (unsigned i = 0; i < file->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            ALIGN_DOWN(segment->p_offset, PAGE) == file_offset) {
            file->bias = address - ALIGN_DOWN(segment->p_vaddr, PAGE);
            return true;
        }
    }
    return false;
}

// From the file, since the loader has yet to map the dynamic section.
static uint64_t initializer_of(const struct elf_file *file)
{
    const Elf64_Phdr *dynamic = elf_file_segment(file, PT_DYNAMIC);
    Elf64_Dyn entry = {0};
    for (uint64_t at = 0; dynamic && at < dynamic->p_filesz; at += sizeof entry) {
        raw_syscall(SYS_pread64, file->fd, &entry, sizeof entry, dynamic->p_offset + at);
        if (entry.d_tag == DT_INIT)
            return file->bias + entry.d_un.d_ptr;
    }
    return 0;
}

static struct loaded_elf *loader_part(const char *path)
{
    const char *name = path_file_name(path);
    if (starts_with(name, "libc.so.6") || starts_with(name, "libc-2."))
        return &libc;
    return starts_with(name, "libdl-2.") ? &libdl : NULL;
}

static struct detour **link_to(uint64_t initializer)
{
    struct detour **link = &detours;
    while (*link && (*link)->initializer != initializer)
        link = &(*link)->next;
    return link;
}

void adapters_note_mapping(uint64_t address, int fd, uint64_t file_offset, const char *path)
{
    if (!table.root[0])
        runtime_table_read(&table, process.translator_path);
    struct loaded_elf *part = loader_part(path);
    struct elf_file file;
    if (part ? part->segments != NULL : !runtime_table_lists(&table, path))
        return;
    if (!read_mapped(&file, address, fd, file_offset))
        return;
    if (part) {
        *part = (struct loaded_elf){
            file.bias, (const Elf64_Phdr *)(file.bias + file.header.e_phoff), file.header.e_phnum};
        return;
    }
    uint64_t initializer = initializer_of(&file);
    struct detour **link = link_to(initializer);
    if (initializer && !*link) {
        *link = heap_allocate(&lasting_heap, sizeof **link);
        (*link)->initializer = initializer;
    }
}

static void *loader_function(const char *name)
{
    const Elf64_Sym *symbol = loaded_elf_symbol(&libc, name);
    if (symbol)
        return (void *)(libc.bias + symbol->st_value);
    symbol = loaded_elf_symbol(&libdl, name);
    return symbol ? (void *)(libdl.bias + symbol->st_value) : NULL;
}

// The one function of the translator that runs as the program's code. It returns into the
// initializer, with the stack as the loader left it, so the process may go native meanwhile.
__attribute__((force_align_arg_pointer)) static void load_adapter(const void *initializer)
{
    void *open = loader_function("dlopen"), *find = loader_function("dlsym");
    if (open && find)
        runtime_table_adapt(&table, initializer, open, find);
}

static bool set_out(struct detour *detour, struct thread *thread)
{
    struct registers calling = thread->context.registers;
    if (!arch_prepare_call(&calling, detour->initializer))
        return false;
    detour->counter_count = counters_in_use();
    size_t size = detour->counter_count * sizeof *detour->counters;
    long copy = process_map(size, 0);
    if (raw_failed(copy))
        return false;
    detour->counters = memcpy((void *)copy, thread_counters(thread), size);
    detour->thread = thread;
    thread->idleness.keeps_array = true;
    detour->registers = thread->context.registers;
    detour->counts = thread->context.counts;
    calling.of[FIRST_ARGUMENT] = detour->initializer;
    thread->context.registers = calling;
    thread->pc = (uint64_t)load_adapter;
    return true;
}

// The detour began and ended with an indirect branch, so the counters add up without it.
static void come_back(const struct detour *detour, struct thread *thread)
{
    uint64_t *counters = thread_counters(thread);
    size_t size = detour->counter_count * sizeof *counters;
    memcpy(counters, detour->counters, size);
    memset(counters + detour->counter_count, 0, counters_in_use() * sizeof *counters - size);
    own_memory_unmap(detour->counters, size);
    thread->idleness.keeps_array = false;
    thread->context.registers = detour->registers;
    thread->context.counts = detour->counts;
}

bool adapters_divert(struct thread *thread)
{
    struct detour **link = link_to(thread->pc), *detour = *link;
    if (!detour)
        return false;
    if (!detour->thread && set_out(detour, thread))
        return true;
    if (detour->thread == thread)
        come_back(detour, thread);
    *link = detour->next;
    return false;
}

bool adapters_are_loading(void)
{
    const struct detour *detour = detours;
    while (detour && !detour->thread)
        detour = detour->next;
    return detour != NULL;
}
