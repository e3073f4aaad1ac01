#include "older/perfsuite/machine.h"

#include <ctype.h>

#include "base/cleanup.h"
#include "base/proc_cpus.h"
#include "sources/sysfs.h"

#define CPU "devices/system/cpu/cpu0"

static void add_number(xmlNode *parent, const char *name, const char *text, const char *attribute,
                       const char *value)
{
    long number = strtol(text ?: "", NULL, 10);
    if (number > 0)
        xml_set(xml_add_text(parent, name, "%ld", number), attribute, value);
}

static void add_caches(xmlNode *cpu, struct arena *arena)
{
    name_list levels = {0};
    long deepest = 0;
    for (const char *level;
         (level = sysfs_read(arena, CPU "/cache/index%zu/level", levels.count));) {
        *array_push(&levels) = level;
        deepest = MAX_OF(deepest, strtol(level, NULL, 10));
    }
    arena_keep(arena, levels.items);
    if (!deepest)
        return;
    xmlNode *caches = xml_add(cpu, "cacheinfo");
    xml_add_text(caches, "levels", "%ld", deepest);
    for (size_t i = 0; i < levels.count; i++) {
        const char *folder = arena_format(arena, CPU "/cache/index%zu", i);
        const char *type = sysfs_read(arena, "%s/type", folder);
        if (!type || !*type)
            continue;
        xmlNode *cache = xml_add(caches, "cache");
        xml_set(cache, "type",
                arena_format(arena, "%c%s", tolower((unsigned char)*type), type + 1));
        xml_set(cache, "level", levels.items[i]);
        add_number(cache, "size", sysfs_read(arena, "%s/size", folder), "units", "KB");
        add_number(cache, "linesize", sysfs_read(arena, "%s/coherency_line_size", folder), "units",
                   "B");
        add_number(cache, "associativity", sysfs_read(arena, "%s/ways_of_associativity", folder),
                   "type", "set");
    }
}

static void add_cpu(xmlNode *machine, struct arena *arena)
{
    const struct cpuinfo info = cpuinfo_read(arena);
    xmlNode *cpu = xml_add(machine, "cpuinfo");
    const char *vendor =
        cpuinfo_field(&info, "vendor_id") ?: cpuinfo_field(&info, "CPU implementer");
    const char *brand = cpuinfo_field(&info, "model name") ?: cpuinfo_field(&info, "CPU part");
    const char *revision = cpuinfo_field(&info, "stepping") ?: cpuinfo_field(&info, "CPU revision");
    const char *family = cpuinfo_field(&info, "cpu family"), *model = cpuinfo_field(&info, "model");
    if (vendor)
        xml_add_text(cpu, "vendor", "%s", vendor);
    if (brand)
        xml_add_text(cpu, "brand", "%s", brand);
    if (family && model && revision)
        xml_add_text(cpu, "cpuidinfo", "family: %s, model: %s, stepping: %s", family, model,
                     revision);
    if (revision && isdigit((unsigned char)*revision))
        xml_add_text(cpu, "revision", "%s", revision);

    const char *khz = sysfs_read(arena, CPU "/cpufreq/cpuinfo_max_freq");
    double mhz =
        khz ? strtod(khz, NULL) / 1000 : strtod(cpuinfo_field(&info, "cpu MHz") ?: "", NULL);
    if (mhz > 0)
        xml_set(xml_add_text(cpu, "clockspeed", "%.3f", mhz), "units", "MHz");
    add_caches(cpu, arena);
}

void machine_describe(xmlNode *parent)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    xmlNode *machine = xml_add(parent, "machineinfo");
    xml_add_text(machine, "cpucount", "%ld", sysconf(_SC_NPROCESSORS_ONLN));
    add_cpu(machine, &arena);
    long page_kb = sysconf(_SC_PAGESIZE) / 1024;
    double memory_mb = (double)sysconf(_SC_PHYS_PAGES) * (double)page_kb / 1024;
    xml_set(xml_add_text(machine, "memoryinfo", "%.2f", memory_mb), "units", "MB");
    xml_set(xml_add_text(machine, "syspagesize", "%ld", page_kb), "units", "KB");
}
