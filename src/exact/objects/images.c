#include "exact/objects/images.h"

#include <fcntl.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/objects/allocators.h"
#include "exact/objects/elf_symbols.h"
#include "exact/simulation/setup.h"
#include "exact/thread.h"

uint32_t images_generation;

// One for each module, for good, so that the list can be read without the lock.
static struct image *images;

static struct image *image_of(const struct ledger_module *module)
{
    struct image *image = images;
    while (image && image->module != module)
        image = image->next;
    if (image)
        return image;
    image = heap_allocate(&lasting_heap, sizeof *image);
    *image = (struct image){.next = images, .module = module};
    __atomic_store_n(&images, image, __ATOMIC_RELEASE);
    return image;
}

static const Elf64_Phdr *code_segment(const struct elf_file *file, uint64_t file_offset)
{
    for (const Elf64_Phdr *at = file->segments; at < file->segments + file->header.e_phnum; at++) {
        if (at->p_type == PT_LOAD && (at->p_flags & PF_X) &&
            file_offset >= ALIGN_DOWN(at->p_offset, PAGE) &&
            file_offset < at->p_offset + at->p_filesz)
            return at;
    }
    return NULL;
}

static struct range whole_of(const struct elf_file *file)
{
    struct range whole = {UINT64_MAX, 0};
    for (const Elf64_Phdr *at = file->segments; at < file->segments + file->header.e_phnum; at++) {
        if (at->p_type != PT_LOAD)
            continue;
        whole.start = MIN_OF(whole.start, file->bias + at->p_vaddr);
        whole.end = MAX_OF(whole.end, file->bias + at->p_vaddr + at->p_memsz);
    }
    return whole;
}

// The linker gives a static program no index.
static void find_frames(struct image *image, const struct elf_file *file)
{
    const Elf64_Phdr *index = elf_file_segment(file, PT_GNU_EH_FRAME);
    Elf64_Shdr section;
    image->frame_index = index ? file->bias + index->p_vaddr : 0;
    if (!index && elf_find_section(file, SHT_PROGBITS, ".eh_frame", &section))
        image->frames = (struct range){file->bias + section.sh_addr,
                                       file->bias + section.sh_addr + section.sh_size};
}

void images_add(uint64_t address, int fd, uint64_t file_offset, const struct ledger_module *module)
{
    struct elf_file file;
    const Elf64_Phdr *code = simulation.mode && fd >= 0 && elf_file_init(&file, fd)
                                 ? code_segment(&file, file_offset)
                                 : NULL;
    if (!code)
        return;
    file.bias = address - (code->p_vaddr - code->p_offset + file_offset);
    struct image *image = image_of(module);
    bool is_program = range_holds(process.program, address);
    image->bias = file.bias;
    image->whole = whole_of(&file);
    image->code.start = file.bias + code->p_vaddr;
    image->code.end = image->code.start + code->p_filesz;
    image->code_offset = code->p_offset;
    find_frames(image, &file);
    image->is_allocator =
        allocators_add(&file, is_program && !elf_file_segment(&file, PT_INTERP)) && !is_program;
}

void images_remove(struct range range)
{
    for (struct image *image = images; image; image = image->next) {
        if (!ranges_overlap(image->code, range))
            continue;
        allocators_remove(image->code);
        image->whole = image->code = (struct range){0};
        images_generation++;
    }
}

const struct image *images_with_code(uint64_t address)
{
    const struct image *image = images;
    while (image && !range_holds(image->code, address))
        image = image->next;
    return image;
}

static void add_variable(const Elf64_Sym *symbol, const char *name, void *state)
{
    (void)name;
    struct image *image = state;
    if (symbol->st_size)
        image->variables[image->variable_count++] =
            (struct range){symbol->st_value, symbol->st_value + symbol->st_size};
}

// Shell's sort. Of variables that start together, the longest comes last.
static void sort_variables(struct range *variables, size_t count)
{
    for (size_t gap = count; gap > 1;) {
        gap = gap / 3 + 1;
        for (size_t i = gap, at; i < count; i++) {
            struct range moved = variables[i];
            for (at = i; at >= gap && (COMPARE(variables[at - gap].start, moved.start)
                                           ?: COMPARE(variables[at - gap].end, moved.end)) > 0;
                 at -= gap)
                variables[at] = variables[at - gap];
            variables[at] = moved;
        }
    }
}

static void read_variables(struct image *image)
{
    long fd = raw_syscall(SYS_openat, AT_FDCWD, image->module->path,
                          O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    struct elf_file file;
    Elf64_Shdr table;
    if (fd < 0)
        return;
    if (elf_file_init(&file, (int)fd) && (elf_find_section(&file, SHT_SYMTAB, NULL, &table) ||
                                          elf_find_section(&file, SHT_DYNSYM, NULL, &table)))
        image->variables = simulation_map(table.sh_size / sizeof(Elf64_Sym) * sizeof(struct range));
    if (image->variables) {
        elf_each_symbol(&file, &table, STT_OBJECT, false, add_variable, image);
        sort_variables(image->variables, image->variable_count);
    }
    raw_syscall(SYS_close, fd);
}

// Most processes end before their first burst, so symbols are read only once they are needed.
static void need_variables(struct image *image)
{
    if (__atomic_load_n(&image->has_read_variables, __ATOMIC_ACQUIRE))
        return;
    bool held = thread_self()->holds_lock;
    if (!held)
        process_lock();
    if (!image->has_read_variables)
        read_variables(image);
    __atomic_store_n(&image->has_read_variables, true, __ATOMIC_RELEASE);
    if (!held)
        process_unlock();
}

static uint64_t variable_at(const struct image *image, uint64_t address)
{
    size_t low = 0;
    for (size_t high = image->variable_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (image->variables[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low && range_holds(image->variables[low - 1], address) ? image->variables[low - 1].start
                                                                  : 0;
}

bool images_name_variable(uint64_t address, union ledger_name *name)
{
    struct image *image = __atomic_load_n(&images, __ATOMIC_ACQUIRE);
    while (image && !range_holds(image->whole, address))
        image = image->next;
    if (!image)
        return false;
    need_variables(image);
    *name = (union ledger_name){.offset = variable_at(image, address - image->bias),
                                .owner = image->module->number,
                                .kind = DATA_STATIC};
    return true;
}
