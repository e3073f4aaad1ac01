// What is measured of a machine, not of a program. It is plain data, since it passes unchanged from
// the sources through the profile to the reports. Texts are borrowed.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/array.h"

// What one memory channel carried, for whatever ran on the machine.
struct channel_traffic {
    int socket;
    int channel;
    const char *memory; // such as "HBM"; NULL for the ordinary one
    double seconds;
    double total_bytes;
    double read_bytes; // these two only if it is `split`
    double write_bytes;
    bool split;
    bool estimate;      // scaled up from the time that it had a counter
    bool partial;       // some of the time is missing
    const char *reason; // not NULL: it was not measured
};

typedef ARRAY(struct channel_traffic) channel_list;

// Bytes a second that the controllers counted in repeats of a load that touches no memory.
struct background_point {
    unsigned cpus; // that the load kept busy
    double seconds;
    double least;
    double most;
    double most_in_a_channel;
    bool busy; // other programs were running
};

typedef ARRAY(struct background_point) background;

// All that the memory controllers of one machine told.
struct machine_traffic {
    const char *controllers; // their description
    const char *reason;      // not NULL: nothing was measured
    const char *remedy;
    bool lacks_channels; // some were left out, as the notes tell
    ARRAY(const char *) notes;
    channel_list channels; // by socket and number
    background background;
};

// A rate that the machine cannot exceed: FLOPs a second if `vector_bits` is set, else bytes.
struct roof {
    const char *name;     // "dp" or "sp"; "L1", "L2", "L3" or "memory"
    unsigned vector_bits; // that of one number, for scalar arithmetic
    bool fma;
    uint64_t cache_bytes; // of one such cache
    uint64_t data_bytes;  // that one core alone worked on
    const char *kernel;   // the fastest on all cores
    double one_core;
    double all_cores;
    unsigned cores;
    unsigned cpus; // the hardware threads of those cores
    bool busy;     // other programs were running
};

// Arithmetic from narrow to wide, then the levels of memory from near to far.
typedef ARRAY(struct roof) roof_list;

#define ROOF_OF_MEMORY "memory"
// The `kernel` of roofs that `fathom peak` did not measure.
#define ROOF_OF_CALIBRATION "calibration"

static inline bool roof_is_scalar(const struct roof *roof)
{
    return roof->vector_bits && roof->vector_bits <= 64;
}

// For CLEANUP.
static inline void channel_list_deinit(channel_list *channels)
{
    array_deinit(channels);
}

static inline void background_deinit(background *points)
{
    array_deinit(points);
}

static inline void machine_traffic_deinit(struct machine_traffic *traffic)
{
    array_deinit(&traffic->notes);
    array_deinit(&traffic->channels);
    array_deinit(&traffic->background);
}

static inline void roof_list_deinit(roof_list *roofs)
{
    array_deinit(roofs);
}
