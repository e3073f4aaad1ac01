// The global definitions. Readers want those of each kind numbered in order, from 0.
#include "base/printable.h"
#include "render/otf2/archive.h"

enum {
    TICKS_PER_SECOND = 1000000000,
    LONGEST_TEXT = 4096, // a record must fit in a chunk
    MACHINE_NODE = 0,    // the hosts' nodes have their ids
    RANK_LOCATIONS_GROUP = 0,
};

struct definer {
    struct archive *archive;
    OTF2_GlobalDefWriter *writer;
    struct map strings;
};

static OTF2_StringRef string(struct definer *definer, const char *text)
{
    bool added;
    uint64_t *number = map_insert(&definer->strings, map_key_of_text(text), &added);
    if (added) {
        *number = definer->strings.count - 1;
        CLEANUP_FREE char *start = text_format("%.*s", LONGEST_TEXT, text);
        CLEANUP_FREE char *shown = printable_copy(start);
        OTF2_GlobalDefWriter_WriteString(definer->writer, (OTF2_StringRef)*number, shown);
    }
    return (OTF2_StringRef)*number;
}

static void define_clock(const struct definer *definer)
{
    const struct archive *archive = definer->archive;
    const struct profile_run *run = &archive->trace->profile->run;
    uint64_t unix_ns =
        (uint64_t)run->started_unix * TICKS_PER_SECOND + archive->start_ns - run->start_ns;
    OTF2_GlobalDefWriter_WriteClockProperties(
        definer->writer, TICKS_PER_SECOND, archive->start_ns, archive->end_ns - archive->start_ns,
        run->started_unix > 0 ? unix_ns : OTF2_UNDEFINED_TIMESTAMP);
}

