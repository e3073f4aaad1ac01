#include "loader/loaded_elf.h"

#include <string.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"

#if defined(__x86_64__)
#define RELOCATION(x86, arm) R_X86_64_##x86
#else
#define RELOCATION(x86, arm) R_AARCH64_##arm
#endif

enum {
    VERSION_IS_HIDDEN = 0x8000
};

static const Elf64_Phdr *segment_at(const struct loaded_elf *object, uint32_t type,
                                    uint64_t address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type == type && address - object->bias - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

bool loaded_elf_holds(const struct loaded_elf *object, uint64_t address)
{
    return segment_at(object, PT_LOAD, address);
}

struct loaded_elf loaded_elf_self(void)
{
    extern const Elf64_Ehdr __ehdr_start __attribute__((visibility("hidden")));
    uint64_t start = (uint64_t)&__ehdr_start;
    return (struct loaded_elf){start, (const Elf64_Phdr *)(start + __ehdr_start.e_phoff),
                               __ehdr_start.e_phnum};
}

struct range loaded_elf_range(const struct loaded_elf *object)
{
    struct range range = {UINT64_MAX, 0};
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type != PT_LOAD)
            continue;
        range.start = MIN_OF(range.start, object->bias + segment->p_vaddr);
        range.end = MAX_OF(range.end, object->bias + segment->p_vaddr + segment->p_memsz);
    }
    return range;
}

static uint64_t dynamic_value(const struct loaded_elf *object, int64_t tag)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        if (object->segments[i].p_type != PT_DYNAMIC)
            continue;
        const Elf64_Dyn *entry = (const Elf64_Dyn *)(object->bias + object->segments[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++) {
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
        }
    }
    return 0;
}

// glibc adds the bias to these entries in place, unless they are read-only.
static void *dynamic_table(const struct loaded_elf *object, int64_t tag)
{
    uint64_t value = dynamic_value(object, tag);
    return (void *)(!value || loaded_elf_holds(object, value) ? value : object->bias + value);
}

const char *loaded_elf_names(const struct loaded_elf *object, size_t *size)
{
    *size = dynamic_value(object, DT_STRSZ);
    return dynamic_table(object, DT_STRTAB);
}

struct search {
    const char *name;
    Elf64_Sym *symbols;
    const char *names;
    const Elf64_Half *versions;
};

static bool is_wanted(const struct search *search, uint32_t index)
{
    const Elf64_Sym *symbol = &search->symbols[index];
    return symbol->st_shndx != SHN_UNDEF &&
           !(search->versions && search->versions[index] & VERSION_IS_HIDDEN) &&
           strcmp(search->names + symbol->st_name, search->name) == 0;
}

static Elf64_Sym *search_gnu_hash(const struct search *search, const uint32_t *table)
{
    uint32_t bucket_count = table[0], first = table[1], filter_words = table[2], hash = 5381;
    const uint32_t *buckets = table + 4 + (size_t)2 * filter_words;
    const uint32_t *chains = buckets + bucket_count;
    for (const char *at = search->name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index++) {
        uint32_t entry = chains[index - first];
        if ((entry | 1) == (hash | 1) && is_wanted(search, index))
            return &search->symbols[index];
        if (entry & 1)
            break;
    }
    return NULL;
}

Elf64_Sym *loaded_elf_symbol(const struct loaded_elf *object, const char *name)
{
    struct search search = {name, dynamic_table(object, DT_SYMTAB),
                            dynamic_table(object, DT_STRTAB), dynamic_table(object, DT_VERSYM)};
    if (!search.symbols || !search.names)
        return NULL;
    const uint32_t *table = dynamic_table(object, DT_GNU_HASH);
    if (table)
        return search_gnu_hash(&search, table);
    // The older table is rare, and is used only for the number of symbols.
    table = dynamic_table(object, DT_HASH);
    for (uint32_t index = 0; table && index < table[1]; index++) {
        if (is_wanted(&search, index))
            return &search.symbols[index];
    }
    return NULL;
}

