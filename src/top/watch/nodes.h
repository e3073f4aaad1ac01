// The nodes under which tasks are listed: vector engines, and the host's NUMA nodes.
#pragma once

#include "base/error.h"
#include "catalog/reading.h"

struct node {
    char name[16]; // "VE0" or "NUMA0"
    unsigned number;
    bool is_engine;
    bool is_shown;
    struct reading mops; // the sums of its threads in the last interval
    struct reading mflops;
};

// `{0}` is empty.
struct nodes {
    ARRAY(struct node) all;
    ARRAY(size_t) of_cpu;
    size_t first_numa;
};

void nodes_deinit(struct nodes *nodes);
// Engines come first.
void nodes_add_engine(struct nodes *nodes, unsigned number);
void nodes_add_numa(struct nodes *nodes);

// Shows only the named nodes, if any are. A bare number means an engine where there is one.
MUST_USE struct error *nodes_choose(struct nodes *nodes, const name_list *names);

size_t nodes_of_cpu(const struct nodes *nodes, unsigned cpu);
bool nodes_show_cpus(const struct nodes *nodes);