static void define_locations(struct definer *definer)
{
    const struct archive *archive = definer->archive;
    const struct profile *profile = archive->trace->profile;
    OTF2_GlobalDefWriter_WriteSystemTreeNode(definer->writer, MACHINE_NODE, string(definer, "job"),
                                             string(definer, "machine"),
                                             OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    for (uint32_t host = 1; host < profile->hosts.count; host++)
        OTF2_GlobalDefWriter_WriteSystemTreeNode(definer->writer, host,
                                                 string(definer, profile->hosts.items[host].name),
                                                 string(definer, "node"), MACHINE_NODE);
    for (uint32_t i = 0; i < archive->location_groups.count; i++) {
        const struct location_group *group = &archive->location_groups.items[i];
        OTF2_GlobalDefWriter_WriteLocationGroup(
            definer->writer, i, string(definer, group->name), OTF2_LOCATION_GROUP_TYPE_PROCESS,
            (OTF2_SystemTreeNodeRef)group->host, OTF2_UNDEFINED_LOCATION_GROUP);
    }
    for (size_t i = 0; i < archive->locations.count; i++) {
        const struct location *location = &archive->locations.items[i];
        OTF2_GlobalDefWriter_WriteLocation(definer->writer, i, string(definer, location->name),
                                           location->type, location->events, location->group);
    }
}

static const char *path_of(const struct definer *definer, const struct trace_name *name)
{
    return definer->archive->trace->profile->files.items[name->file].path ?: "";
}

// An operation is called from many lines, so only a label's region has one.
static void define_region(struct definer *definer, const struct trace_name *name,
                          const struct meaning *meaning)
{
    OTF2_StringRef text = string(definer, name->text);
    OTF2_GlobalDefWriter_WriteRegion(definer->writer, meaning->region, text, text,
                                     string(definer, name->class ?: "region"), meaning->role,
                                     meaning->paradigm, OTF2_REGION_FLAG_NONE,
                                     string(definer, name->class ? "" : path_of(definer, name)),
                                     name->class ? 0 : name->line, 0);
}

static void define_names(struct definer *definer)
{
    const struct archive *archive = definer->archive;
    OTF2_GlobalDefWriter_WriteAttribute(
        definer->writer, LINE_ATTRIBUTE, string(definer, "SOURCE_CODE_LOCATION"),
        string(definer, "Where it was called"), OTF2_TYPE_SOURCE_CODE_LOCATION);
    uint32_t regions = 0, lines = 0;
    for (size_t i = 0; i < archive->trace->names.count; i++) {
        const struct trace_name *name = &archive->trace->names.items[i];
        const struct meaning *meaning = &archive->meanings[i];
        if (meaning->region == regions) {
            define_region(definer, name, meaning);
            regions++;
        }
        if (meaning->line == lines)
            OTF2_GlobalDefWriter_WriteSourceCodeLocation(
                definer->writer, lines++, string(definer, path_of(definer, name)), name->line);
    }
}

static void define_communicator(struct definer *definer, uint32_t index)
{
    const struct archive *archive = definer->archive;
    const struct trace_group *group = index == WORLD ? NULL : &archive->trace->groups.items[index];
    size_t count = group ? group->ranks.count : archive->rank_count;
    CLEANUP_FREE uint64_t *ranks = memory_zeroed(count, sizeof *ranks);
    for (size_t i = 0; i < count; i++)
        ranks[i] = group ? (uint64_t)group->ranks.items[i] : i;
    CLEANUP_FREE char *title =
        group ? text_format("ranks %.60s", group->members) : text_copy("MPI_COMM_WORLD");
    OTF2_StringRef name = string(definer, title);
    OTF2_CommRef communicator = archive->communicators[index];
    OTF2_GroupRef members = RANK_LOCATIONS_GROUP + 1 + communicator;
    OTF2_GlobalDefWriter_WriteGroup(definer->writer, members, name, OTF2_GROUP_TYPE_COMM_GROUP,
                                    OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, (uint32_t)count,
                                    ranks);
    OTF2_GlobalDefWriter_WriteComm(definer->writer, communicator, name, members,
                                   OTF2_UNDEFINED_COMM, OTF2_COMM_FLAG_NONE);
}

static void define_ranks(struct definer *definer)
{
    const struct archive *archive = definer->archive;
    OTF2_GlobalDefWriter_WriteGroup(definer->writer, RANK_LOCATIONS_GROUP, string(definer, "ranks"),
                                    OTF2_GROUP_TYPE_COMM_LOCATIONS, OTF2_PARADIGM_MPI,
                                    OTF2_GROUP_FLAG_NONE, (uint32_t)archive->rank_count,
                                    archive->rank_locations);
    define_communicator(definer, WORLD);
    for (uint32_t group = WORLD + 1; group < archive->trace->groups.count; group++)
        if (archive->communicators[group] != OTF2_UNDEFINED_COMM)
            define_communicator(definer, group);
    OTF2_GlobalDefWriter_WriteRmaWin(definer->writer, WINDOW, string(definer, "one-sided"), WORLD,
                                     OTF2_RMA_WIN_FLAG_NONE);
}

static void define_rates(struct definer *definer)
{
    const struct archive *archive = definer->archive;
    for (uint32_t i = 0; i < archive->rates.count; i++) {
        const struct rate *rate = &archive->rates.items[i];
        OTF2_StringRef name = string(definer, rate->name);
        OTF2_GlobalDefWriter_WriteMetricMember(
            definer->writer, i, name, name, OTF2_METRIC_TYPE_OTHER, OTF2_METRIC_ABSOLUTE_NEXT,
            OTF2_TYPE_DOUBLE, OTF2_BASE_DECIMAL, 0, string(definer, "#"));
        OTF2_MetricRef instance = metric_instance(i);
        OTF2_GlobalDefWriter_WriteMetricClass(definer->writer, instance - 1, 1, &i,
                                              OTF2_METRIC_ASYNCHRONOUS,
                                              OTF2_RECORDER_KIND_ABSTRACT);
        OTF2_GlobalDefWriter_WriteMetricInstance(definer->writer, instance, instance - 1,
                                                 archive->first_rate_location + i,
                                                 OTF2_SCOPE_SYSTEM_TREE_NODE, (uint64_t)rate->host);
    }
}

// Readers look for a file of each location's own, even if it has nothing to define.
static void write_empty_local_definitions(const struct archive *archive)
{
    OTF2_Archive_OpenDefFiles(archive->files);
    for (size_t i = 0; i < archive->locations.count && !archive->error; i++)
        OTF2_Archive_CloseDefWriter(archive->files, OTF2_Archive_GetDefWriter(archive->files, i));
    OTF2_Archive_CloseDefFiles(archive->files);
}

void definitions_write(struct archive *archive)
{
    write_empty_local_definitions(archive);
    struct definer definer = {archive, .writer = OTF2_Archive_GetGlobalDefWriter(archive->files)};
    if (archive->error)
        return;
    define_clock(&definer);
    define_locations(&definer);
    define_names(&definer);
    if (archive->rank_count)
        define_ranks(&definer);
    define_rates(&definer);
    map_deinit(&definer.strings);
}
