// Which of a job's ranks a profile lacks. It is judged on reading, since a part that lacks most of
// them may yet be merged with the rest. Private to this folder.
#pragma once

#include "profile/reader.h"

// If ranks are missing or incomplete, notes say which, and the run is not complete.
void profile_judge_ranks(struct profile *profile);
