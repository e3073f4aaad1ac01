#include "analysis/data_objects.h"

#include "analysis/analysis.h"
#include "base/cleanup.h"
#include "base/map.h"
#include "base/text.h"

static enum data_kind kind_named(const char *name)
{
    for (enum data_kind kind = 0; kind < DATA_KIND_COUNT; kind++) {
        if (!strcmp(name, data_kind_name(kind)))
            return kind;
    }
    return DATA_OTHER;
}

// The collector describes what has no variable: "[stack]", "allocation at mesh.c:40".
static bool is_variable(const char *name)
{
    return *name != '[' && !starts_with(name, "allocation ") && !starts_with(name, "mapping ");
}

static void object_init(struct data_object *object, const struct analysis *analysis,
                        const struct profile_data_object *source)
{
    uint64_t processes = MAX_OF(source->processes, 1);
    *object = (struct data_object){
        .source = source,
        .kind = kind_named(source->kind),
        .name = source->name,
        .variable = is_variable(source->name) ? source->name : NULL,
        .bytes = source->bytes / processes,
        .block_bytes = source->block_bytes / processes,
    };
    code_row_init(&object->row, analysis, 0);
    object->row.module = source->module;
    object->row.function = source->function;
    object->row.file = source->file;
    object->row.line = source->line;
}

static uint64_t key_of_name(const struct data_object *object, bool with_place)
{
    uint64_t place = (uint64_t)object->row.file << 32 | object->row.line;
    return map_key_of_text(object->source->name) + (with_place ? place + 1 : 0);
}

static const char *with_place(struct analysis *analysis, const char *name, const char *word,
                              profile_id file, unsigned line)
{
    const char *path = analysis->profile->files.items[file].path;
    return file ? arena_format(&analysis->arena, "%s %s %s:%u", name, word, basename(path), line)
                : name;
}

// Variables with one name are told apart by their lines, and allocations at one line by the line
// that called it.
static void tell_names_apart(struct analysis *analysis)
{
    struct data_object *first = analysis->data_objects.by_id + 1;
    struct data_object *end = first + analysis->data_objects.all.count;
    CLEANUP(map_deinit) struct map bearers = {0};
    for (const struct data_object *object = first; object < end; object++) {
        ++*map_insert(&bearers, key_of_name(object, false), NULL);
        ++*map_insert(&bearers, key_of_name(object, true), NULL);
    }
    for (struct data_object *object = first; object < end; object++) {
        const struct profile_data_object *source = object->source;
        uint64_t at_line = *map_find(&bearers, key_of_name(object, true));
        if (object->variable && *map_find(&bearers, key_of_name(object, false)) > at_line)
            object->name = with_place(analysis, object->name, "at", source->file, source->line);
        if (at_line > 1)
            object->name = with_place(analysis, object->name, "from", source->caller_file,
                                      source->caller_line);
    }
}

// An access that hardly misses is judged by its executions.
static void give_accesses_objects(struct analysis *analysis)
{
    const double least_misses = 0.001;
    array_for_each (use, &analysis->profile->access_objects) {
        struct access *access = &analysis->accesses.by_id[use->access];
        const struct data_object *object = &analysis->data_objects.by_id[use->data_object];
        double share = access->row.weight > least_misses * access->seen->executions
                           ? use->misses / access->row.weight
                           : use->executions / MAX_OF(access->seen->executions, 1);
        if (share <= access->object_share)
            continue;
        access->object = object->kind == DATA_UNKNOWN || object->kind == DATA_OTHER ? NULL : object;
        access->object_share = MIN_OF(share, 1);
    }
}

static int compare_objects(const void *first, const void *second)
{
    const struct data_object *a = *(const struct data_object *const *)first;
    const struct data_object *b = *(const struct data_object *const *)second;
    return COMPARE(b->row.weight, a->row.weight)
               ?: COMPARE(b->source->executions, a->source->executions) ?: COMPARE(a, b);
}

void data_objects_build(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct data_objects *objects = &analysis->data_objects;
    struct data_object *all = objects->by_id =
        arena_zeroed(&analysis->arena, profile->data_objects.count, sizeof *all);
    for (size_t id = 1; id < profile->data_objects.count; id++)
        object_init(&all[id], analysis, &profile->data_objects.items[id]);
    array_for_each (count, &profile->data_object_counts)
        code_row_count(&all[count->owner].row, analysis, count);
    for (size_t id = 1; id < profile->data_objects.count; id++) {
        all[id].row.weight = code_row_misses(&all[id].row);
        *array_push(&objects->all) = &all[id];
    }
    array_sort(&objects->all, compare_objects);
    tell_names_apart(analysis);
    give_accesses_objects(analysis);
}

void data_objects_deinit(struct data_objects *objects)
{
    array_deinit(&objects->all);
}
