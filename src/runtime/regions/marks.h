// The calls by label, for the bindings whose texts have lengths.
#pragma once

#include "runtime/regions/handles.h"

void mark_begin(struct label label, const struct region_place *place);
void mark_end(struct label label, const struct region_place *place);
int counter_of_label(struct label name);
