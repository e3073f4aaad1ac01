// Tells return addresses from other words on an x86-64 stack, by the instruction before them.
#pragma once

#include "collect/sampling/sites.h"

enum call_kind x86_call_before(const struct module *module, uint64_t offset, uint64_t *target);
