#include "symbols/python_provider.h"

#include "base/arena.h"
#include "base/clock.h"
#include "base/container.h"
#include "base/python_paths.h"
#include "symbols/module_parts.h"
#include "symbols/python_parts.h"

enum {
    SAMPLES_FOR_A_TEXT = 10,
    NS_PER_SECOND = 1000000000,
};

struct script {
    const char *path;
    bool is_installed;
    uint64_t innermost_count;
    uint64_t read_ns; // 0 until it has been
    struct source_file source;
};

struct script_function {
    struct function function;
    struct source_scope scope;
};

struct script_line {
    const struct script_function *function;
    uint32_t line;
};

// Each map's values are addresses in the arena, but for that of the lines, which has indexes.
struct python_code {
    const struct symbolizer *symbolizer;
    struct arena arena;
    ARRAY(struct script *) scripts;
    ARRAY(struct script_line) lines;
    struct map script_by_path;
    struct map function_by_key;
    struct map line_by_key;
};

struct error *python_provider_open(const char *path, struct elf_file **file)
{
    (void)path, (void)file;
    return NULL;
}

struct module *python_module(struct symbolizer *symbolizer)
{
    struct module *module = symbolizer_module(symbolizer, PYTHON_MODULE, NULL, 0, 0);
    if (!module->python)
        module->python = memory_zeroed(1, sizeof *module->python);
    module->python->symbolizer = symbolizer;
    module->wants_lines = true;
    return module;
}

bool module_is_python(const struct module *module)
{
    return module && module->python;
}

void python_code_destroy(struct python_code *code)
{
    if (!code)
        return;
    array_for_each (script, &code->scripts)
        free((*script)->source.text);
    array_deinit(&code->scripts);
    array_deinit(&code->lines);
    map_deinit(&code->script_by_path);
    map_deinit(&code->function_by_key);
    map_deinit(&code->line_by_key);
    arena_deinit(&code->arena);
    free(code);
}

static struct script *script_at(struct python_code *code, const char *path)
{
    uint64_t *known = map_insert(&code->script_by_path, map_key_of_text(path), NULL);
    if (!*known) {
        struct script *script = arena_zeroed(&code->arena, 1, sizeof *script);
        script->path = arena_keep(&code->arena, text_copy(path));
        script->is_installed = python_path_is_installed(path);
        *known = (uintptr_t)(*array_push(&code->scripts) = script);
    }
    return (struct script *)*known;
}

static bool changed_since(const struct source_file *source, uint64_t time_ns)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    double age_ns = (double)(now.tv_sec - source->changed.tv_sec) * NS_PER_SECOND +
                    (double)(now.tv_nsec - source->changed.tv_nsec);
    return age_ns < (double)excess_ns(clock_monotonic_ns(), time_ns);
}

static void refuse(struct source_file *source, const char *problem)
{
    free(source->text);
    *source = (struct source_file){.problem = problem};
}

// A profile has one text for each path, so it must hold for every process that has run the file.
static void read_script(struct script *script, const struct container *container,
                        uint64_t started_ns)
{
    bool is_first = !script->read_ns;
    script->read_ns = clock_monotonic_ns();
    if (script->path[0] != '/' || (!is_first && !script->source.text))
        return;
    struct source_file now = source_file_take(container_open(container, script->path));
    if (is_first) {
        script->source = now;
        if (now.text && changed_since(&now, started_ns))
            refuse(&script->source, "it changed after the program had started");
        return;
    }
    if (now.text &&
        (now.size != script->source.size || memcmp(now.text, script->source.text, now.size) != 0))
        refuse(&script->source, "it changed between the processes that ran it");
    free(now.text);
}

static const struct script_function *
function_of(struct python_code *code, const struct script *script, struct python_place place)
{
    uint64_t key =
        map_key_of_text(place.function) +
        ((uintptr_t)script + ((uint64_t)place.first_line << 40)) * UINT64_C(0x9e3779b97f4a7c15);
    uint64_t *known = map_insert(&code->function_by_key, key, NULL);
    if (!*known) {
        struct script_function *function = arena_zeroed(&code->arena, 1, sizeof *function);
        char *name = arena_keep(&code->arena, text_copy(place.function));
        *function = (struct script_function){
            {.name = name, .number = (uint32_t)code->function_by_key.count - 1},
            {.name = name, .file = script->path, .first_line = place.first_line},
        };
        *known = (uintptr_t)function;
    }
    return (const struct script_function *)*known;
}

uint64_t python_module_offset(struct module *module, struct python_place place, bool is_innermost,
                              uint64_t started_ns)
{
    struct python_code *code = module->python;
    struct script *script = script_at(code, place.file);
    script->innermost_count += is_innermost;
    if (script->read_ns <= started_ns &&
        (!script->is_installed || script->innermost_count >= SAMPLES_FOR_A_TEXT))
        read_script(script, symbolizer_container_of(code->symbolizer, started_ns),
                    MIN_OF(started_ns, clock_monotonic_ns()));
    const struct script_function *function = function_of(code, script, place);
    bool added;
    uint64_t *index = map_insert(&code->line_by_key,
                                 (uint64_t)function->function.number << 32 | place.line, &added);
    if (added) {
        *index = code->lines.count;
        *array_push(&code->lines) = (struct script_line){function, place.line};
    }
    return 2 * *index;
}

// A damaged ledger may name this module too.
static const struct script_line *line_at(const struct module *module, uint64_t offset)
{
    const struct python_code *code = module->python;
    return code && offset / 2 < code->lines.count ? &code->lines.items[offset / 2] : NULL;
}

const struct function *python_provider_function(struct module *module, uint64_t offset)
{
    const struct script_line *line = line_at(module, offset);
    return line ? &line->function->function : NULL;
}

struct source_position python_provider_position(struct module *module, uint64_t offset)
{
    const struct script_line *line = line_at(module, offset);
    const struct source_scope *scope = &line->function->scope;
    return (struct source_position){scope, scope->file, line->line};
}

struct source_file python_module_source(const struct module *module, const char *path)
{
    const uint64_t *known = map_find(&module->python->script_by_path, map_key_of_text(path));
    struct source_file copy =
        known ? ((const struct script *)*known)->source : (struct source_file){0};
    if (copy.text)
        copy.text = memcpy(memory_resize(NULL, copy.size + 1, 1), copy.text, copy.size + 1);
    return copy;
}
