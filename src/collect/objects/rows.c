#include "collect/objects/rows.h"

#include "base/cleanup.h"
#include "collect/code/locations.h"
#include "collect/objects/origin.h"
#include "symbols/module_parts.h"
#include "symbols/python_provider.h"
#include "symbols/variables.h"

// Shares of the run's accesses, or of any kind of its misses.
static const double LISTED_SHARE = 1e-4, SHARE_WORTH_LINES = 0.01, LEAST_SHARE_OF_ACCESS = 0.01;
static const uint64_t LONGEST_READING_NS = 200000000;

// The tallied objects that have one name and line.
struct group {
    struct data_origin origin; // a variable has only the module
    struct variable variable;
    enum data_kind kind;
    struct simulated_sum sum;
    uint64_t processes;
    uint64_t bytes;
    uint64_t block_bytes;
    profile_id id;
};

static bool has_share(const struct simulated_sum *sum, const struct simulated_sum *whole,
                      double share)
{
    for (int quantity = 0; quantity < SIMULATED_QUANTITIES; quantity++) {
        if (sum->of[quantity].value >
            share * MAX_OF(whole->of[quantity].value, whole->accesses / 1e4))
            return true;
    }
    return sum->accesses > share * whole->accesses;
}

void data_rows_want_lines(const struct data_tally *tally, const struct simulated_sum *whole)
{
    array_for_each (object, &tally->objects) {
        size_t count = has_share(&object->sum, whole, SHARE_WORTH_LINES) ? object->frame_count : 0;
        for (size_t i = 0; i < count; i++) {
            struct module *module = object->frames[i].module;
            if (!module_is_systems(module) && !module_is_fathoms(module) &&
                module_lines_cost_ns(module) < LONGEST_READING_NS)
                module_want_lines(module);
        }
    }
}

static struct group describe(const struct tallied_object *object)
{
    struct group group = {.kind = object->kind};
    if (object->kind != DATA_STATIC) {
        group.origin = origin_of(object);
        return group;
    }
    struct module *module = group.origin.module = object->frames[0].module;
    if (!object->frames[0].offset ||
        !module_variable(module, object->frames[0].offset, &group.variable))
        group.variable.name = text_format("[static data of %s]", module->name);
    return group;
}

static uint64_t key_of(const struct group *group)
{
    const struct code_frame none = {.function = ""};
    const struct code_frame *frame = group->origin.frame ?: &none;
    const struct code_frame *caller = group->origin.caller ?: &none;
    CLEANUP_FREE char *text =
        text_format("%d %p %s %s:%u %s %s:%u %s:%u", group->kind, (void *)group->origin.module,
                    group->variable.name ?: "", group->variable.file ?: "", group->variable.line,
                    frame->line ? "" : frame->function, frame->line_file ?: "", frame->line,
                    caller->line_file ?: "", caller->line);
    return map_key_of_text(text);
}

static void add_to_group(struct group *group, const struct tallied_object *object, uint64_t size)
{
    simulated_sum_add(&group->sum, &object->sum, 1);
    group->processes = MAX_OF(group->processes, object->processes);
    group->bytes += object->peak_bytes + size * object->processes;
    group->block_bytes =
        MAX_OF(group->block_bytes, object->largest_bytes + size * object->processes);
}

static char *name_of(const struct group *group, const struct source_choice *sources)
{
    static const char *const names[DATA_KIND_COUNT] = {[DATA_UNKNOWN] = "[unknown]",
                                                       [DATA_HEAP] = "allocation",
                                                       [DATA_MAPPING] = "mapping",
                                                       [DATA_STACK] = "[stack]",
                                                       [DATA_THREAD_LOCAL] = "[thread-local]",
                                                       [DATA_OTHER] = "[other]"};
    const struct code_frame *frame = group->origin.frame;
    if (!frame && (group->kind == DATA_HEAP || group->kind == DATA_MAPPING))
        return text_format("%s in unknown code", names[group->kind]);
    if (!frame)
        return text_copy(group->variable.name ?: names[group->kind]);
    // What a line of Python maps is a library's work space, or the interpreter's, and not its
    // result.
    bool is_work_space = group->kind == DATA_MAPPING && module_is_python(group->origin.module);
    char *variable = is_work_space ? NULL : origin_variable(&group->origin, sources);
    if (variable)
        return variable;
    if (frame->line && frame->line_file)
        return text_format("%s at %s:%u", names[group->kind], basename(frame->line_file),
                           frame->line);
    return text_format("%s in %s", names[group->kind], frame->function);
}

static profile_id file_id(struct profile_writer *writer, const char *path)
{
    return path ? profile_intern_file(writer, path) : 0;
}

