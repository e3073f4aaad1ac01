// What a measurement of the machine must share it with.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct load_watch {
    uint64_t start_ns;
    double others_seconds;
};

struct load_watch load_watch_start(void);
// Whether other programs, or other guests of the hypervisor, took enough CPU time to matter.
bool load_watch_saw_others(const struct load_watch *watch);

// The bytes that this process can still take, by its cgroups, its limits and the free memory.
uint64_t memory_room(void);
