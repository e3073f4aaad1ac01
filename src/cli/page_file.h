// Writes the HTML page of one or more profiles, for `fathom view` and `hpmviz`.
#pragma once

#include <stdbool.h>

#include "base/source_files.h"

struct page_request {
    char *const *profiles; // the last is shown, and is compared with the first
    size_t count;
    const char *output;
    struct source_choice sources;
    bool is_weak;
};

// NAME.html in the current folder, for a profile named NAME.EXTENSION.
char *page_file_name(const char *profile);
MUST_USE struct error *page_file_write(const struct page_request *request);
