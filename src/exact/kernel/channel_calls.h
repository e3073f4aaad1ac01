// The system calls that concern the channel (ledger/channel.h): those that lead into a container,
// before which it is opened, and those that would show its descriptor to the program or close it.
#pragma once

#include "exact/thread.h"

// False if the call is not one of those. Otherwise it has been made.
bool channel_call(struct thread *thread, const struct syscall *call, long *result);
void channel_prepare_clone(uint64_t flags);
