// The dynamic linker binds a call when it is first made, and so inside the first region.
#include <dlfcn.h>
#include <link.h>

#include "base/macros.h"
#include "runtime/regions/regions.h"

struct lazy_calls {
    const Elf64_Rela *relocations;
    size_t size;
    const Elf64_Sym *symbols;
    const char *names;
};

// glibc makes these addresses absolute if it can write to them; other C libraries do not.
static const void *address_in(const struct dl_phdr_info *module, const Elf64_Dyn *entry)
{
    Elf64_Addr address = entry->d_un.d_ptr;
    return (const void *)(address < module->dlpi_addr ? module->dlpi_addr + address : address);
}

static bool starts_with(const char *name, const char *prefix)
{
    while (*prefix && *name == *prefix)
        name++, prefix++;
    return !*prefix;
}

// The others are not worth reading: every MPI and OpenMP program comes this way.
static bool needs_one_of_ours(const Elf64_Dyn *entry, const char *names)
{
    static const char *const ours[] = {"libfathom.", "libhpm.", "libpshwpc.", "libperfsuite."};
    for (; entry->d_tag != DT_NULL; entry++) {
        for (size_t i = 0; entry->d_tag == DT_NEEDED && i < COUNT_OF(ours); i++) {
            if (starts_with(names + entry->d_un.d_val, ours[i]))
                return true;
        }
    }
    return false;
}

// None if the module was bound when it was loaded: its table may then be read-only.
static struct lazy_calls lazy_calls_of(const struct dl_phdr_info *module, const Elf64_Dyn *first)
{
    struct lazy_calls calls = {0};
    for (const Elf64_Dyn *entry = first; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_BIND_NOW ||
            (entry->d_tag == DT_FLAGS && entry->d_un.d_val & DF_BIND_NOW) ||
            (entry->d_tag == DT_FLAGS_1 && entry->d_un.d_val & DF_1_NOW))
            return (struct lazy_calls){0};
        if (entry->d_tag == DT_JMPREL)
            calls.relocations = address_in(module, entry);
        else if (entry->d_tag == DT_PLTRELSZ)
            calls.size = entry->d_un.d_val;
        else if (entry->d_tag == DT_SYMTAB)
            calls.symbols = address_in(module, entry);
        else if (entry->d_tag == DT_STRTAB)
            calls.names = address_in(module, entry);
    }
    bool whole = calls.relocations && calls.symbols && calls.names;
    return whole && needs_one_of_ours(first, calls.names) ? calls : (struct lazy_calls){0};
}

static void bind(const struct dl_phdr_info *module, struct lazy_calls calls, const char *prefix)
{
    for (size_t i = 0; i < calls.size / sizeof *calls.relocations; i++) {
        const Elf64_Rela *relocation = &calls.relocations[i];
        const Elf64_Sym *symbol = &calls.symbols[ELF64_R_SYM(relocation->r_info)];
        const char *name = calls.names + symbol->st_name;
        // A function whose address the program takes has that of the very stub that we would bind.
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_value ||
            !starts_with(name, prefix))
            continue;
        void *function = dlsym(RTLD_DEFAULT, name);
        if (function)
            *(void **)(module->dlpi_addr + relocation->r_offset) = function;
        else
            dlerror();
    }
}

static int bind_module(struct dl_phdr_info *module, size_t size, void *prefix)
{
    (void)size;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &module->dlpi_phdr[i];
        if (segment->p_type == PT_DYNAMIC)
            bind(module,
                 lazy_calls_of(module, (const void *)(module->dlpi_addr + segment->p_vaddr)),
                 prefix);
    }
    return 0;
}

void regions_bind_calls(const char *prefix)
{
    dl_iterate_phdr(bind_module, (void *)prefix);
}
