// Finds the chain of callers of each call, for the price of a few loads.
//
// The stack is unwound once for each path, noting where its return addresses lie. A later call from
// the same address and stack depth only checks that those words are unchanged. The first that has
// changed, with its new value, leads to the path to try next.
#pragma once

#include "runtime/sites/sites.h"
#include "runtime/sites/table.h"

struct path_step {
    const uint64_t *slot;
    uint64_t word;
};

struct path {
    const struct operation *operation;
    uint64_t address; // that the call returns to; the only frame if there are no steps
    uint64_t hash;    // of the frames
    // The record that it led to last, and for which group.
    const struct ledger_group *group;
    struct ledger_site *site;
    uint32_t count;
    uint32_t native_count; // of its frames that lie inside those of a Python interpreter, or all
    bool whole_stack;
    struct path_step steps[];
};

struct paths {
    struct table known;
    struct table origins;
};

// Without the signature that AArch64 may keep in its upper bits.
static inline uint64_t path_address_in(uint64_t word)
{
#if defined(__aarch64__)
    word &= (UINT64_C(1) << 48) - 1;
#endif
    return word;
}

// The path's count, if the stack is still as it was.
static inline uint32_t path_first_change(const struct path *path)
{
    uint32_t at = 0;
    while (at < path->count && *path->steps[at].slot == path->steps[at].word)
        at++;
    return at;
}

// These give NULL if there is no memory.

// The path of this one frame.
struct path *paths_bare(struct paths *paths, const struct operation *operation, uint64_t address);
// The current path, which `key` leads to from now on.
struct path *paths_learn(struct paths *paths, struct table_key key,
                         const struct operation *operation, uint64_t address);

// `depth` is an address in a frame below the call's.
static inline struct path *paths_find(struct paths *paths, const struct operation *operation,
                                      uint64_t address, const void *depth)
{
    struct table_key key = TABLE_KEY(operation, address, depth);
    for (struct path *path; (path = table_find(&paths->known, key));) {
        uint32_t at = path_first_change(path);
        if (at == path->count)
            return path;
        key = TABLE_KEY(path, *path->steps[at].slot, at);
    }
    return paths_learn(paths, key, operation, address);
}
