// The memory that a system call writes to, for the calls that cannot simply be made again after a
// write has failed: they would come back short, or have used up a message, a child or a signal.
#pragma once

#include "base/address_range.h"
#include "exact/arch.h"

typedef bool call_output_test(struct range output, void *state);

// Whether any of the call's outputs passes the test. The ranges may be too large.
bool call_outputs_any(const struct syscall *call, call_output_test *test, void *state);
// Whether the kernel may from now on write to memory that no call names.
bool call_outputs_are_unknown(const struct syscall *call);
