// Reads a whole profile into memory. Every id in it is checked, so callers may follow them freely.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "profile/machine.h"
#include "profile/region_readings.h"
#include "profile/rows.h"

struct profile {
    struct arena arena;

    // A list for each table of tables.def. That of a numbered table is indexed by id, and its item
    // 0 is zeroed, so following an id of 0 gives NULL texts.
#define LIST(name, row, list) ARRAY(row) list;
#include "profile/tables.def"

    // What follows from those.
    struct profile_run run;
    uint64_t lost_samples;
    ARRAY(struct profile_machine) machines; // by host id, or empty
    struct region_readings region_readings; // these are not among `readings`
    struct map quantity_by_name;            // ids, by map_key_of_text

    // The file stays open only if it has a trace, which is read on demand.
    struct profile_input *input;
};

// A file that is truncated, damaged, foreign or of a newer format gives a one-line error.
MUST_USE struct error *profile_read(const char *path, struct profile **profile);
void profile_destroy(struct profile *profile);
