// The hot spots of the user's own code: a loop, or what a function does outside its loops.
#pragma once

#include "analysis/diagnosis/account.h"
#include "analysis/diagnosis/build.h"
#include "analysis/diagnosis/core_profile.h"
#include "analysis/diagnosis/diagnosis.h"
#include "analysis/source.h"
#include "isa/data_flow.h"

// The compiler may have made several loops of one. The busiest is examined, and stands for all.
struct spot {
    struct diagnosis *diagnosis;
    struct analysis *analysis;
    struct sources *sources;
    const struct core_index *index;

    struct loop *loop;                  // NULL for a function's code
    const struct loop_version *version; // the one that is examined
    profile_id function;                // that it was compiled into
    profile_id location;                // its busiest, in the user's source
    profile_id context;                 // in which it took the most time
    ARRAY(const struct loop *) around;  // the loops that it runs in, outwards and through callers
    struct build build;

    double whole_seconds; // of all its versions, without the kernel's part
    double seconds;       // of the one that is examined
    double iterations;    // of that one, or calls of the function; 0 if they were not counted
    access_list accesses;

    struct core_code code;
    struct core_model *model; // NULL if the profile lacks the instructions or their timings
    struct account account;
};

typedef ARRAY(struct spot) spot_list;

// The busiest first. Code of the system's libraries is left out, since the user cannot change it.
spot_list spots_find(struct diagnosis *diagnosis, const struct core_index *index,
                     struct sources *sources);
void spots_deinit(spot_list *spots);

// The user's line for a location of the spot. For code of a system header, it is where that is
// used.
profile_id spot_user_location(const struct spot *spot, profile_id location);
profile_id spot_location_of(const struct spot *spot, const struct core_instruction *instruction);
// The same for an instruction of which the profile may have only the `location`.
profile_id spot_location_at(const struct spot *spot, profile_id location, uint64_t address);
unsigned spot_line_of(const struct spot *spot, const struct core_instruction *instruction);
// The source of a location's line, or "".
const char *spot_text_at(const struct spot *spot, profile_id location);
// Whether the busiest code comes from a system header, as std::sort does.
bool spot_is_in_header(const struct spot *spot);
// The loop around it in the source of the same function, or NULL.
const struct loop *spot_outer_loop(const struct spot *spot);

// The share of its samples that fell on instructions which pass the test, or just after them.
double spot_sampled_share(const struct spot *spot, bool (*test)(const struct data_flow *flow));

// The `change` of a cause that other flags for the whole module would mend.
const void *spot_module(const struct spot *spot);

// What a kind of cause has to say about a spot.
struct cause {
    const char *kind;
    const char *headline;
    const char *evidence;
    const char *advice;
    profile_id location; // 0: the spot's own
    double gain;         // the share of the spot's time that the change would save
    const void *change;  // spots that one change mends share this, and get one finding; or NULL
};

void spot_offer(const struct spot *spot, struct cause cause);

#define spot_format(spot, ...) arena_format(&(spot)->analysis->arena, __VA_ARGS__)
