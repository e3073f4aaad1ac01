// The lines of the source files that a profile holds. No local file is ever read.
#pragma once

#include "base/source_files.h"
#include "profile/reader.h"

// Start with `{.profile = profile}`.
struct sources {
    const struct profile *profile;
    struct source_lines *files; // by id; each is split when it is first needed
    struct arena arena;
};

void sources_deinit(struct sources *sources);

// Without its line end, and with tabs expanded. NULL if the profile lacks the file or the line.
const char *sources_line(struct sources *sources, profile_id file, unsigned line);
