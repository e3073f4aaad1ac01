// Writes a finished collection into a profile.
#pragma once

#include "collect/collection.h"

// `early` says why the run's end is not in it, and is used only if that is so. Takes over `writer`.
MUST_USE struct error *profile_rows_write(struct collection *collection,
                                          struct profile_writer *writer, const char *early);
