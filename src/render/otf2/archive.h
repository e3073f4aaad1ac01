// An archive while it is written. Private to this folder.
#pragma once

#include <otf2/otf2.h>

#include "analysis/rates.h"
#include "analysis/trace/trace.h"
#include "base/cleanup.h"
#include "base/map.h"

enum {
    WORLD = 0, // the group and the communicator of all ranks
    WINDOW = 0,
    LINE_ATTRIBUTE = 0,
};

#define NO_COLLECTIVE UINT8_MAX

// What OTF2 makes of one of the trace's names.
struct meaning {
    OTF2_RegionRef region; // one for an operation or label, on whatever line
    OTF2_SourceCodeLocationRef line;
    OTF2_Paradigm paradigm;
    OTF2_RegionRole role;
    OTF2_CollectiveOp collective;
};

// The first are the trace's threads, then come ranks that have no events, then the rates.
struct location {
    const char *name;
    OTF2_LocationType type;
    OTF2_LocationGroupRef group;
    uint64_t events;
};

struct location_group {
    const char *name;
    profile_id host; // or 0
};

struct archive {
    const struct trace *trace;
    struct arena arena;
    OTF2_Archive *files;
    struct error *error; // the first that the library reported

    struct meaning *meanings; // by name
    ARRAY(struct location) locations;
    ARRAY(struct location_group) location_groups;
    rate_list rates;
    size_t first_rate_location;
    uint64_t start_ns, end_ns;

    size_t rank_count;
    uint64_t *rank_locations;
    OTF2_CommRef *communicators; // by group; undefined unless all its members are ranks of the job
    struct map places;           // in a communicator, by group and rank
};

static inline uint64_t place_key(uint32_t group, int rank)
{
    return (uint64_t)group << 32 | (uint32_t)rank;
}

// Each rate is a metric class, and then its instance on one host.
static inline OTF2_MetricRef metric_instance(size_t rate)
{
    return (OTF2_MetricRef)(2 * rate + 1);
}

// The library reports each failure to one callback, so single calls need no checks. This hands
// over the first since it was last asked.
MUST_USE static inline struct error *archive_check(struct archive *archive)
{
    return TAKE(archive->error);
}

// All but `region` and `line`.
struct meaning meaning_of(const struct trace_name *name);
MUST_USE struct error *layout_build(struct archive *archive);
MUST_USE struct error *events_write(struct archive *archive);
void definitions_write(struct archive *archive);
