// All that the JIT compilers of one process have said of their code. Private to this folder.
#pragma once

#include "base/map.h"
#include "loader/gdb_jit.h"
#include "symbols/address_map.h"
#include "symbols/generated/jitdump.h"
#include "symbols/generated/perf_map.h"

// It starts as zeros.
struct name_sources {
    struct announcements announcements[ANNOUNCER_COUNT];
    struct perf_map perf_map;
    struct jitdump jitdump;
    ARRAY(struct gdb_object *) objects;
    size_t ledger_objects; // how many of the reader's have been taken
    // For a process that is not translated:
    ARRAY(struct gdb_jit_list) lists;
    struct map searched; // the addresses of the files that have been searched for one
    size_t object_bytes;
    uint64_t read_ns;
};

void name_sources_deinit(struct name_sources *sources);

// Adds what is new. `map` may be NULL, and `memory_fd` negative.
void name_sources_read(struct name_sources *sources, const struct ledger_reader *reader,
                       const struct address_map *map, int memory_fd);
