// Writes the instructions of one hot function into a profile.
#pragma once

#include "collect/code/loop_nest.h"
#include "profile/writer.h"

// `loops` has the id of each loop's row. Without `has_code`, the rows lack the instructions' bytes.
void instruction_rows_write(const struct loop_nest *nest, const profile_id *loops,
                            const struct code_use *use, bool has_code,
                            struct profile_writer *writer);
