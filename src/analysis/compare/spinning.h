// Whether a reading may hold spin-waiting that could not be told from work.
#pragma once

#include "analysis/compare/items.h"

bool item_may_hold_spinning(const struct item *item, const char *name);
