// LLVM registers the object file as the compiler wrote it, with only the addresses of its sections
// filled in. Its debug information and unwinding rules are relocated here, as a linker would.
#include "symbols/generated/gdb_object.h"

#include "base/cleanup.h"
#include "isa/machine_code.h"

struct gdb_object {
    struct elf_file *file;
    size_t holders;
    bool is_relocatable;
    bool is_prepared;
    struct debug_info *debug_info;
    Dwarf_CFI *cfi;
};

struct relocation_form {
    uint32_t type;
    uint8_t size;
    bool is_relative;
};

static const struct relocation_form forms[] = {
#if defined(__x86_64__)
    {R_X86_64_64, 8, false},
    {R_X86_64_32, 4, false},
    {R_X86_64_PC64, 8, true},
    {R_X86_64_PC32, 4, true},
#else
    {R_AARCH64_ABS64, 8, false},
    {R_AARCH64_ABS32, 4, false},
    {R_AARCH64_PREL64, 8, true},
    {R_AARCH64_PREL32, 4, true},
#endif
};

static bool read_section(const struct gdb_object *object, size_t index, GElf_Shdr *header)
{
    return index && index < SHN_LORESERVE &&
           gelf_getshdr(elf_getscn(object->file->elf, index), header);
}

// A section that is not loaded counts from 0, whatever address the compiler has given it.
static uint64_t value_of(const struct gdb_object *object, const GElf_Sym *symbol)
{
    GElf_Shdr section;
    bool is_loaded = object->is_relocatable && read_section(object, symbol->st_shndx, &section) &&
                     section.sh_flags & SHF_ALLOC;
    return symbol->st_value + (is_loaded ? section.sh_addr : 0);
}

// A relative value is stored as libdw will take it: from the section's address, loaded or not.
static void relocate_section(const struct gdb_object *object, Elf_Scn *table,
                             const GElf_Shdr *header)
{
    GElf_Shdr target;
    uint64_t file_size = (uint64_t)object->file->status.st_size;
    if (!read_section(object, header->sh_info, &target) || target.sh_flags & SHF_EXECINSTR ||
        target.sh_offset > file_size || target.sh_size > file_size - target.sh_offset)
        return;
    Elf_Data *entries = elf_getdata(table, NULL);
    Elf_Data *symbols = elf_getdata(elf_getscn(object->file->elf, header->sh_link), NULL);
    GElf_Rela entry;
    GElf_Sym symbol;
    for (int i = 0; gelf_getrela(entries, i, &entry); i++) {
        const struct relocation_form *form = forms;
        while (form < forms + COUNT_OF(forms) && form->type != GELF_R_TYPE(entry.r_info))
            form++;
        if (form == forms + COUNT_OF(forms) || target.sh_size < form->size ||
            entry.r_offset > target.sh_size - form->size ||
            !gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), &symbol))
            continue;
        uint64_t value = value_of(object, &symbol) + (uint64_t)entry.r_addend -
                         (form->is_relative ? target.sh_addr + entry.r_offset : 0);
        memcpy(object->file->image + target.sh_offset + entry.r_offset, &value, form->size);
    }
}

static void prepare(struct gdb_object *object)
{
    if (object->is_prepared)
        return;
    object->is_prepared = true;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         object->is_relocatable && (section = elf_nextscn(object->file->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA)
            relocate_section(object, section, &header);
    error_destroy(debug_info_create(object->file, &object->debug_info));
    object->cfi = dwarf_getcfi_elf(object->file->elf);
}

static void announce(struct gdb_object *object, uint64_t time_ns,
                     struct announcements *announcements)
{
    GElf_Shdr table;
    GElf_Sym symbol;
    Elf_Data *symbols =
        elf_getdata(elf_file_section_of_type(object->file, SHT_SYMTAB, &table), NULL);
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        const char *name = elf_strptr(object->file->elf, table.sh_link, symbol.st_name);
        uint64_t start = value_of(object, &symbol);
        if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF || !name ||
            !*name || !announcement_is_sound(start, symbol.st_size))
            continue;
        *array_push(&announcements->all) = (struct announcement){
            .start = start,
            .end = start + symbol.st_size,
            .symbol = arena_keep(&announcements->arena, text_copy(name)),
            .time_ns = time_ns,
            .object = object,
        };
    }
}

struct gdb_object *gdb_object_create(char *bytes, size_t size, uint64_t time_ns,
                                     struct announcements *announcements)
{
    struct gdb_object *object = memory_zeroed(1, sizeof *object);
    size_t before = announcements->all.count;
    GElf_Ehdr header;
    object->holders = 1;
    error_destroy(elf_file_open_image(bytes, size, &object->file));
    if (object->file && gelf_getehdr(object->file->elf, &header) &&
        header.e_machine == MACHINE_ID) {
        object->is_relocatable = header.e_type == ET_REL;
        announce(object, time_ns, announcements);
    }
    if (announcements->all.count == before)
        gdb_object_release(TAKE(object));
    return object;
}

struct gdb_object *gdb_object_hold(struct gdb_object *object)
{
    if (object)
        object->holders++;
    return object;
}

void gdb_object_release(struct gdb_object *object)
{
    if (!object || --object->holders)
        return;
    dwarf_cfi_end(object->cfi);
    debug_info_destroy(object->debug_info);
    elf_file_close(object->file);
    free(object);
}

struct source_position gdb_object_position(struct gdb_object *object, uint64_t address)
{
    prepare(object);
    return object->debug_info ? debug_info_find(object->debug_info, address)
                              : (struct source_position){0};
}

Dwarf_Frame *gdb_object_unwind_rules(struct gdb_object *object, uint64_t address)
{
    Dwarf_Frame *rules = NULL;
    prepare(object);
    return dwarf_cfi_addrframe(object->cfi, address, &rules) == 0 ? rules : NULL;
}
