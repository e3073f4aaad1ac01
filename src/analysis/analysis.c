#include "analysis/analysis.h"

#include "analysis/diagnosis/diagnosis.h"
#include "analysis/parallel/communication.h"
#include "analysis/parallel/exchanges.h"
#include "analysis/parallel/imbalance.h"
#include "analysis/parallel/parallel.h"
#include "analysis/placement.h"
#include "base/cleanup.h"

// A profile stays readable, with a note, even if the metrics that it recorded are not.
static struct error *load_catalog(struct analysis *analysis)
{
    CLEANUP(data_file_list_deinit) data_file_list recorded = {0};
    array_for_each (file, &analysis->profile->catalog_files)
        *array_push(&recorded) = (struct data_file){.path = file->path, .text = file->text};
    struct error *error = catalog_load_recorded(&recorded, &analysis->catalog);
    if (!error)
        return NULL;
    *array_push(&analysis->profile->notes) = (struct profile_note){
        .kind = PROFILE_NOTE_WARNING,
        .message = arena_format(&analysis->arena, "the run's own metrics are left out: %s",
                                error->message),
    };
    error_destroy(error);
    return catalog_load(&analysis->catalog);
}

struct error *analysis_create(const char *path, struct analysis **result)
{
    CLEANUP(analysis_cleanup) struct analysis *analysis = memory_zeroed(1, sizeof *analysis);
    analysis->path = arena_keep(&analysis->arena, text_copy(path));
    TRY(profile_read(path, &analysis->profile));
    TRY(load_catalog(analysis));
    quantities_init(&analysis->quantities, analysis->profile, analysis->catalog, &analysis->arena);
    analysis->library_modules = library_modules_of(analysis->profile, &analysis->arena);
    scopes_build(analysis);
    parallel_build(analysis);
    simulation_build(analysis);
    code_build(analysis);
    scripts_build(analysis);
    coverage_init(&analysis->coverage, analysis->profile, &analysis->arena);
    loops_build(analysis);
    accesses_build(analysis);
    data_objects_build(analysis);
    regions_build(analysis);
    labels_init(&analysis->labels, analysis);
    phases_build(analysis);
    diagnosis_build(analysis);
    imbalance_find(analysis);
    exchanges_find(analysis);
    waits_find(analysis);
    memory_build(analysis);
    roofline_build(analysis);
    placement_find(analysis);
    communication_find(analysis);
    findings_finish(analysis);
    *result = TAKE(analysis);
    return NULL;
}

void analysis_destroy(struct analysis *analysis)
{
    if (!analysis)
        return;
    findings_deinit(&analysis->findings);
    trace_close(analysis->trace);
    roofline_deinit(&analysis->roofline);
    memory_deinit(&analysis->memory);
    phases_deinit(&analysis->phases);
    labels_deinit(&analysis->labels);
    region_list_deinit(&analysis->regions);
    data_objects_deinit(&analysis->data_objects);
    accesses_deinit(&analysis->accesses);
    loops_deinit(&analysis->loops);
    scripts_deinit(&analysis->scripts);
    code_deinit(&analysis->code);
    parallel_destroy(analysis->parallel);
    scopes_deinit(analysis);
    catalog_destroy(analysis->catalog);
    profile_destroy(analysis->profile);
    arena_deinit(&analysis->arena);
    free(analysis);
}

struct error *analysis_list_read(analysis_list *list, char *const *paths, size_t count)
{
    for (size_t i = 0; i < count; i++)
        TRY(analysis_create(paths[i], array_push(list)));
    return NULL;
}

void analysis_list_deinit(analysis_list *list)
{
    array_for_each (analysis, list)
        analysis_destroy(*analysis);
    array_deinit(list);
}

const char *analysis_why_no_times(const struct analysis *analysis)
{
    if (analysis->run.times.samples)
        return NULL;
    return analysis->profile->run.sample_period_ns ? "the run ended before its first sample"
                                                   : "the run was not sampled";
}
