#include "collect/regions/kept.h"

#include "base/cleanup.h"

struct keeper {
    struct kept_regions *kept;
    struct used_modules modules;
};

static struct kept_address keep_address(struct keeper *keeper, struct region_call_place place,
                                        uint64_t time_ns)
{
    struct kept_address kept = {.line = place.line};
    uint32_t module = used_modules_find(&keeper->modules, place.address - 1, time_ns, &kept.offset);
    kept.module_plus_1 = module == LEDGER_NONE ? 0 : module + 1;
    return kept;
}

static void keep_region(void *context, const struct reader_region *region)
{
    struct keeper *keeper = context;
    struct kept_region *kept = array_push(&keeper->kept->regions);
    kept->figures = region->figures;
    kept->begin = keep_address(keeper, region->begin, region->figures.created_ns);
    kept->end = keep_address(keeper, region->end, region->figures.created_ns);
    kept->label = text_copy(region->label);
    kept->file = text_copy(region->file);
    for (size_t i = 0; i < region->event_count; i++)
        *array_push(&kept->events) = region->events[i];
}

static void keep_misuse(void *context, const struct reader_misuse *misuse)
{
    struct keeper *keeper = context;
    *array_push(&keeper->kept->misuses) = (struct kept_misuse){
        .place = keep_address(keeper, misuse->place, misuse->created_ns),
        .count = misuse->count,
        .problem = text_copy(misuse->problem),
        .subject = text_copy(misuse->subject),
        .file = text_copy(misuse->file),
    };
}

struct error *kept_regions_read(struct kept_regions *kept, const struct ledger_reader *reader,
                                const struct ledger_counts *counts, uint64_t end_ns)
{
    struct keeper keeper = {.kept = kept, .modules = {.reader = reader, .used = &kept->modules}};
    struct error *error = ledger_regions_visit(
        reader, counts, end_ns, &(struct region_visitor){keep_region, keep_misuse, &keeper});
    used_modules_deinit(&keeper.modules);
    return error;
}

void kept_region_deinit(struct kept_region *region)
{
    free(region->label);
    free(region->file);
    array_deinit(&region->events);
}

void kept_misuse_deinit(struct kept_misuse *misuse)
{
    free(misuse->problem);
    free(misuse->subject);
    free(misuse->file);
}

void kept_regions_deinit(struct kept_regions *kept)
{
    array_for_each (module, &kept->modules)
        free(module->path);
    array_for_each (region, &kept->regions)
        kept_region_deinit(region);
    array_for_each (misuse, &kept->misuses)
        kept_misuse_deinit(misuse);
    array_deinit(&kept->modules);
    array_deinit(&kept->regions);
    array_deinit(&kept->misuses);
}
