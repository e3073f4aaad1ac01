#include "exact/code/lookup.h"

#include <sys/mman.h>

#include "base/raw_syscall.h"
#include "exact/arch.h"
#include "exact/process.h"

uint64_t *lookup_table;

bool lookup_create(void)
{
    long table = process_map_aligned(LOOKUP_SIZE, MAP_POPULATE);
    if (raw_failed(table))
        return false;
    lookup_table = (uint64_t *)table;
    lookup_forget_all();
    return true;
}

void lookup_set(uint64_t target, uint64_t entry)
{
    __atomic_store_n(&lookup_table[target % LOOKUP_SLOTS], entry, __ATOMIC_RELEASE);
}

void lookup_forget_all(void)
{
    for (uint64_t i = 0; i < LOOKUP_SLOTS; i++)
        lookup_set(i, (uint64_t)context_leave_by_lookup);
}
