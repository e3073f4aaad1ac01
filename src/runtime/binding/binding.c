#include "runtime/binding/binding.h"

#include <link.h>
#include <string.h>
#include <unistd.h>

struct rebinding {
    const struct loaded_elf *library;
    const struct binding *bindings;
    size_t count;
    struct loaded_elf_editor editor;
};

static struct loaded_elf_editor editor_of(const struct loaded_elf *object)
{
    return (struct loaded_elf_editor){.object = object, .page_size = (uint64_t)getpagesize()};
}

// NULL also for what is wrapped already, and for a function that a resolver chooses.
static Elf64_Sym *own_function(const struct loaded_elf *library, const char *name)
{
    Elf64_Sym *symbol = loaded_elf_symbol(library, name);
    return symbol && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
                   loaded_elf_holds(library, library->bias + symbol->st_value)
               ? symbol
               : NULL;
}

// A slot that leads elsewhere, as to the program's own tool or to an older version, is left alone.
static void rebind_slot(const char *name, uint64_t *slot, void *state)
{
    struct rebinding *rebinding = state;
    const struct loaded_elf *library = rebinding->library;
    uint64_t target;
    memcpy(&target, slot, sizeof target);
    const Elf64_Sym *symbol = own_function(library, name);
    if (!symbol || library->bias + symbol->st_value != target)
        return;
    for (size_t i = 0; i < rebinding->count; i++) {
        if (strcmp(rebinding->bindings[i].name, name) == 0) {
            loaded_elf_store(&rebinding->editor, slot, (uint64_t)rebinding->bindings[i].wrapper);
            return;
        }
    }
}

static int rebind_object(struct dl_phdr_info *info, size_t size, void *state)
{
    (void)size;
    struct rebinding *rebinding = state;
    struct loaded_elf object = {info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    rebinding->editor = editor_of(&object);
    loaded_elf_each_import(&object, loaded_elf_code(rebinding->library), rebind_slot, rebinding);
    loaded_elf_finish(&rebinding->editor);
    return 0;
}

static int leads_to_wrapper(struct dl_phdr_info *info, size_t size, void *state)
{
    (void)size;
    const struct binding *binding = state;
    struct loaded_elf object = {info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    const Elf64_Sym *symbol = loaded_elf_symbol(&object, binding->name);
    return symbol && object.bias + symbol->st_value == (uint64_t)binding->wrapper;
}

bool binding_wrap(const struct library *library, const struct binding *bindings, size_t count)
{
    const struct loaded_elf *elf = &library->elf;
    for (size_t i = 0; i < count; i++) {
        if (*bindings[i].real && own_function(elf, bindings[i].name) &&
            dl_iterate_phdr(leads_to_wrapper, (void *)&bindings[i]))
            return false;
    }
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        const Elf64_Sym *symbol = own_function(elf, bindings[i].name);
        if (symbol)
            *bindings[i].real = (void *)(elf->bias + symbol->st_value);
        any |= symbol != NULL;
    }
    if (!any)
        return true;
    dl_iterate_phdr(rebind_object,
                    &(struct rebinding){.library = elf, .bindings = bindings, .count = count});
    struct loaded_elf_editor editor = editor_of(elf);
    for (size_t i = 0; i < count; i++) {
        Elf64_Sym *symbol = own_function(elf, bindings[i].name);
        if (symbol)
            loaded_elf_store(&editor, &symbol->st_value, (uint64_t)bindings[i].wrapper - elf->bias);
    }
    loaded_elf_finish(&editor);
    return true;
}

static int take_first(struct dl_phdr_info *info, size_t size, void *program)
{
    (void)size;
    *(struct loaded_elf *)program =
        (struct loaded_elf){info->dlpi_addr, info->dlpi_phdr, info->dlpi_phnum};
    return 1;
}

void *binding_find(const struct library *library, const char *name)
{
    const Elf64_Sym *symbol = loaded_elf_symbol(&library->elf, name);
    if (!symbol)
        return NULL;
    if (ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT) {
        struct loaded_elf program;
        dl_iterate_phdr(take_first, &program);
        const Elf64_Sym *copy = loaded_elf_symbol(&program, name);
        if (copy)
            return (void *)(program.bias + copy->st_value);
    }
    return (void *)(library->elf.bias + symbol->st_value);
}

// NOLINTNEXTLINE(readability-non-const-parameter): the type of a visitor
static void strike_out(const char *name, uint64_t *slot, void *state)
{
    (void)slot;
    const char **wanted = state;
    if (*wanted && strcmp(*wanted, name) == 0)
        *wanted = NULL;
}

bool binding_imports(const struct library *library, const char *name)
{
    loaded_elf_each_import(&library->elf, (struct loaded_elf_span){0, UINT64_MAX}, strike_out,
                           &name);
    return !name;
}

bool binding_redirect(const struct library *library, const char *name, void *replacement)
{
    return loaded_elf_redirect(&library->elf, (uint64_t)getpagesize(), name, replacement);
}
