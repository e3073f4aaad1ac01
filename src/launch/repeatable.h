// `fathom run --repeatable`: takes away the chance that makes one program's counts vary.
#pragma once

#include <stdbool.h>

// It holds for all that this process starts from now on. Where the system refuses a part, the rest
// is done, and a line on standard error says so if `tells`.
void repeatable_apply(bool tells);
