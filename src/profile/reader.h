// Reads a whole profile into memory. Every id in it is checked, so callers may follow them freely.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "profile/machine.h"
#include "profile/placement.h"
#include "profile/regions.h"
#include "profile/rows.h"

struct profile_setting {
    profile_id host;
    const char *section;
    const char *name;
    const char *value;
};

struct profile_note {
    profile_id process;
    enum profile_note_kind kind;
    const char *message;
    const char *remedy;
};

struct profile_reading {
    struct profile_scope scope;
    profile_id quantity;
    long double value;
    const char *source;
    bool estimate;
    bool partial;
    const char *reason; // not NULL if it is absent
    const char *remedy;
};

struct profile_module {
    const char *path;
    const char *build_id;
};

struct profile_file {
    const char *path;
    const char *text; // NULL if it was not captured; may hold NULs, and ends with one more
    size_t size;
};

struct profile_context {
    profile_id parent;
    profile_id location;
    uint64_t address;
};

struct profile_code_count {
    profile_id owner; // a location or a loop
    profile_id quantity;
    uint64_t value;
    bool sampled;
};

struct profile {
    struct arena arena;
    const char *fathom_version;
    struct profile_run run;
    uint64_t lost_samples;

    // Indexed by id. Item 0 is zeroed, so following an id of 0 gives NULL texts.
    ARRAY(struct profile_host) hosts;
    ARRAY(struct profile_process) processes;
    ARRAY(struct profile_thread) threads;
    ARRAY(const char *) quantities;
    ARRAY(struct profile_module) modules;
    ARRAY(struct profile_file) files;
    ARRAY(struct profile_function) functions;
    ARRAY(struct profile_location) locations;
    ARRAY(struct profile_loop) loops;
    ARRAY(struct profile_context) contexts;
    ARRAY(struct profile_series) series;
    ARRAY(struct profile_site) sites;
    ARRAY(struct profile_region) regions;

    ARRAY(struct profile_machine) machines; // by host id, or empty
    ARRAY(char *) arguments;
    ARRAY(struct profile_setting) settings;
    ARRAY(struct profile_file) catalog_files;
    ARRAY(struct profile_note) notes;
    ARRAY(struct profile_process_placement) process_placements;
    ARRAY(struct profile_thread_placement) thread_placements;
    ARRAY(struct profile_reading) readings;
    ARRAY(struct profile_reading) region_readings; // these two by region, then thread
    ARRAY(struct profile_region_time) region_times;
    ARRAY(struct profile_code_count) location_counts;
    ARRAY(struct profile_code_count) loop_counts;
    ARRAY(struct profile_point) points; // in the order of their starts
    ARRAY(struct profile_time) times;   // in the order of their threads
    ARRAY(struct profile_site_time) site_times;
    ARRAY(struct profile_transfer) transfers;
};

// A file that is truncated, damaged, foreign or of a newer format gives a one-line error.
MUST_USE struct error *profile_read(const char *path, struct profile **profile);
void profile_destroy(struct profile *profile);
