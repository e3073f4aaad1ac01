// A module's debug file and sources are read when the profile is written, but a container's files
// may be gone by then.
#pragma once

#include "symbols/symbolizer.h"

// Opens the debug files of the container's modules, and with `wants_sources` has the container keep
// every source that they name. It does so once for each module.
void container_files_keep(struct symbolizer *symbolizer, struct container *container,
                          bool wants_sources);
