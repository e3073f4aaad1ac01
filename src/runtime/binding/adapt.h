// Chooses and loads the adapter of a library.
#pragma once

#include "loader/runtime_table.h"
#include "runtime/export.h"

// The library is the one that holds the address.
void adapt(const struct runtime_table *table, const void *address) FOR_ADAPTERS(adapt);
