// Makes a courier (format.h).
#pragma once

#include "base/error.h"

// Writes a new file at `path` that carries `program`.
MUST_USE struct error *courier_pack(const char *program, const char *path);
