#include "machine/calibration/topology.h"

#include <sched.h>

#include "base/cleanup.h"
#include "base/macros.h"

enum {
    MOST_CPUS = 8192,
    MOST_CACHES = 8,
};

// Where the kernel hides the caches.
static const uint64_t usual_cache_bytes[] = {32 << 10, 512 << 10, 32 << 20};

struct cpu_mask {
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
};

static struct cpu_mask own_cpus(void)
{
    struct cpu_mask mask = {0};
    sched_getaffinity(0, sizeof mask, mask.sets);
    return mask;
}

// The kernel cuts the mask down to the cpuset.
static void unbind(void)
{
    struct cpu_mask all;
    memset(&all, 0xff, sizeof all);
    sched_setaffinity(0, sizeof all, all.sets);
}

unsigned calibration_cpu_count(bool whole_job)
{
    struct cpu_mask own = own_cpus(), usable = own;
    if (whole_job) {
        unbind();
        usable = own_cpus();
        sched_setaffinity(0, sizeof own, own.sets);
    }
    return (unsigned)CPU_COUNT_S(sizeof usable, usable.sets);
}

void calibration_pin(int cpu)
{
    struct cpu_mask mask = {0};
    CPU_SET_S((size_t)cpu, sizeof mask, mask.sets);
    sched_setaffinity(0, sizeof mask, mask.sets);
}

struct attribute {
    char text[32]; // empty if it cannot be read
};

static struct attribute attribute_of(int cpu, const char *name)
{
    struct attribute attribute = {""};
    CLEANUP_FREE char *path = text_format("/sys/devices/system/cpu/cpu%d/%s", cpu, name);
    CLEANUP_FCLOSE FILE *file = fopen(path, "re");
    if (!file || !fgets(attribute.text, sizeof attribute.text, file))
        attribute.text[0] = '\0';
    return attribute;
}

static struct attribute cache_attribute(int cpu, int index, const char *name)
{
    CLEANUP_FREE char *relative = text_format("cache/index%d/%s", index, name);
    return attribute_of(cpu, relative);
}

// Returns the last level's index in sysfs.
static int read_caches(struct calibration_topology *topology, int cpu)
{
    int last = 0;
    for (int index = 0; index < MOST_CACHES; index++) {
        unsigned long level = strtoul(cache_attribute(cpu, index, "level").text, NULL, 10);
        if (level < 1 || level > MEMORY_DRAM || cache_attribute(cpu, index, "type").text[0] == 'I')
            continue;
        topology->cache_bytes[level - 1] =
            strtoul(cache_attribute(cpu, index, "size").text, NULL, 10) << 10;
        last = index;
    }
    if (!topology->cache_bytes[MEMORY_L1] || !topology->cache_bytes[MEMORY_L2])
        memcpy(topology->cache_bytes, usual_cache_bytes, sizeof usual_cache_bytes);
    topology->last_cache_bytes =
        MAX_OF(topology->cache_bytes[MEMORY_L2], topology->cache_bytes[MEMORY_LAST_CACHE]);
    return last;
}

// A group of CPUs is known by the first in its list.
static bool is_new_group(struct cpu_mask *seen, struct attribute list, int otherwise)
{
    size_t first = list.text[0] ? strtoul(list.text, NULL, 10) : (size_t)otherwise;
    bool is_new = !CPU_ISSET_S(first, sizeof *seen, seen->sets);
    CPU_SET_S(first, sizeof *seen, seen->sets);
    return is_new;
}

void calibration_topology_init(struct calibration_topology *topology, bool whole_job)
{
    if (whole_job)
        unbind();
    *topology = (struct calibration_topology){0};
    int last = read_caches(topology, MAX_OF(sched_getcpu(), 0));
    struct cpu_mask usable = own_cpus(), cores = {0}, caches = {0};
    for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
        if (!CPU_ISSET_S((size_t)cpu, sizeof usable, usable.sets))
            continue;
        topology->cpus++;
        if (!is_new_group(&cores, attribute_of(cpu, "topology/thread_siblings_list"), cpu))
            continue;
        *array_push(&topology->cores) = cpu;
        topology->last_caches +=
            is_new_group(&caches, cache_attribute(cpu, last, "shared_cpu_list"), 0);
    }
}
