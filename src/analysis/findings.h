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
    profile_id loop;           // that it is about, or 0
    profile_id cause_function; // where those were who kept others waiting
    profile_id cause_file;
    unsigned cause_line;
    // These two are over all ranks and threads.
    double seconds;          // the gain to expect
    double at_stake_seconds; // the code's whole time
    double speedup;          // of the whole run; findings_finish works it out, unless it is set
    bool is_of_operation;    // its time is in the calls of a parallel runtime
    bool is_of_blocking;     // its time includes that off the CPU
    ARRAY(int) ranks;
    ARRAY(int) threads; // by their numbers within a process
};

typedef ARRAY(struct finding) finding_list;

// Gives each of the analysis's findings its speed-up, and puts the largest gain first.
void findings_finish(struct analysis *analysis);
// The run's wall time, without what preemption and fathom's simulation added to it.
double findings_run_seconds(const struct analysis *analysis);
// How many threads work in a function side by side: the time of all, over that of the busiest.
double findings_threads_sharing(const struct analysis *analysis, profile_id function);
double findings_speedup(double saved_seconds, double run_seconds);
// Why the run could have none, whatever it did, or NULL.
const char *findings_why_impossible(const struct analysis *analysis);
void finding_deinit(struct finding *finding);
void findings_deinit(finding_list *findings);
