// The kernel's own events, by the names that perf gives them.
#include <linux/perf_event.h>

#include "base/old_systems.h"
#include "sources/event_name.h"

#define HARDWARE(name) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##name
#define SOFTWARE(name) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##name
#define CACHE(cache, operation, result)                                                         \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 | \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct generic_event {
    const char *name;
    uint32_t type;
    uint32_t config;
    const char *description; // NULL if it is listed under another name, or as a quantity
} events[] = {
    {"task-clock", SOFTWARE(TASK_CLOCK), "Nanoseconds on a CPU"},
    {"cpu-clock", SOFTWARE(CPU_CLOCK), "Nanoseconds on a CPU, by that CPU's clock"},
    {"page-faults", SOFTWARE(PAGE_FAULTS), "Page faults"},
    {"faults", SOFTWARE(PAGE_FAULTS), NULL},
    {"minor-faults", SOFTWARE(PAGE_FAULTS_MIN), "Page faults without I/O"},
    {"major-faults", SOFTWARE(PAGE_FAULTS_MAJ), "Page faults with I/O"},
    {"context-switches", SOFTWARE(CONTEXT_SWITCHES), "Times that a thread left a CPU"},
    {"cs", SOFTWARE(CONTEXT_SWITCHES), NULL},
    {"cpu-migrations", SOFTWARE(CPU_MIGRATIONS), "Times that a thread moved to another CPU"},
    {"migrations", SOFTWARE(CPU_MIGRATIONS), NULL},
    {"alignment-faults", SOFTWARE(ALIGNMENT_FAULTS), "Unaligned accesses that the kernel mended"},
    {"emulation-faults", SOFTWARE(EMULATION_FAULTS), "Instructions that the kernel emulated"},
    {"cpu-cycles", HARDWARE(CPU_CYCLES), "Core cycles"},
    {"cycles", HARDWARE(CPU_CYCLES), NULL},
    {"instructions", HARDWARE(INSTRUCTIONS), NULL},
    {"ref-cycles", HARDWARE(REF_CPU_CYCLES), "Cycles at the nominal clock rate"},
    {"bus-cycles", HARDWARE(BUS_CYCLES), "Bus cycles"},
    {"stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "Cycles with nothing to issue"},
    {"stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND), "Cycles with execution held up"},
    {"branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS), "Branches"},
    {"branches", HARDWARE(BRANCH_INSTRUCTIONS), NULL},
    {"branch-misses", HARDWARE(BRANCH_MISSES), "Mispredicted branches"},
    {"cache-references", HARDWARE(CACHE_REFERENCES), "Accesses to a cache that the kernel picks"},
    {"cache-misses", HARDWARE(CACHE_MISSES), "Misses in a cache that the kernel picks"},
    {"L1-dcache-loads", CACHE(L1D, READ, ACCESS), "Reads of the level 1 data cache"},
    {"L1-dcache-load-misses", CACHE(L1D, READ, MISS), "Read misses in the level 1 data cache"},
    {"L1-dcache-stores", CACHE(L1D, WRITE, ACCESS), "Writes to the level 1 data cache"},
    {"L1-dcache-store-misses", CACHE(L1D, WRITE, MISS), "Write misses in the level 1 data cache"},
    {"L1-dcache-prefetches", CACHE(L1D, PREFETCH, ACCESS), "Prefetches to the level 1 data cache"},
    {"L1-icache-loads", CACHE(L1I, READ, ACCESS), "Reads of the level 1 instruction cache"},
    {"L1-icache-load-misses", CACHE(L1I, READ, MISS), "Misses in the level 1 instruction cache"},
    {"LLC-loads", CACHE(LL, READ, ACCESS), "Reads of the last-level cache"},
    {"LLC-load-misses", CACHE(LL, READ, MISS), "Read misses in the last-level cache"},
    {"LLC-stores", CACHE(LL, WRITE, ACCESS), "Writes to the last-level cache"},
    {"LLC-store-misses", CACHE(LL, WRITE, MISS), "Write misses in the last-level cache"},
    {"dTLB-loads", CACHE(DTLB, READ, ACCESS), "Data TLB look-ups for loads"},
    {"dTLB-load-misses", CACHE(DTLB, READ, MISS), "Data TLB misses for loads"},
    {"dTLB-stores", CACHE(DTLB, WRITE, ACCESS), "Data TLB look-ups for stores"},
    {"dTLB-store-misses", CACHE(DTLB, WRITE, MISS), "Data TLB misses for stores"},
    {"iTLB-loads", CACHE(ITLB, READ, ACCESS), "Instruction TLB look-ups"},
    {"iTLB-load-misses", CACHE(ITLB, READ, MISS), "Instruction TLB misses"},
    {"node-loads", CACHE(NODE, READ, ACCESS), "Loads from memory"},
    {"node-load-misses", CACHE(NODE, READ, MISS), "Loads from another NUMA node's memory"},
};

static struct error *encode(const char *name, const struct core_kind *kind, struct event_code *code)
{
    for (const struct generic_event *event = events; event < events + COUNT_OF(events); event++) {
        if (strcasecmp(event->name, name) != 0)
            continue;
        code->home = event->type == PERF_TYPE_SOFTWARE ? EVENT_IN_KERNEL : EVENT_ON_CORE;
        code->type = event->type;
        code->config[0] = event->config;
        if (code->home == EVENT_ON_CORE && kind->hybrid)
            code->config[0] |= (uint64_t)kind->type << PERF_PMU_TYPE_SHIFT;
    }
    return NULL;
}

static void list(const struct core_kind *kind, event_name_visitor *visit, void *context)
{
    (void)kind;
    for (const struct generic_event *event = events; event < events + COUNT_OF(events); event++)
        if (event->description)
            visit(context, event->name, event->description);
}

const struct event_syntax generic_syntax = {.encode = encode, .list = list};
