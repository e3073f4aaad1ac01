// Findings of an all-to-all exchange that is written as many single transfers.
#pragma once

struct analysis;

// Adds them to the analysis's `findings`, once it has its `parallel`.
void exchanges_find(struct analysis *analysis);
