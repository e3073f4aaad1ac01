// Settles the findings on waits, so that no time counts twice, and makes a finding of the time in
// communication that none of them explains.
#pragma once

// Some of its time always stays, since the data has to move.
#define AVOIDABLE_COMMUNICATION 0.5

struct analysis;

// Call it after all other findings on waits and on placement.
void communication_find(struct analysis *analysis);
