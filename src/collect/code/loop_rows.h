// Writes the loops of one function into a profile.
#pragma once

#include "collect/code/loop_nest.h"
#include "profile/writer.h"

// Gives the id of each loop's row in `compiled_loop`. The caller frees the result.
profile_id *loop_rows_write(const struct loop_nest *nest, const struct code_use *use,
                            struct profile_writer *writer);
// Says how many executions of instructions the function's rows stand for.
void loop_rows_write_coverage(const struct loop_nest *nest, bool has_instructions,
                              struct profile_writer *writer);
