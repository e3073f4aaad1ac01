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
    double seconds; // of CPU time in the loop, over all threads
    ARRAY(int) ranks;
};

typedef ARRAY(struct finding) finding_list;

// Fills in the analysis's `findings`, most costly first, once it has its code.
void findings_build(struct analysis *analysis);
// Why the run could have none, whatever it did, or NULL.
const char *findings_why_impossible(const struct analysis *analysis);
void findings_deinit(finding_list *findings);
