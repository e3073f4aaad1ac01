#include "analysis/trace/naming.h"

#include <ctype.h>

enum {
    MOST_RANKS = 1 << 24,
};

static int size_of_job(const struct profile *profile)
{
    int size = profile->run.ranks;
    array_for_each (process, &profile->processes)
        size = process->has_rank ? MAX_OF(size, MIN_OF(process->rank, MOST_RANKS) + 1) : size;
    return MIN_OF(size, MOST_RANKS);
}

// The members may come in any order, but there are no more than the job has.
static void add_group(struct trace *trace, const char *members, int job_size)
{
    struct trace_group *group = array_push(&trace->groups);
    group->members = members;
    for (const char *at = members; isdigit((unsigned char)*at);) {
        char *end;
        long rank = strtol(at, &end, 10), last = *end == '-' ? strtol(end + 1, &end, 10) : rank;
        for (; rank <= last && last < job_size && group->ranks.count < (size_t)job_size; rank++)
            *array_push(&group->ranks) = (int)rank;
        at = end + (*end == ',');
    }
}

static uint32_t group_of(struct naming *naming, profile_id communicator)
{
    struct trace *trace = naming->trace;
    if (!communicator || naming->groups[communicator])
        return naming->groups[communicator];
    const char *members = trace->profile->communicators.items[communicator];
    uint64_t *index = map_insert(&naming->members, map_key_of_text(members), NULL);
    if (!*index) {
        *index = trace->groups.count;
        add_group(trace, members, (int)trace->groups.items->ranks.count);
    }
    return naming->groups[communicator] = (uint32_t)*index;
}

uint32_t naming_name_of(struct naming *naming, const struct profile_trace_name *row)
{
    struct trace *trace = naming->trace;
    const struct profile *profile = trace->profile;
    uint32_t group = group_of(naming, row->communicator);
    uint64_t key = (uint64_t)(row->site ?: row->region) << 33 | (uint64_t)group << 1 | !row->site;
    uint64_t *index = map_insert(&naming->names, key, NULL);
    if (*index)
        return (uint32_t)*index;
    *index = trace->names.count;
    const struct profile_site *site = &profile->sites.items[row->site];
    const struct profile_location *location = &profile->locations.items[site->location];
    const struct profile_region *region = &profile->regions.items[row->region];
    *array_push(&trace->names) = (struct trace_name){
        .text = row->site ? site->operation : region->label,
        .class = site->class,
        .site = row->site,
        .region = row->region,
        .function = location->function,
        .file = row->site ? location->file : region->file,
        .line = row->site ? location->line : region->line,
        .group = group,
    };
    return (uint32_t)*index;
}

// Numbers are all but dense, which bounds what a damaged one can ask for.
static void number_names_and_groups(struct naming *naming, const uint32_t *threads)
{
    struct trace_source *source = naming->trace->source;
    size_t spare = (1 << 22) + 64 * (source->stored.names.count + source->stored.groups.count);
    array_for_each (row, &source->stored.groups) {
        struct program *program = &source->programs[row->trace];
        for (; spare && program->groups.count <= row->number; spare--)
            array_push(&program->groups);
        if (row->number < program->groups.count)
            program->groups.items[row->number] = group_of(naming, row->communicator);
    }
    array_for_each (row, &source->stored.names) {
        struct program *program = &source->programs[row->trace];
        for (; spare && program->names.count <= row->number; spare--)
            array_push(&program->names);
        if (row->number < program->names.count)
            program->names.items[row->number] =
                (struct numbered){naming_name_of(naming, row), threads[row->thread]};
    }
}

void naming_init(struct naming *naming, struct trace *trace, const uint32_t *threads)
{
    struct trace_source *source = trace->source;
    *naming = (struct naming){
        .trace = trace,
        .groups = memory_zeroed(trace->profile->communicators.count, sizeof *naming->groups)};
    array_push(&trace->names)->text = "(unknown)";
    int size = size_of_job(trace->profile);
    add_group(trace,
              size > 1 ? arena_format(&source->stored.arena, "0-%d", size - 1)
              : size   ? "0"
                       : "",
              size);
    number_names_and_groups(naming, threads);
}

void naming_deinit(struct naming *naming)
{
    free(naming->groups);
    map_deinit(&naming->names);
    map_deinit(&naming->members);
}