struct loaded_elf_span loaded_elf_code(const struct loaded_elf *object)
{
    struct loaded_elf_span span = {UINT64_MAX, 0};
    for (size_t i = 0; i < object->segment_count; i++) {
        const Elf64_Phdr *segment = &object->segments[i];
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        span.first = MIN_OF(span.first, object->bias + segment->p_vaddr);
        span.last = MAX_OF(span.last, object->bias + segment->p_vaddr + segment->p_memsz - 1);
    }
    return span;
}

void loaded_elf_each_import(const struct loaded_elf *object, struct loaded_elf_span targets,
                            loaded_elf_visitor *visit, void *state)
{
    const Elf64_Sym *symbols = dynamic_table(object, DT_SYMTAB);
    const char *names = dynamic_table(object, DT_STRTAB);
    for (int plt = 0; plt < 2; plt++) {
        const Elf64_Rela *entries = dynamic_table(object, plt ? DT_JMPREL : DT_RELA);
        size_t count = dynamic_value(object, plt ? DT_PLTRELSZ : DT_RELASZ) / sizeof *entries;
        for (size_t i = plt ? 0 : dynamic_value(object, DT_RELACOUNT); entries && i < count; i++) {
            uint32_t type = ELF64_R_TYPE(entries[i].r_info);
            if (type != RELOCATION(JUMP_SLOT, JUMP_SLOT) &&
                type != RELOCATION(GLOB_DAT, GLOB_DAT) && type != RELOCATION(64, ABS64))
                continue;
            uint64_t *slot = (uint64_t *)(object->bias + entries[i].r_offset), target;
            memcpy(&target, slot, sizeof target);
            if (target >= targets.first && target <= targets.last)
                visit(names + symbols[ELF64_R_SYM(entries[i].r_info)].st_name, slot, state);
        }
    }
}

// Describes the pages around `address` that the loader protected alike.
static void find_part(struct loaded_elf_editor *editor, uint64_t address)
{
    const struct loaded_elf *object = editor->object;
    const Elf64_Phdr *sealed = segment_at(object, PT_GNU_RELRO, address);
    const Elf64_Phdr *segment = sealed ?: segment_at(object, PT_LOAD, address);
    if (!segment || (!sealed && segment->p_flags & PF_W))
        return;
    uint64_t start = object->bias + segment->p_vaddr, end = start + segment->p_memsz;
    end = sealed ? ALIGN_DOWN(end, editor->page_size) : ALIGN_UP(end, editor->page_size);
    editor->start = ALIGN_DOWN(start, editor->page_size);
    editor->size = address < end ? end - editor->start : 0;
    editor->protection = PROT_READ | (!sealed && segment->p_flags & PF_X ? PROT_EXEC : 0);
}

void loaded_elf_store(struct loaded_elf_editor *editor, uint64_t *word, uint64_t value)
{
    if ((uint64_t)word - editor->start >= editor->size) {
        loaded_elf_finish(editor);
        find_part(editor, (uint64_t)word);
        if (editor->size && raw_syscall(SYS_mprotect, editor->start, editor->size,
                                        editor->protection | PROT_WRITE) != 0) {
            editor->size = 0;
            return;
        }
    }
    memcpy(word, &value, sizeof value);
}

void loaded_elf_finish(struct loaded_elf_editor *editor)
{
    if (editor->size)
        raw_syscall(SYS_mprotect, editor->start, editor->size, editor->protection);
    editor->size = 0;
}

struct redirection {
    struct loaded_elf_editor editor;
    const char *name;
    uint64_t replacement;
    bool found;
};

static void redirect_slot(const char *name, uint64_t *slot, void *state)
{
    struct redirection *redirection = state;
    if (strcmp(name, redirection->name) != 0)
        return;
    redirection->found = true;
    if (*slot != redirection->replacement)
        loaded_elf_store(&redirection->editor, slot, redirection->replacement);
}

bool loaded_elf_redirect(const struct loaded_elf *object, uint64_t page_size, const char *name,
                         void *replacement)
{
    struct redirection redirection = {
        {.object = object, .page_size = page_size}, name, (uint64_t)replacement, false};
    loaded_elf_each_import(object, (struct loaded_elf_span){0, UINT64_MAX}, redirect_slot,
                           &redirection);
    loaded_elf_finish(&redirection.editor);
    return redirection.found;
}
