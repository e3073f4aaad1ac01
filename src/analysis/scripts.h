// The lines and functions of Python scripts, each with all that it calls.
#pragma once

#include "analysis/code.h"

enum script_count {
    SCRIPT_FLOPS,
    SCRIPT_INSTRUCTIONS,
    SCRIPT_DRAM_READ_BYTES,
    SCRIPT_DRAM_WRITE_BYTES,
    SCRIPT_COUNTS
};

extern const char *const script_count_names[SCRIPT_COUNTS];

struct script_counts {
    double of[SCRIPT_COUNTS];
    unsigned known; // a bit for each
};

// Its counts are sampled, and its rates are over its time on the CPU.
struct script_figures {
    struct subject subject;
    struct times times;
    struct script_counts counts;
    profile_id last_context; // that was added, since recursion counts once
};

enum script_line_kind {
    SCRIPT_OWN_LINE,
    SCRIPT_IMPORTS,        // one row for all of them
    SCRIPT_INSTALLED_LINE, // in a stack that has no line of the user's
};

// Each sample belongs to one of these: the innermost line that is the user's own.
struct script_line {
    struct script_figures figures;
    enum script_line_kind kind;
    profile_id function; // these three are 0 for imports
    profile_id file;
    unsigned line;
    uint64_t interpreter_ns;
    uint64_t native_ns;
    uint64_t waiting_ns; // blocked or spinning
    // In intervals in which the process's peak size did not grow.
    uint64_t repeated_faults;
    uint64_t repeated_faults_ns;
};

struct scripts {
    profile_id module;                 // of Python code; 0 if the profile has none
    ARRAY(struct script_line *) lines; // the longest first, but installed ones last
    // By the id of a context: that of its innermost Python frame, or 0; and its line, or NULL.
    profile_id *frames;
    struct script_line **of_contexts;
};

// Fills in the analysis's `scripts`, and the `script` of its rows of code, once it has those.
void scripts_build(struct analysis *analysis);
void scripts_deinit(struct scripts *scripts);

static inline uint64_t script_line_ns(const struct script_line *line)
{
    return line->interpreter_ns + line->native_ns + line->waiting_ns;
}

// "line", "imports" or "installed".
const char *script_line_kind_name(enum script_line_kind kind);