static profile_id write_group(const struct group *group, const struct source_choice *sources,
                              struct profile_writer *writer)
{
    const struct data_origin *origin = &group->origin;
    const struct module *module = origin->module;
    CLEANUP_FREE char *name = name_of(group, sources);
    const struct profile_data_object row = {
        .kind = data_kind_name(group->kind),
        .name = name,
        .module = module ? profile_intern_module(writer, module->path, module->build_id) : 0,
        .function = origin->frame ? function_of_frame(writer, module, origin->frame) : 0,
        .file = file_id(writer, origin->frame ? origin->frame->line_file : group->variable.file),
        .line = origin->frame ? origin->frame->line : group->variable.line,
        .caller_file = origin->caller ? file_id(writer, origin->caller->line_file) : 0,
        .caller_line = origin->caller ? origin->caller->line : 0,
        .processes = group->bytes ? group->processes : 0,
        .bytes = group->bytes,
        .block_bytes = group->block_bytes,
        .executions = group->sum.accesses,
    };
    profile_id id = profile_add_data_object(writer, &row);
    struct simulated_sum sum = group->sum;
    // Data has no mispredictions. A branch that no burst covered makes them absent, and not zero.
    sum.branches = 1;
    simulated_sum_write_for_code(&sum, writer, PROFILE_TABLE_data_object_count, id);
    return id;
}

// The run's counts are scaled up to the code that no burst met, and that part is of unknown data.
// False if the run has no counts.
static bool add_unseen_part(struct simulated_sum *unknown, const struct simulated_sum *whole)
{
    struct simulated_sum rest = {0};
    bool has_any = false;
    for (int quantity = 0; quantity < SIMULATED_MISPREDICTIONS; quantity++) {
        struct simulated_part all;
        if (!simulated_sum_estimate(whole, quantity, &all))
            continue;
        double value = all.value - whole->of[quantity].value;
        rest.accesses = MAX_OF(rest.accesses, whole->accesses - all.covered);
        rest.of[quantity] = (struct simulated_part){.value = value, .bound = value};
        has_any = true;
    }
    for (int quantity = 0; quantity < SIMULATED_MISPREDICTIONS; quantity++)
        rest.of[quantity].covered = rest.accesses;
    simulated_sum_add(unknown, &rest, 1);
    return has_any;
}

void data_rows_init(struct data_rows *rows, const struct data_tally *tally,
                    const struct simulated_sum *whole, const struct source_choice *sources,
                    struct profile_writer *writer)
{
    *rows = (struct data_rows){.tally = tally, .writer = writer};
    size_t count = tally->objects.count, used = 1;
    CLEANUP_FREE struct group *groups = memory_zeroed(count + 1, sizeof *groups);
    CLEANUP_FREE size_t *group_of = memory_zeroed(count + 1, sizeof *group_of);
    CLEANUP(map_deinit) struct map by_key = {0};
    if (!count || !add_unseen_part(&groups[0].sum, whole))
        return;
    *map_insert(&by_key, key_of(&groups[0]), NULL) = 0;
    for (size_t i = 0; i < count; i++) {
        struct group group = describe(&tally->objects.items[i]);
        bool added;
        uint64_t *index = map_insert(&by_key, key_of(&group), &added);
        if (added) {
            *index = used++;
            groups[*index] = group;
        } else {
            free(group.variable.name);
        }
        group_of[i] = *index;
        add_to_group(&groups[*index], &tally->objects.items[i], group.variable.size);
    }
    struct group other = {.kind = DATA_OTHER};
    for (struct group *group = groups; group < groups + used; group++) {
        if (has_share(&group->sum, whole, LISTED_SHARE) ||
            (group == groups && group->sum.accesses > 0))
            group->id = write_group(group, sources, writer);
        else
            simulated_sum_add(&other.sum, &group->sum, 1);
        free(group->variable.name);
    }
    other.id = other.sum.accesses > 0 ? write_group(&other, sources, writer) : 0;
    rows->ids = memory_zeroed(count, sizeof *rows->ids);
    for (size_t i = 0; i < count; i++)
        rows->ids[i] = groups[group_of[i]].id ?: other.id;
}

void data_rows_deinit(struct data_rows *rows)
{
    free(rows->ids);
}

void data_rows_add_access(const struct data_rows *rows, struct data_frame instruction,
                          unsigned operand, profile_id id)
{
    const struct tallied_use *uses = rows->tally->uses.items;
    ARRAY(struct profile_access_object) merged = {0};
    struct profile_access_object all = {0};
    for (size_t next = rows->ids ? data_tally_last_use(rows->tally, instruction, operand) : 0; next;
         next = uses[next - 1].earlier) {
        const struct tallied_use *use = &uses[next - 1];
        size_t i = 0;
        while (i < merged.count && merged.items[i].data_object != rows->ids[use->object])
            i++;
        if (i == merged.count)
            *array_push(&merged) =
                (struct profile_access_object){.access = id, .data_object = rows->ids[use->object]};
        merged.items[i].executions += use->executions;
        merged.items[i].misses += use->misses;
        all.executions += use->executions;
        all.misses += use->misses;
    }
    array_for_each (row, &merged) {
        if (row->executions > LEAST_SHARE_OF_ACCESS * all.executions ||
            row->misses > LEAST_SHARE_OF_ACCESS * all.misses)
            profile_add_access_object(rows->writer, row);
    }
    array_deinit(&merged);
}
