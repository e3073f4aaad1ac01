// Findings of load imbalance.
#pragma once

struct analysis;

// Adds them to the analysis's `findings`, once it has its `parallel`.
void imbalance_find(struct analysis *analysis);
