// What is worth changing in the program.
#pragma once

#include "analysis/subject.h"

struct finding {
    const char *kind;
    const char *headline; // a few words: "Scalar loop"
    const char *evidence; // a clause with the figures
    const char *message;  // one sentence: the two above, and where
    const char *advice;
    profile_id function;
    profile_id file;
    unsigned line;
    profile_id cause_function; // where those were who kept others waiting
    profile_id cause_file;
    unsigned cause_line;
    // These two are over all ranks and threads.
    double seconds;          // the gain to expect
    double at_stake_seconds; // the code's whole time
    double speedup;          // of the whole run; findings_sort works it out, unless it is set
    ARRAY(int) ranks;
    ARRAY(int) threads; // by their numbers within a process
};

typedef ARRAY(struct finding) finding_list;

// Adds those on loops to the analysis's `findings`, once it has its code.
void findings_build(struct analysis *analysis);
// Puts the most costly first.
void findings_sort(finding_list *findings);
// Why the run could have none, whatever it did, or NULL.
const char *findings_why_impossible(const struct analysis *analysis);
void findings_deinit(finding_list *findings);
