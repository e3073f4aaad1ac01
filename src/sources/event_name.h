// Turns the name of an event into what perf_event_open takes.
#pragma once

#include "sources/cores.h"

enum event_home {
    EVENT_UNKNOWN,
    EVENT_IN_KERNEL,     // it needs no core PMU
    EVENT_ON_CORE,       // the given kind of core counts it
    EVENT_ON_OTHER_CORE, // the name picks another kind of core
};

// Not a perf_event_attr, since libpfm4's headers and the kernel's cannot be included together.
struct event_code {
    enum event_home home;
    uint32_t type;
    uint64_t config[3];
    bool user;
    bool kernel;
};

typedef void event_name_visitor(void *context, const char *name, const char *description);

// One way to spell events.
struct event_syntax {
    // Leaves `code->home` unknown if the name is not of this syntax.
    struct error *(*encode)(const char *name, const struct core_kind *kind,
                            struct event_code *code);
    // The texts last for the call. NULL if the names cannot be listed.
    void (*list)(const struct core_kind *kind, event_name_visitor *visit, void *context);
};

extern const struct event_syntax generic_syntax; // cycles, page-faults, L1-dcache-loads
extern const struct event_syntax raw_syntax;     // r01c7
extern const struct event_syntax terms_syntax;   // cpu/event=0xc7,umask=1/
extern const struct event_syntax mapped_syntax;  // the vendor's names in the CPU mapping
extern const struct event_syntax libpfm_syntax;  // all the vendor's names

// Counts user mode unless the name ends in :k or :uk. An unknown name is not an error.
MUST_USE struct error *event_encode(const char *name, const struct core_kind *kind,
                                    struct event_code *code);
// Visits the names of every syntax; some come twice.
void event_names_visit(const struct core_kind *kind, event_name_visitor *visit, void *context);

// Adds TERM=VALUE,... to the code's `config`, as the PMU's formats in sysfs place them.
MUST_USE struct error *pmu_terms_encode(const char *pmu, const char *terms,
                                        struct event_code *code);

bool libpfm_is_available(void);
