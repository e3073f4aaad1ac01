#include "top/watch/nodes.h"

#include <ctype.h>
#include <strings.h>

#include "base/cleanup.h"
#include "sources/sysfs.h"

enum {
    MOST_CPUS = 1 << 16
};

void nodes_deinit(struct nodes *nodes)
{
    array_deinit(&nodes->all);
    array_deinit(&nodes->of_cpu);
}

static void add_node(struct nodes *nodes, bool is_engine, unsigned number)
{
    struct node *node = array_push(&nodes->all);
    *node = (struct node){.number = number, .is_engine = is_engine, .is_shown = true};
    snprintf(node->name, sizeof node->name, "%s%u", is_engine ? "VE" : "NUMA", number);
}

void nodes_add_engine(struct nodes *nodes, unsigned number)
{
    add_node(nodes, true, number);
}

static void add_cpus(struct nodes *nodes, const char *list)
{
    for (unsigned long cpu, last; sysfs_next_range(&list, &cpu, &last);) {
        for (; cpu <= last && cpu < MOST_CPUS; cpu++) {
            while (nodes->of_cpu.count <= cpu)
                *array_push(&nodes->of_cpu) = nodes->first_numa;
            nodes->of_cpu.items[cpu] = nodes->all.count - 1;
        }
    }
}

void nodes_add_numa(struct nodes *nodes)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const char *online = sysfs_read(&arena, "devices/system/node/online") ?: "";
    nodes->first_numa = nodes->all.count;
    for (unsigned long number, last; sysfs_next_range(&online, &number, &last);) {
        for (; number <= last && number < MOST_CPUS; number++) {
            const char *cpus = sysfs_read(&arena, "devices/system/node/node%lu/cpulist", number);
            // A node of memory alone has no tasks.
            if (!cpus || !*cpus)
                continue;
            add_node(nodes, false, (unsigned)number);
            add_cpus(nodes, cpus);
        }
    }
    // A kernel built without NUMA lists none.
    if (nodes->all.count == nodes->first_numa)
        add_node(nodes, false, 0);
}

static struct error *show_node(struct nodes *nodes, const char *name)
{
    const char *kind = nodes->all.items[0].is_engine ? "VE" : "NUMA";
    CLEANUP_FREE char *full = text_format("%s%s", isdigit((unsigned char)*name) ? kind : "", name);
    CLEANUP(name_list_deinit) name_list known = {0};
    array_for_each (node, &nodes->all) {
        if (strcasecmp(node->name, full) == 0) {
            node->is_shown = true;
            return NULL;
        }
        *array_push(&known) = node->name;
    }
    CLEANUP(arena_deinit) struct arena arena = {0};
    return error_create("unknown node '%s'; this machine has %s", name,
                        name_list_join(&known, ", ", &arena));
}

struct error *nodes_choose(struct nodes *nodes, const name_list *names)
{
    array_for_each (node, &nodes->all)
        node->is_shown = !names->count;
    array_for_each (name, names)
        TRY(show_node(nodes, *name));
    return NULL;
}

size_t nodes_of_cpu(const struct nodes *nodes, unsigned cpu)
{
    return cpu < nodes->of_cpu.count ? nodes->of_cpu.items[cpu] : nodes->first_numa;
}

bool nodes_show_cpus(const struct nodes *nodes)
{
    array_for_each (node, &nodes->all)
        if (node->is_shown && !node->is_engine)
            return true;
    return false;
}
