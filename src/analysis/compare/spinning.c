#include "analysis/compare/spinning.h"

#include "base/cleanup.h"
#include "base/text.h"

#define SLIGHT_SHARE 0.001

// By context id: whether it lies between the region's first and last line, or is called from there.
static bool *contexts_inside(const struct profile *profile, const struct profile_region *region)
{
    bool *inside = memory_zeroed(profile->contexts.count, sizeof *inside);
    for (size_t id = 1; id < profile->contexts.count; id++) {
        const struct profile_context *context = &profile->contexts.items[id];
        inside[id] = inside[context->parent];
        for (profile_id at = context->location; at; at = profile->locations.items[at].inlined_at) {
            const struct profile_location *place = &profile->locations.items[at];
            inside[id] |= place->file == region->file && place->line >= region->line &&
                          place->line <= region->end_line;
        }
    }
    return inside;
}

// Regions are counted inside the process, where spin-waiting looks like any other code.
static bool place_may_wait(const struct profile *profile, const struct profile_region *region)
{
    if (!region->file || region->end_line <= region->line)
        return true;
    CLEANUP_FREE bool *inside = contexts_inside(profile, region);
    array_for_each (call, &profile->site_times) {
        // Threads do not wait in a loop or a task, unless in an operation that has its own row.
        const char *class = profile->sites.items[call->site].class;
        if (inside[call->context] && strcmp(class, "loop") != 0 && strcmp(class, "task") != 0)
            return true;
    }
    array_for_each (time, &profile->times)
        if (inside[time->context] && times_of_row(profile, time).spin_ns)
            return true;
    return !profile->site_times.count && !profile->run.sample_period_ns;
}

static bool region_may_wait(const struct item *item)
{
    const struct region_sum *sum = (const struct region_sum *)item->counted;
    const struct profile_region *last = NULL;
    array_for_each (part, &sum->parts) {
        // A worker has only the first line of the leader's region.
        if (!(*part)->time->calls)
            continue;
        if ((*part)->region != last &&
            place_may_wait(item->subject.analysis->profile, (*part)->region))
            return true;
        last = (*part)->region;
    }
    return false;
}

static bool count_may_hold_spinning(const struct item *item, const char *name)
{
    const struct analysis *analysis = item->subject.analysis;
    profile_id quantity = quantity_find(analysis->profile, name);
    struct reading reading = subject_reading(&item->subject, name);
    if (!quantity || !reading_is_present(reading) || reading.source == READING_KERNEL ||
        starts_with(name, "flops"))
        return false;
    const struct times *times = &analysis->run.times;
    bool is_known = code_has_quantity(&analysis->code, quantity);
    bool spins = is_known
                     ? code_spin_count(&analysis->code, quantity) > SLIGHT_SHARE * reading.value
                     : (double)times->spin_ns > SLIGHT_SHARE * (double)times->cpu_ns;
    return spins && (item->kind == ITEM_REGION ? region_may_wait(item) : !is_known);
}

bool item_may_hold_spinning(const struct item *item, const char *name)
{
    CLEANUP(name_list_deinit) name_list inputs = {0};
    catalog_inputs(item->subject.analysis->catalog, name, &inputs);
    array_for_each (input, &inputs)
        if (count_may_hold_spinning(item, *input))
            return true;
    return false;
}
