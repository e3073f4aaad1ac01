// The causes that lie outside the program's own instructions: in the libraries of its language and
// in the kernel. Each is told at the user's line that asks for the work.
#pragma once

#include "analysis/diagnosis/diagnosis.h"
#include "analysis/diagnosis/library_time.h"

// Offers their findings, and sets the diagnosis's `kernel_seconds`.
void outside_find(struct diagnosis *diagnosis);

// For outside_find. It takes the time of the faults out of the calls in which they happened.
void page_faults_find(struct diagnosis *diagnosis, library_call_list *calls);

// A finding at the call's line, with its ranks.
struct finding finding_of_call(const struct analysis *analysis, const struct library_call *call);
// "30.7M calls of pow", or "calls of pow" if `count` is 0.
const char *calls_in_words(struct analysis *analysis, const struct library_call *call,
                           uint64_t count);
// "950", "30.7M".
const char *count_in_words(struct arena *arena, double count);
