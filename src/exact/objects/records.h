// Keeps the ledger's records of which access touched which object. The caller holds the process
// lock.
#pragma once

#include "simulate/sightings.h"
#include "simulate/trace.h"

// As in struct model_visitor.
void object_records_add(const struct traced_block *block, const struct traced_access *access,
                        uint64_t object, const struct sightings *sightings);
// In the child of a fork, which has a ledger of its own.
void object_records_forget_all(void);
