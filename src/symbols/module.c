#include "symbols/module.h"

#include "base/system_paths.h"
#include "symbols/elf_provider.h"
#include "symbols/generated/provider.h"
#include "symbols/module_parts.h"
#include "symbols/python_parts.h"
#include "symbols/variables.h"
#include "symbols/waits.h"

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
    module->provider = problem ? NULL : provider_of(path);
    module->wants_lines = file ? elf_file_is_program(file) : !problem;
    if (file)
        module->built = file->status.st_mtim;
    else
        clock_gettime(CLOCK_REALTIME, &module->built);
    module->wait_rules = wait_rules;
    return module;
}

void module_destroy(struct module *module)
{
    places_deinit(&module->places);
    python_code_destroy(module->python);
    waits_destroy(module->waits);
    variables_destroy(module->variables);
    generated_functions_destroy(module->generated);
    functions_destroy(module->functions);
    debug_info_destroy(module->debug_info);
    dwarf_cfi_end(module->cfi);
    elf_file_close(module->debug_file);
    elf_file_close(module->file);
    error_destroy(module->problem);
    error_destroy(module->no_lines);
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

bool module_is_systems(const struct module *module)
{
    return module->path[0] == '[' || path_is_systems(module->path);
}

bool module_is_fathoms(const struct module *module)
{
    return path_is_fathoms(module->path);
}

const char *module_problem(const struct module *module)
{
    if (module->problem)
        return module->problem->message;
    return !module->file || elf_file_is_intact(module->file)
               ? NULL
               : "the file was overwritten after it ran";
}

void module_want_lines(struct module *module)
{
    module->wants_lines = true;
    module->last_reach = 0;
}

void module_want_lines_within(struct module *module, uint64_t affordable_ns)
{
    module->deserves_lines = true;
    if (module_lines_cost_ns(module) <= affordable_ns)
        module_want_lines(module);
}

void module_expect_lines_within(struct module *module, uint64_t affordable_ns)
{
    module->expects_lines |= module_lines_cost_ns(module) <= affordable_ns;
}

bool module_prepares_lines(const struct module *module)
{
    return module->wants_lines || module->expects_lines;
}

const struct function *module_function(struct module *module, uint64_t offset)
{
    const struct function *function =
        module->provider ? module->provider->function(module, offset) : NULL;
    return function ?: &module->anywhere;
}

const struct function *module_function_at_address(struct module *module, uint64_t address)
{
    return module->file ? functions_find(elf_provider_functions(module), address)
                        : generated_provider_function(module, address);
}

const char *module_symbol_in_slot(struct module *module, uint64_t slot)
{
    return module->file ? functions_symbol_in_slot(elf_provider_functions(module), slot) : NULL;
}

const char *module_function_name(struct module *module, uint64_t offset)
{
    return module_function(module, offset)->name;
}

bool module_function_start(struct module *module, uint64_t offset, uint64_t *start_offset)
{
    const struct function *function = module_function(module, offset);
    *start_offset = function->start;
    return function->end &&
           (!module->file || elf_file_offset(module->file, function->start, start_offset));
}

uint64_t module_address(const struct module *module, uint64_t offset)
{
    uint64_t address = offset;
    if (module->file)
        elf_file_address(module->file, offset, &address);
    return address;
}

uint64_t module_function_reach(struct module *module, uint64_t offset)
{
    uint64_t address = 0;
    return module->file && elf_file_address(module->file, offset, &address)
               ? functions_reach(elf_provider_functions(module), address)
               : 1;
}

static const struct code_place *find_place(struct module *module, uint64_t offset, uint64_t *reach)
{
    const struct function *function = module_function(module, offset);
    struct source_position position = {0};
    *reach = module_function_reach(module, offset);
    struct debug_info *info =
        *reach > 1 && module->wants_lines ? elf_provider_debug_info(module) : NULL;
    if (info) {
        uint64_t address = module_address(module, offset), end = address + *reach;
        position = debug_info_find_until(info, address, &end);
        *reach = MAX_OF(end, address + 1) - address;
    } else if (function != &module->anywhere && module->wants_lines) {
        position = module->provider->position(module, offset);
    }
    return places_intern(&module->places, function, position);
}

const struct code_place *module_place_with_reach(struct module *module, uint64_t offset,
                                                 uint64_t *reach)
{
    // Without a file, what is at an offset can change.
    if (!module->file || offset - module->last_offset >= module->last_reach) {
        module->last_offset = offset;
        module->last_place = find_place(module, offset, &module->last_reach);
    }
    *reach = module->last_reach - (offset - module->last_offset);
    return module->last_place;
}

const struct code_place *module_place(struct module *module, uint64_t offset)
{
    return module_place_with_reach(module, offset, &(uint64_t){0});
}

static struct waits *waits(struct module *module)
{
    if (!module->waits)
        module->waits = waits_create(module->wait_rules, module->name, module->file,
                                     elf_provider_functions(module));
    return module->waits;
}

enum code_activity module_activity(struct module *module, uint64_t offset)
{
    const struct function *function = module_function(module, offset);
    return function == &module->anywhere || !module->file
               ? CODE_WORKS
               : waits_activity(waits(module), function, module_address(module, offset));
}

bool module_is_runtime_at(struct module *module, uint64_t offset)
{
    const struct function *function = module_function(module, offset);
    return function != &module->anywhere && module->file &&
           waits_is_runtime(waits(module), function);
}

void module_prepare(struct module *module, uint64_t offset)
{
    if (!module->file || module_function(module, offset) == &module->anywhere)
        return;
    module_activity(module, offset);
    if (module_prepares_lines(module))
        module->provider->position(module, offset);
}

Dwarf_Frame *module_unwind_rules(struct module *module, uint64_t offset)
{
    return module->provider && module->provider->unwind_rules
               ? module->provider->unwind_rules(module, offset)
               : NULL;
}

size_t module_read(const struct module *module, uint64_t offset, void *to, size_t size)
{
    return module->file ? elf_file_read(module->file, offset, to, size)
                        : generated_provider_read(module, offset, to, size);
}
