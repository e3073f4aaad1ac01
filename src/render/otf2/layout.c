// Gives threads, ranks, groups and names the numbers that they have in the archive.
#include "base/cleanup.h"
#include "render/export/titles.h"
#include "render/otf2/archive.h"

enum {
    MOST_RANKS = 1 << 20,
    MOST_SILENT_RANKS = 1 << 16, // each takes two files
};

#define NO_LOCATION OTF2_UNDEFINED_LOCATION

static uint32_t number_of(struct map *known, uint64_t key)
{
    bool added;
    uint64_t *number = map_insert(known, key, &added);
    if (added)
        *number = known->count - 1;
    return (uint32_t)*number;
}

static void number_names(struct archive *archive)
{
    const struct trace *trace = archive->trace;
    CLEANUP(map_deinit) struct map regions = {0};
    CLEANUP(map_deinit) struct map lines = {0};
    archive->meanings = arena_zeroed(&archive->arena, trace->names.count, sizeof(struct meaning));
    for (size_t i = 0; i < trace->names.count; i++) {
        const struct trace_name *name = &trace->names.items[i];
        struct meaning *meaning = &archive->meanings[i];
        *meaning = meaning_of(name);
        meaning->region = number_of(&regions, map_key_of_text(name->text) + !name->class);
        meaning->line = name->file ? number_of(&lines, (uint64_t)name->file << 32 | name->line)
                                   : OTF2_UNDEFINED_SOURCE_CODE_LOCATION;
    }
}

static struct error *count_ranks(struct archive *archive)
{
    const struct trace *trace = archive->trace;
    size_t count = 0;
    array_for_each (thread, &trace->threads)
        if (thread->rank >= 0)
            count = MAX_OF(count, (size_t)thread->rank + 1);
    if (count && trace->profile->run.ranks > 0)
        count = MAX_OF(count, (size_t)trace->profile->run.ranks);
    if (count > MOST_RANKS || count > trace->threads.count + MOST_SILENT_RANKS)
        return error_create("the job has %zu ranks, and the limit is %d, or %d that have no events",
                            count, MOST_RANKS, MOST_SILENT_RANKS);
    archive->rank_count = count;
    archive->rank_locations = arena_zeroed(&archive->arena, count + 1, sizeof(uint64_t));
    for (size_t rank = 0; rank < count; rank++)
        archive->rank_locations[rank] = NO_LOCATION;
    return NULL;
}

static OTF2_LocationGroupRef add_group(struct archive *archive, char *name, profile_id host)
{
    *array_push(&archive->location_groups) =
        (struct location_group){arena_keep(&archive->arena, name), host};
    return (OTF2_LocationGroupRef)archive->location_groups.count - 1;
}

static uint64_t add_location(struct archive *archive, char *name, OTF2_LocationType type,
                             OTF2_LocationGroupRef group)
{
    *array_push(&archive->locations) =
        (struct location){arena_keep(&archive->arena, name), type, group, .events = 0};
    return archive->locations.count - 1;
}

// A communicator needs a location for each of its ranks, even one that died before its first event.
static void place_threads(struct archive *archive)
{
    const struct profile *profile = archive->trace->profile;
    CLEANUP(map_deinit) struct map groups = {0};
    array_for_each (thread, &archive->trace->threads) {
        uint32_t group = number_of(&groups, (uint64_t)thread->process);
        if (group == archive->location_groups.count)
            add_group(archive, process_title(profile, thread->process),
                      profile->processes.items[thread->process].host);
        uint64_t location = add_location(archive, thread_title(profile, thread->thread),
                                         OTF2_LOCATION_TYPE_CPU_THREAD, group);
        if (thread->rank >= 0 && archive->rank_locations[thread->rank] == NO_LOCATION)
            archive->rank_locations[thread->rank] = location;
    }
    for (size_t rank = 0; rank < archive->rank_count; rank++)
        if (archive->rank_locations[rank] == NO_LOCATION)
            archive->rank_locations[rank] =
                add_location(archive, text_copy("no events"), OTF2_LOCATION_TYPE_CPU_THREAD,
                             add_group(archive, text_format("rank %zu", rank), 0));
}

// A host's rates are recorded as if by its first process.
static void place_rates(struct archive *archive)
{
    const struct profile *profile = archive->trace->profile;
    CLEANUP_FREE uint32_t *groups = memory_zeroed(profile->hosts.count, sizeof *groups);
    for (size_t i = archive->location_groups.count; i-- > 0;)
        groups[archive->location_groups.items[i].host] = (uint32_t)i;
    archive->rates = rates_build(profile);
    archive->first_rate_location = archive->locations.count;
    array_for_each (rate, &archive->rates)
        add_location(archive,
                     text_format("%s on %s", rate->name, profile->hosts.items[rate->host].name),
                     OTF2_LOCATION_TYPE_METRIC, groups[rate->host]);
}

static void find_communicators(struct archive *archive)
{
    const struct trace *trace = archive->trace;
    archive->communicators =
        arena_zeroed(&archive->arena, trace->groups.count + 1, sizeof(OTF2_CommRef));
    archive->communicators[WORLD] = archive->rank_count ? WORLD : OTF2_UNDEFINED_COMM;
    OTF2_CommRef last = WORLD;
    for (uint32_t group = WORLD + 1; group < trace->groups.count; group++) {
        __auto_type ranks = &trace->groups.items[group].ranks;
        bool is_whole = ranks->count > 0;
        for (size_t i = 0; is_whole && i < ranks->count; i++) {
            *map_insert(&archive->places, place_key(group, ranks->items[i]), NULL) = i;
            is_whole = (size_t)ranks->items[i] < archive->rank_count;
        }
        archive->communicators[group] = is_whole ? ++last : OTF2_UNDEFINED_COMM;
    }
}

struct error *layout_build(struct archive *archive)
{
    TRY(count_ranks(archive));
    number_names(archive);
    place_threads(archive);
    place_rates(archive);
    find_communicators(archive);
    return NULL;
}
