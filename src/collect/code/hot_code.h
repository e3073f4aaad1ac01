// Chooses the functions whose loops and instructions are worth having in a profile, and writes
// those.
#pragma once

#include "base/source_files.h"
#include "collect/code/function_use.h"
#include "profile/writer.h"

void hot_code_write(struct code_use *use, const struct source_choice *sources,
                    struct profile_writer *writer);
