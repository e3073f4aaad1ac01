#include "symbols/module.h"

#include "symbols/compilers.h"
#include "symbols/debug_file.h"
#include "symbols/module_parts.h"
#include "symbols/waits.h"

// libdw inflates every compressed section when it opens a file; plain ones cost next to nothing.
enum {
    INFLATE_NS_PER_BYTE = 20
};

void module_rename(struct module *module, const char *path)
{
    free(module->path);
    free(module->anywhere.name);
    module->path = text_copy(path);
    const char *slash = strrchr(module->path, '/');
    module->name = slash ? slash + 1 : module->path;
    module->anywhere.name = strcmp(path, GENERATED_PATH) != 0
                                ? text_format("[unknown in %s]", module->name)
                                : text_copy("[generated code]");
}

struct module *module_create(const char *path, const char *build_id, struct elf_file *file,
                             struct error *problem, struct wait_rules *wait_rules)
{
    struct module *module = memory_zeroed(1, sizeof *module);
    module_rename(module, path);
    module->build_id = build_id ? text_copy(build_id) : NULL;
    module->file = file;
    module->problem = problem;
    module->wants_lines = file && elf_file_is_program(file);
    module->wait_rules = wait_rules;
    return module;
}

void module_destroy(struct module *module)
{
    places_deinit(&module->places);
    waits_destroy(module->waits);
    functions_destroy(module->functions);
    debug_info_destroy(module->debug_info);
    dwarf_cfi_end(module->cfi);
    elf_file_close(module->debug_file);
    elf_file_close(module->file);
    error_destroy(module->problem);
    free(module->anywhere.name);
    free(module->compiler);
    free(module->build_id);
    free(module->path);
    free(module);
}

const char *module_path(const struct module *module)
{
    return module->path;
}

const char *module_problem(const struct module *module)
{
    if (module->problem)
        return module->problem->message;
    return elf_file_is_intact(module->file) ? NULL : "the file was overwritten after it ran";
}

static bool has_dwarf(const struct elf_file *file)
{
    GElf_Shdr header;
    return file && (elf_file_section(file, ".debug_info", &header) ||
                    elf_file_section(file, ".zdebug_info", &header));
}

static const struct elf_file *debug_file(struct module *module)
{
    if (!module->sought_debug_file && module->file && !has_dwarf(module->file))
        module->debug_file = debug_file_open(module->file, module->path);
    module->sought_debug_file = true;
    return module->debug_file;
}

static const struct elf_file *file_with_dwarf(struct module *module)
{
    const struct elf_file *file = debug_file(module) ? module->debug_file : module->file;
    return has_dwarf(file) ? file : NULL;
}

static struct debug_info *debug_info(struct module *module)
{
    if (!module->sought_debug_info && file_with_dwarf(module))
        module->debug_info = debug_info_create(file_with_dwarf(module));
    module->sought_debug_info = true;
    return module->debug_info;
}

static struct functions *functions(struct module *module)
{
    if (!module->functions)
        module->functions = functions_create(module->file, debug_file(module), module->name);
    return module->functions;
}

const char *module_compiler(struct module *module)
{
    if (!module->sought_compiler && module->file) {
        if ((module->wants_lines || !module_lines_cost_ns(module)) && debug_info(module))
            module->compiler = compilers_from_dwarf(debug_info_dwarf(module->debug_info));
        if (!module->compiler)
            module->compiler = compilers_from_comment(module->file);
        if (!module->compiler && debug_file(module))
            module->compiler = compilers_from_comment(module->debug_file);
    }
    module->sought_compiler = true;
    return module->compiler;
}

void module_want_lines(struct module *module)
{
    module->wants_lines = true;
}

uint64_t module_lines_cost_ns(struct module *module)
{
    const struct elf_file *file = file_with_dwarf(module);
    uint64_t cost = 0;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->elf, section));)
        if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_COMPRESSED))
            cost += header.sh_size * INFLATE_NS_PER_BYTE;
    return cost;
}

const char *module_why_no_lines(struct module *module)
{
    if (!file_with_dwarf(module))
        return "it has no debug information (build it with -g, or install its debug package)";
    if (!module->wants_lines)
        return "it took too little of the run to be worth reading its debug information";
    return debug_info(module) ? NULL : "its debug information cannot be read";
}

const struct function *module_function(struct module *module, uint64_t offset)
{
    uint64_t address = 0;
    return module->file && elf_file_address(module->file, offset, &address)
               ? functions_find(functions(module), address)
               : &module->anywhere;
}

const char *module_function_name(struct module *module, uint64_t offset)
{
    return module_function(module, offset)->name;
}

bool module_function_start(struct module *module, uint64_t offset, uint64_t *start_offset)
{
    const struct function *function = module_function(module, offset);
    return function->end && elf_file_offset(module->file, function->start, start_offset);
}

uint64_t module_address(const struct module *module, uint64_t offset)
{
    uint64_t address = offset;
    if (module->file)
        elf_file_address(module->file, offset, &address);
    return address;
}

const struct code_place *module_place(struct module *module, uint64_t offset)
{
    const struct function *function = module_function(module, offset);
    struct source_position position = {0};
    if (function != &module->anywhere && module->wants_lines && debug_info(module))
        position = debug_info_find(module->debug_info, module_address(module, offset));
    return places_intern(&module->places, function, position);
}

static struct waits *waits(struct module *module)
{
    if (!module->waits)
        module->waits =
            waits_create(module->wait_rules, module->name, module->file, functions(module));
    return module->waits;
}

enum code_activity module_activity(struct module *module, uint64_t offset)
{
    const struct function *function = module_function(module, offset);
    return function == &module->anywhere
               ? CODE_WORKS
               : waits_activity(waits(module), function, module_address(module, offset));
}

bool module_is_runtime_at(struct module *module, uint64_t offset)
{
    const struct function *function = module_function(module, offset);
    return function != &module->anywhere && waits_is_runtime(waits(module), function);
}

static Dwarf_CFI *debug_frame(struct module *module)
{
    const struct elf_file *file = file_with_dwarf(module);
    GElf_Shdr header;
    bool present = file && (elf_file_section(file, ".debug_frame", &header) ||
                            elf_file_section(file, ".zdebug_frame", &header));
    return present && debug_info(module) ? dwarf_getcfi(debug_info_dwarf(module->debug_info))
                                         : NULL;
}

Dwarf_Frame *module_unwind_rules(struct module *module, uint64_t offset)
{
    uint64_t address = 0;
    if (!module->file || !elf_file_address(module->file, offset, &address))
        return NULL;
    if (!module->sought_cfi) {
        module->sought_cfi = true;
        module->cfi = dwarf_getcfi_elf(module->file->elf);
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

size_t module_read(const struct module *module, uint64_t offset, void *to, size_t size)
{
    return module->file ? elf_file_read(module->file, offset, to, size) : 0;
}
