// What /proc tells about the machine's CPUs.
#pragma once

#include <stdint.h>

#include "base/arena.h"

// The first CPU's paragraph of /proc/cpuinfo. It belongs to the arena.
struct cpuinfo {
    ARRAY(const char *) lines;
};

struct cpuinfo cpuinfo_read(struct arena *arena);
// NULL if there is no such field.
const char *cpuinfo_field(const struct cpuinfo *info, const char *name);

// From a line of /proc/stat, after the name of the CPU.
uint64_t proc_busy_ns(char *times);
