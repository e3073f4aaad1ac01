// Works out what exec would run: follows #! lines to an ELF file, and checks that it can be
// measured.
#pragma once

#include "loader/measurable.h"

enum {
    PROGRAM_MOST_SCRIPTS = 5,
    PROGRAM_MOST_ADDED_WORDS = 2 * PROGRAM_MOST_SCRIPTS,
    SCRIPT_LINE_SIZE = 256,
};

struct program_file {
    int fd;    // of the ELF file, for the caller to close; -1 if it must run unmeasured
    int error; // with which exec is expected to fail, or 0
    enum ledger_note_kind obstacle; // why there is no descriptor, should exec succeed
    unsigned script_count;
    struct script {
        char line[SCRIPT_LINE_SIZE + 1];
        const char *interpreter;
        const char *argument; // or NULL
    } scripts[PROGRAM_MOST_SCRIPTS];
};

// `folder`, `path` and `flags` are as for execveat. With `like_shell`, a text file with no #! line
// is a script for /bin/sh.
void program_file_open(struct program_file *file, enum monitor_kind monitor, int folder,
                       const char *path, int flags, bool like_shell);

// Puts the interpreters before `arguments`, where there must be room for the added words.
const char **program_file_arguments(const struct program_file *file, const char *name,
                                    const char **arguments);
