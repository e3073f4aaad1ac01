#include "collect/regions/kept.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "ledger/sample_ring.h"

struct keeper {
    struct kept_regions *kept;
    const struct ledger_reader *reader;
    struct map modules; // from the reader's number to ours, plus 1
};

// The one that held the address at that time or, since the agent records a library that was opened
// late only when it is closed, the next.
static const struct reader_module *module_at(const struct ledger_reader *reader, uint64_t address,
                                             uint64_t time_ns)
{
    const struct reader_module *found = NULL;
    array_for_each (module, &reader->modules) {
        if (address < module->start || address >= module->end)
            continue;
        if (found && module->mapped_ns > time_ns)
            break;
        found = strcmp(module->path, SAMPLE_UNMAPPED_PATH) == 0 ? NULL : module;
    }
    return found;
}

static struct kept_address keep_address(struct keeper *keeper, struct region_call_place place,
                                        uint64_t time_ns)
{
    uint64_t call = place.address - 1;
    const struct reader_module *module = module_at(keeper->reader, call, time_ns);
    if (!module)
        return (struct kept_address){.line = place.line};
    uint64_t *number =
        map_insert(&keeper->modules, (uint64_t)(module - keeper->reader->modules.items), NULL);
    if (!*number) {
        struct reader_module *copy = array_push(&keeper->kept->modules);
        *copy = *module;
        copy->path = text_copy(module->path);
        *number = keeper->kept->modules.count;
    }
    return (struct kept_address){(uint32_t)*number, place.line,
                                 call - module->start + module->file_offset};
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
    struct keeper keeper = {.kept = kept, .reader = reader};
    struct error *error = ledger_regions_visit(
        reader, counts, end_ns, &(struct region_visitor){keep_region, keep_misuse, &keeper});
    map_deinit(&keeper.modules);
    return error;
}

void kept_regions_deinit(struct kept_regions *kept)
{
    array_for_each (module, &kept->modules)
        free(module->path);
    array_for_each (region, &kept->regions) {
        free(region->label);
        free(region->file);
        array_deinit(&region->events);
    }
    array_for_each (misuse, &kept->misuses) {
        free(misuse->problem);
        free(misuse->subject);
        free(misuse->file);
    }
    array_deinit(&kept->modules);
    array_deinit(&kept->regions);
    array_deinit(&kept->misuses);
}
