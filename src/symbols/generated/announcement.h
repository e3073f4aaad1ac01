// What a JIT compiler has said of one function. Private to this folder.
#pragma once

#include "base/arena.h"
#include "symbols/debug_info.h"

// In the order in which they are believed.
enum announcer {
    ANNOUNCER_GDB,
    ANNOUNCER_JITDUMP,
    ANNOUNCER_PERF_MAP,
    ANNOUNCER_COUNT,
};

enum {
    LONGEST_ANNOUNCED_NAME = 1024,
    LONGEST_ANNOUNCED_FUNCTION = 64 << 20,
};

// It holds from its address up to the next row's.
struct announced_line {
    uint64_t address;
    const char *file;
    uint32_t line;
};

struct announcement {
    uint64_t start;
    uint64_t end;
    const char *symbol;
    uint64_t time_ns;          // UINT64_MAX if it is not known
    uint64_t perf_map_size;    // up to the end of its line, if it is from a perf map
    struct gdb_object *object; // or NULL
    const struct announced_line *rows;
    size_t row_count;
    // These two are for when the process has ended.
    uint64_t replaced_ns; // when other code was first reached in its place; 0 for never
    uint32_t group;       // one more than the number of its pieces' group, or 0
};

// Those of one announcer, in the order in which they were made.
struct announcements {
    ARRAY(struct announcement) all;
    struct arena arena; // their texts and rows
};

static inline bool announcement_is_sound(uint64_t start, uint64_t size)
{
    return size && size <= LONGEST_ANNOUNCED_FUNCTION && start + size > start;
}
