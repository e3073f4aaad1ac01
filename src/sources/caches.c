#include "sources/caches.h"

#include <sched.h>
#include <unistd.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "base/cleanup.h"
#include "base/sizes.h"
#include "sources/sysfs.h"

#define CACHE_FILE "devices/system/cpu/cpu%lu/cache/index%d/%s"

enum {
    MOST_INDEXES = 8,
    FEWEST_LINES = 16,
};

static const struct cache_shape DEFAULT_TLB = {.sets = 128, .ways = 16};

// Each thread that simulates has its own first two levels, and must not need too much memory.
static const uint64_t most_bytes[CACHE_LEVELS] = {(uint64_t)MOST_L1_LINES * LINE_BYTES, 64 << 20,
                                                  UINT64_C(4) << 30};
static const char *const level_names[CACHE_LEVELS] = {"first", "second", "third"};

static struct error *check_shape(int level, uint64_t bytes, unsigned long ways)
{
    const char *name = level_names[level];
    if (ways < 1 || ways > MOST_WAYS)
        return error_create("the %s cache must have from 1 to %d ways", name, MOST_WAYS);
    if (bytes < (uint64_t)FEWEST_LINES * LINE_BYTES || bytes > most_bytes[level])
        return error_create("the %s cache must have from 1K to %juM", name,
                            (uintmax_t)(most_bytes[level] >> 20));
    if (bytes % (ways * LINE_BYTES))
        return error_create("the size of the %s cache must be a multiple of its %lu ways times a "
                            "line of %d bytes",
                            name, ways, LINE_BYTES);
    return NULL;
}

static struct cache_shape shape_of(uint64_t bytes, unsigned long ways)
{
    return (struct cache_shape){(uint32_t)(bytes / LINE_BYTES / ways), (uint32_t)ways};
}

static struct error *parse_level(int level, char *text, struct cache_shape *shape)
{
    const char *size = strsep(&text, ":");
    uint64_t bytes = 0;
    if (!text || !*text || text[strspn(text, "0123456789")] || !size_parse(size, &bytes))
        return error_create("the %s cache is not given as SIZE:WAYS", level_names[level]);
    unsigned long ways = strtoul(text, NULL, 10);
    TRY(check_shape(level, bytes, ways));
    *shape = shape_of(bytes, ways);
    return NULL;
}

struct error *caches_parse(const char *text, struct cache_shape caches[CACHE_LEVELS])
{
    CLEANUP_FREE char *copy = text_copy(text);
    char *rest = copy;
    for (int level = 0; level < CACHE_LEVELS; level++) {
        char *part = strsep(&rest, ",");
        if (!rest != (level == CACHE_LAST))
            return error_create("it needs three caches");
        TRY(parse_level(level, part, &caches[level]));
        if (level && cache_shape_lines(caches[level]) < cache_shape_lines(caches[level - 1]))
            return error_create("the %s cache is smaller than the %s", level_names[level],
                                level_names[level - 1]);
    }
    return NULL;
}

char *caches_text(const struct cache_shape caches[CACHE_LEVELS])
{
    char *text = text_copy("");
    for (int level = 0; level < CACHE_LEVELS; level++) {
        CLEANUP_FREE char *before = text;
        uint64_t size = cache_shape_lines(caches[level]) * LINE_BYTES;
        const char *unit = "BKM";
        for (; unit[1] && size % 1024 == 0; unit++)
            size /= 1024;
        text = text_format("%s%s%ju%c:%u", before, level ? "," : "", (uintmax_t)size, *unit,
                           caches[level].ways);
    }
    return text;
}

static uint64_t read_number(struct arena *arena, unsigned long cpu, int index, const char *name)
{
    const char *text = sysfs_read(arena, CACHE_FILE, cpu, index, name);
    uint64_t number = 0;
    return text && size_parse(text, &number) ? number : 0;
}

// Gives the index in sysfs of the last level, or -1. A machine with two levels has the second
// twice.
static int read_caches(struct arena *arena, unsigned long cpu, struct cache_shape *caches)
{
    int last = -1, levels = 0;
    for (int index = 0; index < MOST_INDEXES && levels < CACHE_LEVELS; index++) {
        const char *type = sysfs_read(arena, CACHE_FILE, cpu, index, "type");
        if (!type)
            break;
        if (strcmp(type, "Instruction") == 0)
            continue;
        uint64_t bytes = read_number(arena, cpu, index, "size");
        uint64_t ways = read_number(arena, cpu, index, "ways_of_associativity");
        // A hypervisor may report a share of the real cache, which fits its ways badly.
        bytes -= ways && ways <= MOST_WAYS ? bytes % (ways * LINE_BYTES) : 0;
        struct error *error = check_shape(levels, bytes, ways);
        if (error) {
            error_destroy(error);
            return -1;
        }
        caches[levels] = caches[CACHE_LAST] = shape_of(bytes, ways);
        last = ++levels > 1 ? index : -1;
    }
    return last;
}

