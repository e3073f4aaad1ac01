// What the programs of the older tools measure, and how they choose a scenario.
#pragma once

#include <stdio.h>
#include <string.h>

// Exactly `count` FLOPs, loads and stores.
static inline void add_up(long count)
{
    static __thread volatile double sum;
    for (long i = 0; i < count; i++)
        sum = sum + 1.5;
}

struct scenario {
    const char *name;
    void (*run)(void);
};

#define SCENARIO(name) \
    {                  \
#name, name    \
    }

// The list ends with an empty entry.
static inline int run_scenario(const struct scenario *scenario, const char *name)
{
    for (; scenario->name; scenario++) {
        if (strcmp(scenario->name, name) == 0) {
            scenario->run();
            return 0;
        }
    }
    fprintf(stderr, "no scenario %s\n", name);
    return 2;
}
