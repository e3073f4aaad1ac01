// One note for each misuse of regions, however many threads and processes repeat it.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "profile/writer.h"

struct misuse_note {
    char *message;
    uint64_t count;
    uint64_t others; // the same problem at the same place, with subjects that got no note
};

// `{0}` is empty.
struct misuse_notes {
    ARRAY(struct misuse_note) notes;
    struct map by_message; // the note's number plus 1, or 0 if it got none
    struct map by_place;   // how many subjects were seen
    struct map last_of_place;
};

// `subject` may be empty.
void misuse_notes_add(struct misuse_notes *notes, const char *place, const char *problem,
                      const char *subject, uint64_t count);
void misuse_notes_write(const struct misuse_notes *notes, struct profile_writer *writer);
void misuse_notes_deinit(struct misuse_notes *notes);
