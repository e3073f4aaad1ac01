// How one kind of core counts each quantity, from the files in each data folder's cpus/.
#pragma once

#include "catalog/catalog.h"
#include "catalog/formula.h"

struct cpu_event {
    const char *label;       // its name in the mapping's formulas
    const char *encoding;    // as -e takes it
    const char *vendor_name; // as libpfm4 spells it, or NULL
    const char *origin;
};

struct cpu_rule {
    const char *quantity;
    struct formula *formula; // over the labels of events
    struct formula *merged;  // or NULL: an equal one over fewer events, of less use to other rules
    bool estimate;           // the events are only similar to the quantity
    const char *note;        // or NULL: how they differ
};

struct cpu_mapping {
    const char *name;
    const char *description;
    name_list patterns; // shell patterns for CPU identities, such as intel-06-55
    const char *pmu;    // the only PMU to which it applies, or NULL
    const char *libpfm; // libpfm4's name for this kind of core, or NULL
    ARRAY(struct cpu_event) events;
    ARRAY(struct cpu_rule) rules;
};

struct cpu_mappings {
    struct arena arena;
    ARRAY(struct cpu_mapping *) all;
};

// `mappings` starts as {0}, and needs cpu_mappings_deinit even after a failure.
MUST_USE struct error *cpu_mappings_init(struct cpu_mappings *mappings,
                                         const struct catalog *catalog);
void cpu_mappings_deinit(struct cpu_mappings *mappings);

// The last that matches, so that a user's wins. The generic one matches every CPU.
const struct cpu_mapping *cpu_mappings_match(const struct cpu_mappings *mappings,
                                             const char *identity, const char *pmu);

// NULL if there is none.
const struct cpu_rule *cpu_mapping_rule(const struct cpu_mapping *mapping, const char *quantity);
const struct cpu_event *cpu_mapping_event(const struct cpu_mapping *mapping, const char *label);
