// Finds the program in one segment of a launcher's command line: the words up to the next ":".
#pragma once

#include "catalog/launcher_options.h"

// A value among the words: all of `words[word]` from `text` on.
struct option_value {
    size_t word;
    const char *text; // NULL if the option is not there
};

struct segment {
    size_t program;     // its index among the words; there is NULL or ":" if it has none
    unsigned traits;    // of all its options together
    bool finds_program; // it is on this machine, where the launcher would look for it
    struct option_value command_file;
    struct option_value directory;
    struct option_value search_path;
};

static inline bool segment_ends_at(const char *word)
{
    return !word || strcmp(word, ":") == 0;
}

// `words` ends with NULL, and `command` is the launcher's file. It fails rather than take a word
// for the program that may be an option's value or the program's argument.
MUST_USE struct error *segment_read(const struct launchers *launchers, const char *command,
                                    char *const *words, struct segment *segment);

// The file that the launcher would find for `name` among `folders`, which may be NULL and which ":"
// separates. The caller frees it. It is NULL if there is none.
char *segment_search(const struct segment *segment, const char *folders, const char *name);
// The file on this machine that the launcher would run for `word`, or NULL. The caller frees it.
char *segment_program_file(const struct segment *segment, const char *word);
