#include "exact/code/lookup.h"

#include "base/raw_syscall.h"
#include "exact/arch.h"
#include "exact/process.h"

// switch.S reads the first.
__attribute__((used)) uint64_t lookup_origins[VARIANT_COUNT];

static void forget(enum variant variant)
{
    for (uint64_t i = 0; i < LOOKUP_SLOTS; i++)
        lookup_set(lookup_key(variant, i), (uint64_t)context_leave_by_lookup);
}

bool lookup_create(enum variant variant)
{
    if (lookup_origins[variant])
        return true;
    long table = process_map_early(LOOKUP_SIZE, LOOKUP_SIZE);
    if (raw_failed(table))
        table = process_map_aligned(LOOKUP_SIZE, 0);
    if (raw_failed(table))
        return false;
    process_populate((void *)table, LOOKUP_SIZE);
    lookup_origins[variant] = (uint64_t)table / sizeof(uint64_t);
    forget(variant);
    return true;
}

void lookup_set(uint64_t key, uint64_t entry)
{
    uint64_t *table = (uint64_t *)(lookup_origins[key / LOOKUP_SLOTS] * sizeof(uint64_t));
    __atomic_store_n(&table[key % LOOKUP_SLOTS], entry, __ATOMIC_RELEASE);
}

void lookup_forget_all(void)
{
    for (enum variant variant = 0; variant < VARIANT_COUNT; variant++) {
        if (lookup_origins[variant])
            forget(variant);
    }
}
