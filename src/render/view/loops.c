// The page's hot loops and data objects, each with its costliest accesses.
#include "analysis/diagnosis/core_profile.h"
#include "base/cleanup.h"
#include "render/access_records.h"
#include "render/records.h"
#include "render/view/records.h"

enum {
    MOST_LOOPS = 100,
    MOST_OBJECTS = 200,
    MOST_ACCESSES = 24, // of each
};

static void set_accesses(json_t *record, const struct analysis *analysis, access_list accesses)
{
    value_set(record, "access_count", json_integer((json_int_t)accesses.count));
    accesses.count = MIN_OF(accesses.count, (size_t)MOST_ACCESSES);
    value_set(record, "accesses", record_accesses(analysis, &accesses));
}

// A loop whose time is in the functions that it calls has little of its own.
static bool has_finding(const struct analysis *analysis, const struct loop *loop)
{
    array_for_each (finding, &analysis->findings)
        if (&analysis->loops.by_id[finding->loop] == loop)
            return true;
    return false;
}

json_t *record_view_loops(const struct analysis *analysis, json_t *cuts)
{
    CLEANUP(core_index_deinit) struct core_index index;
    core_index_init(&index, analysis);
    json_t *rows = json_array();
    array_for_each (loop, &analysis->loops.all) {
        if (json_array_size(rows) >= MOST_LOOPS && !has_finding(analysis, *loop))
            continue;
        json_t *record = record_loop(analysis, &index, *loop);
        json_object_del(record, "versions");
        set_accesses(record, analysis, (*loop)->accesses);
        json_array_append_new(rows, record);
    }
    view_cut_rows(cuts, rows, analysis->loops.all.count, "loops");
    return rows;
}

json_t *record_view_data_objects(const struct analysis *analysis, json_t *cuts)
{
    const struct data_objects *objects = &analysis->data_objects;
    json_t *rows = json_array();
    for (size_t i = 0; i < MIN_OF(objects->all.count, (size_t)MOST_OBJECTS); i++) {
        access_list accesses = {0};
        array_for_each (access, &analysis->accesses.all)
            if ((*access)->object == objects->all.items[i])
                *array_push(&accesses) = *access;
        json_t *record = record_data_object(analysis, objects->all.items[i]);
        set_accesses(record, analysis, accesses);
        json_array_append_new(rows, record);
        array_deinit(&accesses);
    }
    view_cut_rows(cuts, rows, objects->all.count, "data objects");
    return rows;
}
