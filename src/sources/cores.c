#include "sources/cores.h"

#include <linux/perf_event.h>

#include "base/cleanup.h"
#include "sources/sysfs.h"

// Core PMUs have a `cpus` file unless there is just `cpu`; all others have `cpumask` or neither.
static void add_if_core(struct cores *cores, const char *pmu)
{
    const char *cpus = sysfs_read(&cores->arena, SYSFS_PMUS "/%s/cpus", pmu);
    if (strcmp(pmu, "cpu") != 0 && (!cpus || !*cpus))
        return;
    const char *type = sysfs_read(&cores->arena, SYSFS_PMUS "/%s/type", pmu);
    if (type)
        *array_push(&cores->kinds) =
            (struct core_kind){.pmu = pmu, .type = (uint32_t)strtoul(type, NULL, 10), .cpus = cpus};
}

void cores_init(struct cores *cores)
{
    *cores = (struct cores){0};
    CLEANUP(name_list_deinit) name_list pmus = {0};
    bool listed = sysfs_list(&cores->arena, SYSFS_PMUS, &pmus);
    array_for_each (pmu, &pmus)
        add_if_core(cores, *pmu);
    cores->may_have_pmu = cores->kinds.count > 0 || !listed;
    if (cores->kinds.count == 0)
        *array_push(&cores->kinds) = (struct core_kind){.pmu = "cpu", .type = PERF_TYPE_RAW};
    array_for_each (kind, &cores->kinds)
        kind->hybrid = cores->kinds.count > 1;
}

void cores_deinit(struct cores *cores)
{
    cpu_mappings_deinit(&cores->mappings);
    array_deinit(&cores->kinds);
    arena_deinit(&cores->arena);
}

// From "cpu:type:x86,ven0002fam0019mod0001:feature:...", whose fields have four digits.
static unsigned long modalias_field(const char *modalias, const char *label)
{
    const char *field = strstr(modalias, label);
    char digits[5] = "";
    if (field)
        snprintf(digits, sizeof digits, "%s", field + strlen(label));
    return strtoul(digits, NULL, 16);
}

static const char *identify(struct arena *arena, const struct core_kind *kind)
{
    const char *modalias = sysfs_read(arena, "devices/system/cpu/modalias");
    if (modalias && strstr(modalias, "x86,ven")) {
        static const char *const vendors[] = {[0] = "intel", [2] = "amd", [9] = "hygon"};
        unsigned long vendor = modalias_field(modalias, "ven");
        return arena_format(arena, "%s-%02lx-%02lx",
                            vendor < COUNT_OF(vendors) && vendors[vendor] ? vendors[vendor] : "x86",
                            modalias_field(modalias, "fam"), modalias_field(modalias, "mod"));
    }
    const char *midr = sysfs_read(arena, "devices/system/cpu/cpu%lu/regs/identification/midr_el1",
                                  kind->cpus ? strtoul(kind->cpus, NULL, 10) : 0);
    if (!midr)
        return "unknown";
    unsigned long bits = strtoul(midr, NULL, 16);
    return arena_format(arena, "arm-%02lx-%03lx", bits >> 24 & 0xff, bits >> 4 & 0xfff);
}

const char *cpu_identity(struct arena *arena)
{
    return identify(arena, &(struct core_kind){0});
}

struct error *cores_identify(struct cores *cores, const struct catalog *catalog)
{
    if (cores->kinds.items[0].mapping)
        return NULL;
    TRY(cpu_mappings_init(&cores->mappings, catalog));
    array_for_each (kind, &cores->kinds) {
        kind->identity = identify(&cores->arena, kind);
        kind->mapping = cpu_mappings_match(&cores->mappings, kind->identity, kind->pmu);
        if (!kind->mapping)
            return error_create("no CPU mapping matches %s; fathom's data files are incomplete",
                                kind->identity);
    }
    return NULL;
}

cpu_set_t core_kind_cpus(const struct core_kind *kind)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    const char *list = kind->cpus ?: "";
    for (unsigned long first, last; sysfs_next_range(&list, &first, &last);)
        for (unsigned long cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
            CPU_SET(cpu, &cpus);
    return cpus;
}

bool core_kind_is_allowed(const struct core_kind *kind)
{
    cpu_set_t allowed, cpus = core_kind_cpus(kind);
    if (!kind->hybrid || !kind->cpus || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return true;
    CPU_AND(&allowed, &allowed, &cpus);
    return CPU_COUNT(&allowed) > 0;
}
