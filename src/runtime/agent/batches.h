// Room for the threads' signal stacks and sample rings. It is mapped for many threads at a time,
// because the number of a process's mappings is limited, and is given back if the program needs it.
// The caller holds the agent's lock.
#pragma once

#include <signal.h>

#include "ledger/sample.h"

struct batch;

// One thread's share.
struct batch_place {
    struct batch *batch;
    uint32_t index;
};

// Zeroed memory of `size` bytes, the same at each call, that is never freed; NULL if there is none.
void *batches_allocate(size_t size, struct batch_place *place);

// Empty or NULL if there is no room. A place without a stack has no ring.
stack_t batches_signal_stack(struct batch_place place);
struct sample_ring *batches_create_ring(struct batch_place place, struct ledger_slot *slot);

// In the child of a fork, or once no thread uses its ring.
void batches_unmap_rings(void);
// Gives no more stacks or rings. The kernel may still send a handler to a stack that a thread has,
// so each keeps as much as an ordinary alternate stack has.
void batches_give_way(bool shrink_stacks);
