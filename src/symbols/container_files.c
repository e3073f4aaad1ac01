#include "symbols/container_files.h"

#include "base/cleanup.h"
#include "base/container.h"
#include "symbols/die_names.h"
#include "symbols/elf_provider.h"
#include "symbols/module_parts.h"

static void keep_sources(Dwarf *dwarf, struct container *container)
{
    Dwarf_Die unit;
    for (Dwarf_CU *at = NULL; dwarf_get_units(dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;) {
        Dwarf_Files *files;
        size_t count = 0;
        if (dwarf_getsrcfiles(&unit, &files, &count) != 0)
            continue;
        for (size_t i = 0; i < count; i++) {
            const char *name = dwarf_filesrc(files, i, NULL, NULL);
            CLEANUP_FREE char *path = name ? die_source_path(&unit, name) : NULL;
            if (path && path[0] == '/')
                container_keep_source(container, path);
        }
    }
}

void container_files_keep(struct symbolizer *symbolizer, struct container *container,
                          bool wants_sources)
{
    struct module *module;
    for (size_t i = 0; (module = symbolizer_known_module(symbolizer, i)); i++) {
        if (module->container != container || module->has_kept_files)
            continue;
        module->has_kept_files = true;
        const struct elf_file *file = elf_provider_file_with_dwarf(module);
        // The host's debug packages are dear to open, and come with no sources.
        struct debug_info *info =
            file && file->container == container ? elf_provider_debug_info(module) : NULL;
        if (info && wants_sources)
            keep_sources(debug_info_dwarf(info), container);
    }
}
