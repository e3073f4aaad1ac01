// Where a job's threads run and its memory lies, as seen through /proc from time to time.
#pragma once

#include "collect/job.h"
#include "ledger/reader/reader.h"

struct placement;
struct process_rows;

struct placement *placement_create(const struct job *job);
void placement_destroy(struct placement *placement);

// A look is: begin, each live ledger, end. Looks grow rarer as the run goes on, and take at most a
// hundredth of a CPU. False if none is due.
bool placement_begin_look(struct placement *placement);
void placement_look_at(struct placement *placement, const struct ledger_reader *reader);
void placement_end_look(struct placement *placement);

// Takes what a ledger that is read for the last time knows better.
void placement_take_end(struct placement *placement, const struct ledger_header *header);

// Call it once the processes are in the profile.
void placement_write(const struct placement *placement, const struct process_rows *rows);
