// The kinds of core in this machine, each with a PMU of its own.
#pragma once

#include <sched.h>
#include <stdint.h>

#include "catalog/cpu_mapping.h"

struct core_kind {
    const char *pmu; // its name in sysfs
    uint32_t type;
    const char *cpus; // a list such as "0-7"; NULL: all
    bool hybrid;      // there are other kinds
    // Set by cores_identify:
    const char
        *identity; // VENDOR-FAMILY-MODEL or arm-IMPLEMENTER-PART in hexadecimal, or "unknown"
    const struct cpu_mapping *mapping;
};

struct cores {
    struct arena arena;
    // Never empty. Without a PMU there is one, so that event names are checked all the same.
    ARRAY(struct core_kind) kinds;
    bool may_have_pmu; // sysfs lists one, or cannot be read
    struct cpu_mappings mappings;
};

// Only looks at sysfs, which is quick.
void cores_init(struct cores *cores);
void cores_deinit(struct cores *cores);
// Reads the CPU mappings and chooses each kind's. A second call does nothing.
MUST_USE struct error *cores_identify(struct cores *cores, const struct catalog *catalog);

// The `identity` of the first CPU.
const char *cpu_identity(struct arena *arena);

// Empty if sysfs lists none for it.
cpu_set_t core_kind_cpus(const struct core_kind *kind);
// Whether this process's affinity lets it run on such a core.
bool core_kind_is_allowed(const struct core_kind *kind);
