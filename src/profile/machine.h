// What a profile holds of the machines themselves: their memory traffic, roofs and calibration.
#pragma once

#include "base/calibration.h"
#include "base/machine_figures.h"
#include "profile/rows.h"

struct profile;
struct profile_writer;

struct profile_machine {
    profile_id host;
    struct machine_traffic traffic;
    roof_list roofs;
    struct calibration calibration; // one host of a job has more than its clock
};

// The series of all that a host's memory controllers read and wrote.
#define MEMORY_DEVICE "memory"
#define MEMORY_QUANTITY "dram_bytes"

void profile_add_machine(struct profile_writer *writer, const struct profile_machine *machine);

// Fills in `machines` from the rows that were read. Private to this folder.
void profile_gather_machines(struct profile *profile);
