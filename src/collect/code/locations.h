// Writes places in code, and what is known about their modules and sources, into a profile.
#pragma once

#include "base/source_files.h"
#include "isa/class.h"
#include "profile/writer.h"
#include "symbols/symbolizer.h"

// The location of the place's innermost frame, with its chain of inlined calls.
profile_id location_of_place(struct profile_writer *writer, const struct module *module,
                             const struct code_place *place, bool spinning);
// The same, and adds the counts to the location's.
profile_id location_with_counts(struct profile_writer *writer, const struct module *module,
                                const struct code_place *place, bool spinning,
                                const struct exact_counts *counts);
// The location of one of the place's frames, with the chain from there outwards.
profile_id location_of_frame(struct profile_writer *writer, const struct module *module,
                             const struct code_place *place, size_t frame);
profile_id function_of_frame(struct profile_writer *writer, const struct module *module,
                             const struct code_frame *frame);

// Whether the user can change this code: it came with neither the system, a package nor fathom.
bool frame_is_users(const struct module *module, const struct code_frame *frame);

// One of the module's source files, if it is still as it was when the module was built.
struct source_file locations_read_source(const struct module *module,
                                         const struct source_choice *choice, const char *path);

// Call it last. For each module with a place, it adds the text of its sources, or why names, lines
// or texts are missing (settings in the section "symbols").
void locations_finish(struct profile_writer *writer, const struct symbolizer *symbolizer,
                      const struct source_choice *choice);
