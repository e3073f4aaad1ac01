// Where a hot spot's time goes. Each part is what the counts and the simulation add up to at the
// calibration's prices, in seconds. A change is judged by making the same account without what it
// removes, so whichever limit comes next caps its gain.
#pragma once

#include "analysis/accesses.h"
#include "analysis/data_objects.h"
#include "base/calibration.h"

struct spot;

// How an access pays for its misses.
enum miss_kind {
    MISS_STREAM,    // in order, so a prefetcher hides the wait and only bandwidth counts
    MISS_STRIDED,   // it fetches lines of which it uses little
    MISS_IRREGULAR, // it waits for them
};

struct missing_access {
    const struct access *access;
    enum miss_kind kind;
    double served[MEMORY_LEVELS]; // the lines that came from each level beyond L1
    double misses;                // their sum
    double line_use;
    double tlb_misses;
    double seconds;          // for its lines, as if nothing overlapped with them
    double conflict_seconds; // the part of that which a cache without sets would save
    double tlb_seconds;
};

struct parts {
    double core;     // with the data in L1 and the branches predicted
    double branches; // what mispredictions add
    double waits;    // and the misses that no prefetcher hides
    double tlb;
    double streams; // the lines that come at a level's bandwidth, which overlaps with the others
};

struct account {
    bool is_known;               // else the parts are 0, as without counts
    bool has_half_of_last_cache; // since that explains the time better than the whole does
    double clock_hz;
    double cycle_seconds; // what one more cycle in each iteration would cost
    struct parts parts;
    ARRAY(struct missing_access) missing; // the costliest first
    double streamed[MEMORY_LEVELS];       // the part of `streams` that each level takes
    double streamed_bytes;                // from the level with the largest part,
    enum memory_level stream_level;       // which is this
};

// Makes the spot's model and its account.
void account_init(struct spot *spot);
void account_deinit(struct spot *spot);

// Divides the measured time of the spot's loop among the parts of its account, which must be known.
void account_give_to_loop(const struct spot *spot);

double parts_total(const struct parts *parts);
// Whether the core takes most of what the account explains, and that is most of the measured time.
bool account_is_core_bound(const struct spot *spot);

// The share of the spot's time that is saved if the core's part is multiplied by `factor`.
double account_gain_in_core(const struct spot *spot, double factor);
// The same if the parts become `after`, for a change to anything but the core's part.
double account_gain(const struct spot *spot, struct parts after);
// The parts if all accesses of a kind used their lines in order.
struct parts account_in_order(const struct spot *spot, enum miss_kind kind);
// The parts if the accesses of a kind no longer evicted each other from the sets of a cache.
struct parts account_without_conflicts(const struct spot *spot, enum miss_kind kind);

// The variable or allocation, of known size, that has most of an access's misses; or NULL.
const struct data_object *access_main_object(const struct access *access);

bool account_chases_pointers(const struct spot *spot);
// The level that costs an access the most.
enum memory_level account_costliest_level(const struct spot *spot,
                                          const struct missing_access *missing);
