// Where a profile goes, and how it gets there without ever being seen half written.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "base/permissions.h"

#define PROFILE_EXTENSION ".fathom"

enum output_kind {
    OUTPUT_NONE,   // the profile is read in the job's folder and goes with it
    OUTPUT_NAMED,  // it replaces the file at `path`
    OUTPUT_NEW,    // it takes `path`, or the next free name like it
    OUTPUT_STREAM, // it is copied from the job's folder to the device or pipe at `fd`
};

// Tells a file from one that has taken its place. It is zero if there is no file.
struct file_version {
    uint64_t inode;
    int64_t time_ns;
};

struct output {
    enum output_kind kind;
    char *path; // of a file: absolute, and not a link
    int fd;
    bool is_guarded;
    struct file_version found; // at `path`, when it was guarded
    struct audience audience;  // the owner alone, unless the caller sets it after output_init
};

// Fails unless a profile could be written there now. With no `named` path, the file is named after
// `program`, in the current folder. The caller deinits `output` after a failure too.
MUST_USE struct error *output_init(struct output *output, const char *named, const char *program);
// For a new file at `path`, or under the next free name like it.
MUST_USE struct error *output_init_new(struct output *output, const char *path);
// From now on a named output replaces only the file that is there now. If another run writes it
// first, this one takes the next free name.
void output_guard(struct output *output);
void output_deinit(struct output *output);

static inline bool output_is_file(const struct output *output)
{
    return output->kind == OUTPUT_NAMED || output->kind == OUTPUT_NEW;
}

// The length of `path` without that extension, and with at most `longest` bytes of its file name.
int output_stem_length(const char *path, size_t longest);

// Makes an empty hidden file beside the output.
MUST_USE struct error *output_create_draft(const struct output *output, char **draft);
// Renames the draft; `*path` is the name that it got. After an `error` in writing it, or in this,
// it is deleted, and the error names the output in its place.
MUST_USE struct error *output_publish(const struct output *output, const char *draft,
                                      struct error *error, char **path);
// Copies a finished profile to a file or stream.
MUST_USE struct error *output_copy(const struct output *output, const char *profile, char **path);

// After an error, no file is published.
typedef struct error *output_printer(const void *content, FILE *out);

// Writes a stream, or else a draft that it then publishes.
MUST_USE struct error *output_print(const struct output *output, output_printer *print,
                                    const void *content);
