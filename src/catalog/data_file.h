// The syntax of data files: "[kind name]" sections of "key = value" lines.
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/error.h"

struct data_file {
    const char *path;
    const char *text;
};

typedef ARRAY(struct data_file) data_file_list;

// For CLEANUP(data_file_list_deinit).
static inline void data_file_list_deinit(data_file_list *files)
{
    array_deinit(files);
}

struct data_entry {
    const char *key;
    const char *value;
    unsigned line;
};

struct data_section {
    const char *path;
    unsigned line;
    const char *kind;
    const char *name;
    ARRAY(struct data_entry) entries;
};

// The section lasts for the call; its texts are the arena's.
typedef struct error *data_section_handler(void *context, const struct data_section *section);

// Adds the folder's *.ini files in the order of their names. A folder that is not there has none.
MUST_USE struct error *data_folder_read(const char *folder, struct arena *arena,
                                        data_file_list *files);
MUST_USE struct error *data_files_parse(const data_file_list *files, struct arena *arena,
                                        data_section_handler *handle, void *context);

// For small files of other formats. The text is the arena's.
MUST_USE struct error *data_text_read(const char *path, struct arena *arena, char **text);
// Splits off a line, however it ends; NULL after the last. It drops a byte-order mark, and turns
// the no-break spaces of text from a web page into blanks.
char *data_next_line(char **text);

// NULL if the section does not have the key.
const struct data_entry *data_section_find(const struct data_section *section, const char *key);
const char *data_section_text(const struct data_section *section, const char *key,
                              const char *otherwise);
// A decimal or 0x number from 0 to `most`. If the key is missing, `number` stays as it is.
MUST_USE struct error *data_section_number(const struct data_section *section, const char *key,
                                           double most, double *number);
// Fails at the first key that is not among `keys`, which end with NULL.
MUST_USE struct error *data_section_check_keys(const struct data_section *section,
                                               const char *const *keys);

// Puts "FILE:LINE: " before an error. NULL stays NULL.
static inline MUST_USE struct error *data_error_at(const struct data_section *section,
                                                   unsigned line, struct error *error)
{
    return error_wrap(error, "%s:%u", section->path, line);
}
