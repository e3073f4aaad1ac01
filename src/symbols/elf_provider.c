#include "symbols/elf_provider.h"

#include "symbols/compilers.h"
#include "symbols/debug_file.h"
#include "symbols/module_parts.h"

// Compressed sections are inflated whole when a file is opened; plain ones cost next to nothing.
enum {
    INFLATE_NS_PER_BYTE = 20
};

static bool has_dwarf(const struct elf_file *file)
{
    GElf_Shdr header;
    return file && elf_file_debug_section(file, "info", &header);
}

static uint64_t inflating_cost_ns(const struct elf_file *file)
{
    uint64_t cost = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_COMPRESSED))
            cost += header.sh_size * INFLATE_NS_PER_BYTE;
    return cost;
}

static struct elf_file *debug_file(struct module *module)
{
    if (module->sought_debug_file)
        return module->debug_file;
    module->sought_debug_file = true;
    if (module->file && !has_dwarf(module->file))
        module->no_lines =
            error_wrap(debug_file_open(module->file, module->path, &module->debug_file),
                       "it has no debug information");
    // The cost is noted now, so that no choice depends on whether they have been read by then.
    const struct elf_file *file = module->debug_file ?: module->file;
    module->lines_cost_ns = has_dwarf(file) ? inflating_cost_ns(file) : 0;
    return module->debug_file;
}

struct elf_file *elf_provider_file_with_dwarf(struct module *module)
{
    struct elf_file *file = debug_file(module) ? module->debug_file : module->file;
    return has_dwarf(file) ? file : NULL;
}

struct debug_info *elf_provider_debug_info(struct module *module)
{
    if (!module->sought_debug_info && elf_provider_file_with_dwarf(module))
        module->no_lines =
            error_wrap(debug_info_create(elf_provider_file_with_dwarf(module), &module->debug_info),
                       "its debug information cannot be read");
    module->sought_debug_info = true;
    return module->debug_info;
}

struct functions *elf_provider_functions(struct module *module)
{
    if (!module->functions)
        module->functions = functions_create(module->file, debug_file(module), module->name);
    return module->functions;
}

const char *module_compiler(struct module *module)
{
    if (!module->sought_compiler && module->file) {
        if ((module->wants_lines || !module_lines_cost_ns(module)) &&
            elf_provider_debug_info(module))
            module->compiler = compilers_from_dwarf(debug_info_dwarf(module->debug_info));
        if (!module->compiler)
            module->compiler = compilers_from_comment(module->file);
        if (!module->compiler && debug_file(module))
            module->compiler = compilers_from_comment(module->debug_file);
    }
    module->sought_compiler = true;
    return module->compiler;
}

uint64_t module_lines_cost_ns(struct module *module)
{
    debug_file(module);
    return module->lines_cost_ns;
}

const char *module_why_no_lines(struct module *module)
{
    if (!module->file)
        return NULL;
    if (!elf_provider_file_with_dwarf(module))
        return module->no_lines
                   ? module->no_lines->message
                   : "it has no debug information (build it with -g, or install its debug package)";
    if (!module->wants_lines && module->deserves_lines)
        return "the run was too short for the time that reading its debug information takes";
    if (!module->wants_lines)
        return "it took too little of the run to be worth reading its debug information";
    return elf_provider_debug_info(module) ? NULL : module->no_lines->message;
}

const char *module_gap(const struct module *module)
{
    const char *gap = module->functions ? functions_problem(module->functions) : NULL;
    return gap || !module->debug_info || !module->wants_lines ? gap
                                                              : debug_info_gap(module->debug_info);
}

const struct function *elf_provider_function(struct module *module, uint64_t offset)
{
    uint64_t address = 0;
    return elf_file_address(module->file, offset, &address)
               ? functions_find(elf_provider_functions(module), address)
               : NULL;
}

struct source_position elf_provider_position(struct module *module, uint64_t offset)
{
    return elf_provider_debug_info(module)
               ? debug_info_find(module->debug_info, module_address(module, offset))
               : (struct source_position){0};
}

static Dwarf_CFI *debug_frame(struct module *module)
{
    const struct elf_file *file = elf_provider_file_with_dwarf(module);
    GElf_Shdr header;
    bool present = file && elf_file_debug_section(file, "frame", &header);
    return present && elf_provider_debug_info(module)
               ? dwarf_getcfi(debug_info_dwarf(module->debug_info))
               : NULL;
}

// libdw overlooks the table of .eh_frame_hdr if that section comes second, as gold puts it, and
// then reads every entry into a tree. It finds the table by the program headers if no section has
// the name .eh_frame, but it then wants all the rest of the file, so that must be mapped.
static Dwarf_CFI *open_cfi(const struct elf_file *file)
{
    GElf_Shdr header, table_header;
    Elf_Scn *entries = elf_file_section(file, ".eh_frame", &header);
    Elf_Scn *table = elf_file_section(file, ".eh_frame_hdr", &table_header);
    Dwarf_CFI *cfi = NULL;
    if (file->bytes && entries && table && elf_ndxscn(table) > elf_ndxscn(entries)) {
        GElf_Shdr nameless = header;
        nameless.sh_name = 0;
        gelf_update_shdr(entries, &nameless);
        cfi = dwarf_getcfi_elf(file->elf);
        gelf_update_shdr(entries, &header);
    }
    return cfi ?: dwarf_getcfi_elf(file->elf);
}

Dwarf_Frame *elf_provider_unwind_rules(struct module *module, uint64_t offset)
{
    uint64_t address = 0;
    if (!elf_file_address(module->file, offset, &address))
        return NULL;
    if (!module->sought_cfi) {
        module->sought_cfi = true;
        module->cfi = open_cfi(module->file);
        if (!elf_file_is_intact(module->file)) {
            dwarf_cfi_end(module->cfi);
            module->cfi = NULL;
        }
    }
    Dwarf_Frame *rules = NULL;
    if (!dwarf_cfi_addrframe(module->cfi, address, &rules) ||
        !dwarf_cfi_addrframe(debug_frame(module), address, &rules))
        return rules;
    return NULL;
}
