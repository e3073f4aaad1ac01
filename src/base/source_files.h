// Which source files fathom reads, and where it finds them.
#pragma once

#include <stdbool.h>
#include <time.h>

#include "base/array.h"
#include "base/error.h"

struct source_choice {
    bool left_out;
    ARRAY(char *) maps; // OLD=NEW, where NEW is absolute and has no links
};

void source_choice_deinit(struct source_choice *choice);
// From the user's OLD=NEW. An empty OLD stands for the folder that relative paths start from.
MUST_USE struct error *source_choice_add_map(struct source_choice *choice, const char *text);
// Where the first map that has the file puts it, or NULL. It is never outside that map's NEW.
char *source_choice_moved(const struct source_choice *choice, const char *path);

struct source_file {
    char *text; // NULL if there is none; ends with one more NUL
    size_t size;
    struct timespec changed;
    const char *problem; // with a file that is there
};

struct source_file source_file_read(const char *path);
// The same for a descriptor, which it closes, or for -1.
struct source_file source_file_take(int fd);

// `path` may be NULL.
bool is_system_header(const char *path);
