#include "collect/placement/topology.h"

#include <ctype.h>
#include <sched.h>

#include "base/cleanup.h"
#include "base/proc_cpus.h"
#include "sources/sysfs.h"

struct mask {
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
};

void affinity_list(pid_t tid, number_list *cpus)
{
    struct mask mask;
    if (sched_getaffinity(tid, sizeof mask, mask.sets) != 0)
        return;
    for (int cpu = 0, left = CPU_COUNT_S(sizeof mask, mask.sets); left; cpu++) {
        if (CPU_ISSET_S((size_t)cpu, sizeof mask, mask.sets)) {
            *array_push(cpus) = cpu;
            left--;
        }
    }
}

// Of all the CPUs that are asked for, the kernel grants those of the control group.
static void list_usable(number_list *cpus)
{
    struct mask own, all;
    memset(&all, 0xff, sizeof all);
    if (sched_getaffinity(0, sizeof own, own.sets) != 0)
        return;
    sched_setaffinity(0, sizeof all, all.sets);
    affinity_list(0, cpus);
    sched_setaffinity(0, sizeof own, own.sets);
}

static void read_nodes(struct topology *topology, struct arena *arena)
{
    number_list_parse(&topology->nodes, sysfs_read(arena, "devices/system/node/has_cpu") ?: "",
                      MOST_NODES);
    array_for_each (node, &topology->nodes) {
        CLEANUP(number_list_deinit) number_list cpus = {0};
        number_list_parse(
            &cpus, sysfs_read(arena, "devices/system/node/node%d/cpulist", *node) ?: "", MOST_CPUS);
        array_for_each (cpu, &cpus) {
            if ((size_t)*cpu < topology->cpus.count)
                topology->cpus.items[*cpu].node = *node;
        }
    }
}

void topology_init(struct topology *topology)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(number_list_deinit) number_list usable = {0};
    *topology = (struct topology){0};
    list_usable(&usable);
    array_for_each (number, &usable) {
        while (topology->cpus.count <= (size_t)*number) {
            int next = (int)topology->cpus.count;
            array_push(&topology->cpus)->core = next;
        }
        const char *siblings =
            sysfs_read(&arena, "devices/system/cpu/cpu%d/topology/thread_siblings_list", *number);
        long first =
            siblings && isdigit((unsigned char)*siblings) ? strtol(siblings, NULL, 10) : *number;
        topology->cpus.items[*number] =
            (struct cpu){(int)MIN_OF(first, *number), .is_usable = true};
    }
    read_nodes(topology, &arena);
}

void topology_deinit(struct topology *topology)
{
    array_deinit(&topology->cpus);
    array_deinit(&topology->nodes);
}

void topology_update(struct topology *topology, uint64_t interval_ns)
{
    CLEANUP_FCLOSE FILE *file = fopen("/proc/stat", "re");
    char line[256];
    while (file && fgets(line, sizeof line, file) && strncmp(line, "cpu", 3) == 0) {
        char *times;
        size_t number = strtoul(line + 3, &times, 10);
        if (line[3] == ' ' || number >= topology->cpus.count)
            continue;
        struct cpu *cpu = &topology->cpus.items[number];
        uint64_t busy_ns = proc_busy_ns(times);
        cpu->idle_ns = interval_ns - MIN_OF(busy_ns - cpu->busy_ns, interval_ns);
        cpu->busy_ns = busy_ns;
    }
}