// Reading one CPU of each domain is enough, which matters on a node with hundreds.
static void read_domains(struct arena *arena, int index, const cpu_set_t *allowed, uint8_t *domains)
{
    bool known[MOST_SIMULATED_CPUS] = {0};
    uint8_t count = 0;
    for (unsigned long cpu = 0; cpu < (unsigned long)MIN_OF(CPU_SETSIZE, MOST_SIMULATED_CPUS);
         cpu++) {
        const char *list = known[cpu] || !CPU_ISSET(cpu, allowed)
                               ? NULL
                               : sysfs_read(arena, CACHE_FILE, cpu, index, "shared_cpu_list");
        if (!list)
            continue;
        for (unsigned long first, last; sysfs_next_range(&list, &first, &last);) {
            for (; first <= last && first < MOST_SIMULATED_CPUS; first++) {
                domains[first] = count;
                known[first] = true;
            }
        }
        count = (count + 1) % MOST_CACHE_DOMAINS;
    }
}

#if defined(__x86_64__)
// The largest that holds data pages of 4 KB. Intel lists its TLBs in leaf 0x18. AMD gives the
// entries of the second in its own leaf, in units of 32 if a bit of another says so.
static struct cache_shape read_tlb(void)
{
    enum {
        INTEL_DATA = 1,
        INTEL_UNIFIED = 3,
        AMD_TIMES_32 = 1 << 14,
    };
    unsigned a = 0, b = 0, c = 0, d = 0, entries = 0, last = 0;
    for (unsigned leaf = 0; leaf <= last && __get_cpuid_count(0x18, leaf, &a, &b, &c, &d); leaf++) {
        last = leaf ? last : MIN_OF(a, 16);
        if ((b & 1) && ((d & 0x1f) == INTEL_DATA || (d & 0x1f) == INTEL_UNIFIED))
            entries = MAX_OF(entries, (b >> 16) * c);
    }
    if (!entries && __get_cpuid(0x80000006, &a, &b, &c, &d)) {
        entries = b >> 16 & 0xfff;
        // A hypervisor may hide that bit, but no CPU that has this leaf has so few entries.
        if ((__get_cpuid(0x80000021, &a, &b, &c, &d) && (a & AMD_TIMES_32)) || entries < 256)
            entries *= 32;
    }
    bool is_credible = entries >= 512 && entries <= 1 << 15;
    return is_credible ? (struct cache_shape){entries / DEFAULT_TLB.ways, DEFAULT_TLB.ways}
                       : DEFAULT_TLB;
}
#else
static struct cache_shape read_tlb(void)
{
    return DEFAULT_TLB;
}
#endif

static enum huge_page_policy read_huge_pages(struct arena *arena)
{
    const char *choice = sysfs_read(arena, "kernel/mm/transparent_hugepage/enabled") ?: "";
    return strstr(choice, "[always]")    ? HUGE_PAGES_ALWAYS
           : strstr(choice, "[madvise]") ? HUGE_PAGES_ON_REQUEST
                                         : HUGE_PAGES_NEVER;
}

// Ranks may be bound to any CPU of the node, whatever this process is bound to.
static cpu_set_t configured_cpus(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    for (long cpu = MIN_OF(sysconf(_SC_NPROCESSORS_CONF), CPU_SETSIZE); cpu-- > 0;)
        CPU_SET(cpu, &cpus);
    return cpus;
}

bool caches_describe(struct simulation_setup *setup)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const cpu_set_t cpus = configured_cpus();
    setup->tlb = read_tlb();
    setup->huge_pages = read_huge_pages(&arena);
    int last = read_caches(&arena, (unsigned long)MAX_OF(sched_getcpu(), 0), setup->caches);
    if (last >= 0)
        read_domains(&arena, last, &cpus, setup->domain_of_cpu);
    else
        error_destroy(caches_parse(CACHES_DEFAULT, setup->caches));
    return last >= 0;
}

struct cache_domains caches_domains(const struct simulation_setup *setup)
{
    unsigned cpus[MOST_CACHE_DOMAINS] = {0};
    struct cache_domains domains = {0};
    for (long cpu = MIN_OF(sysconf(_SC_NPROCESSORS_CONF), MOST_SIMULATED_CPUS); cpu-- > 0;) {
        domains.count += !cpus[setup->domain_of_cpu[cpu]]++;
        domains.most_cpus = MAX_OF(domains.most_cpus, cpus[setup->domain_of_cpu[cpu]]);
    }
    return domains;
}
