// Tells apart the calls that a Python script makes, which all come through the same native frames.
#pragma once

#include "runtime/sites/records.h"

// How many of the path's frames lie inside the interpreter's; all of them if it has none.
uint32_t scripts_native_frames(const struct path *path);

// The record for the calling thread's Python frames, on a path that comes from the interpreter.
// NULL if it has none, or has made too many.
struct ledger_site *scripts_site(struct site_thread *thread, const struct path *path,
                                 const struct ledger_group *group);
