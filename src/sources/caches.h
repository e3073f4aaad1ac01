// The shapes of this machine's data caches and TLB, for the simulation.
#pragma once

#include "base/error.h"
#include "simulate/setup.h"

// Fills in the caches, the TLB, the policy for huge pages and which CPUs share a last level. False
// if the kernel does not tell the caches; they are then those of CACHES_DEFAULT.
bool caches_describe(struct simulation_setup *setup);

#define CACHES_DEFAULT "32K:8,1M:16,32M:16"

// From three of SIZE:WAYS, such as CACHES_DEFAULT.
MUST_USE struct error *caches_parse(const char *text, struct cache_shape caches[CACHE_LEVELS]);
// The reverse. The caller frees it.
char *caches_text(const struct cache_shape caches[CACHE_LEVELS]);

// Of the last-level caches that this process may use: how many there are, and their most CPUs.
struct cache_domains {
    unsigned count;
    unsigned most_cpus;
};

struct cache_domains caches_domains(const struct simulation_setup *setup);
