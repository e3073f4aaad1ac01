// Writes places in code, and what is known about their modules and sources, into a profile.
#pragma once

#include "base/map.h"
#include "base/source_files.h"
#include "profile/writer.h"
#include "symbols/symbolizer.h"

// Writes many places of one module, and spares the hashing of their texts where they recur. Set
// `writer` and `module`, and leave the rest zero.
struct location_writer {
    struct profile_writer *writer;
    const struct module *module;
    profile_id module_id;
    struct map files;     // by the address of a path
    struct map functions; // by that of a name, with the file and the line
    // The frames of the last place, from the outermost on.
    ARRAY(struct written_frame) last;
};

void location_writer_deinit(struct location_writer *locations);
// As location_of_place.
profile_id location_writer_add(struct location_writer *locations, const struct code_place *place,
                               bool spinning);

// The location of the place's innermost frame, with its chain of inlined calls.
profile_id location_of_place(struct profile_writer *writer, const struct module *module,
                             const struct code_place *place, bool spinning);
// The same for one of its frames, with the chain from there outwards.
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
