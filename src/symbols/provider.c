#include "symbols/provider.h"

#include "base/python_paths.h"
#include "symbols/elf_provider.h"
#include "symbols/generated/provider.h"
#include "symbols/module_parts.h"
#include "symbols/python_parts.h"

static struct error *open_generated(const char *path, struct elf_file **file)
{
    (void)path, (void)file;
    return NULL;
}

static struct error *open_vdso(const char *path, struct elf_file **file)
{
    (void)path;
    return elf_file_open_vdso(file);
}

static const struct symbol_provider providers[] = {
    {GENERATED_PATH, open_generated, generated_provider_function, generated_provider_position,
     NULL},
    {VDSO_PATH, open_vdso, elf_provider_function, elf_provider_position, elf_provider_unwind_rules},
    {PYTHON_MODULE, python_provider_open, python_provider_function, python_provider_position, NULL},
    {NULL, elf_file_open, elf_provider_function, elf_provider_position, elf_provider_unwind_rules},
};

const struct symbol_provider *provider_of(const char *path)
{
    const struct symbol_provider *provider = providers;
    while (provider->path && strcmp(provider->path, path) != 0)
        provider++;
    return provider;
}
