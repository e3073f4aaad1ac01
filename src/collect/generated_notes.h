// Says why generated code lacks names or lines, and which setting makes its runtime give them.
#pragma once

#include "base/array.h"
#include "profile/writer.h"
#include "symbols/generated/generated_code.h"

// Of all images so far. `{0}` is empty.
struct generated_notes {
    ARRAY(struct generated_note {
        char *message;
        char *remedy; // or NULL
    }) all;
};

void generated_notes_deinit(struct generated_notes *notes);
// The reader tells which runtimes the image has loaded.
void generated_notes_add(struct generated_notes *notes, const struct generated_outcome *outcome,
                         const struct ledger_reader *reader);
void generated_notes_write(const struct generated_notes *notes, struct profile_writer *writer);
