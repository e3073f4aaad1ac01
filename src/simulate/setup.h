// What a job simulates, and on which caches. The launcher leaves it in the job's folder, where each
// process reads it. It has no pointers, so the file is the struct.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SIMULATION_SETUP_FILE "simulation"

enum simulation_mode {
    SIMULATION_OFF,
    SIMULATION_SAMPLED,
    SIMULATION_FULL,
};

enum cache_level {
    CACHE_L1,
    CACHE_L2,
    CACHE_LAST,
    CACHE_LEVELS
};

enum {
    LINE_BYTES = 64,
    SMALL_PAGE_BYTES = 4 << 10,
    HUGE_PAGE_BYTES = 2 << 20,
    MOST_WAYS = 64,
    MOST_L1_LINES = 1 << 15,
    MOST_CACHE_DOMAINS = 64,
    MOST_SIMULATED_CPUS = 2048,
};

// The lines of a cache, or the entries of a TLB, are `sets` times `ways`.
struct cache_shape {
    uint32_t sets;
    uint32_t ways;
};

// When the kernel backs anonymous memory with huge pages.
enum huge_page_policy {
    HUGE_PAGES_NEVER,
    HUGE_PAGES_ON_REQUEST,
    HUGE_PAGES_ALWAYS,
};

struct simulation_setup {
    uint32_t mode;
    uint32_t huge_pages;
    struct cache_shape caches[CACHE_LEVELS];
    uint32_t sharers; // ranks under one last-level cache, each of which gets an equal part
    struct cache_shape tlb;
    // The schedule of bursts, on CLOCK_MONOTONIC; see schedule.h.
    int64_t origin_ns;
    uint64_t start_ns;
    uint32_t speed; // 1, or how many times faster the tests make the schedule run
    // CPUs with the same number here share a last-level cache.
    uint8_t domain_of_cpu[MOST_SIMULATED_CPUS];
};

static inline uint64_t cache_shape_lines(struct cache_shape shape)
{
    return (uint64_t)shape.sets * shape.ways;
}
