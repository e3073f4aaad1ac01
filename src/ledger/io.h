// The bytes that a process has read and written, with those of the children that it has waited for.
#pragma once

#include "ledger/layout.h"

// A `pid` of 0 is the caller. If the kernel does not tell, `io` stays as it is.
void ledger_io_read(struct ledger_io *io, int32_t pid);
