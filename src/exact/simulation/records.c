#include "exact/simulation/records.h"

#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/simulation/setup.h"
#include "ledger/simulation.h"
#include "loader/own_memory.h"

enum {
    // A large program's bursts meet much code a few times, and its records would outweigh the rest.
    FEWEST_EXECUTIONS = 8,
    MOST_SAMPLED_RECORDS = 1 << 14,
    FIRST_SLOT_BITS = 10,
    BRANCH_OPERAND = 2,
};

// Open addressing. It outlasts the code cache, so it is not in the translator's heap.
static struct {
    struct ledger_simulated_place **slots;
    int bits;
    size_t count;
} known;

struct traced_block *records_create_block(struct position start, size_t access_count)
{
    struct traced_block *block =
        heap_allocate(&cache_heap, sizeof *block + access_count * sizeof(struct traced_access));
    block->address = start.superblock->record->address + start.offset;
    block->module = start.superblock->record->module;
    return block;
}

static struct ledger_simulated_place **slot_of(const struct ledger_simulated_place *place)
{
    uint64_t key = (place->address * 4 + place->operand) ^ (uint64_t)place->module << 48;
    size_t slot = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - known.bits);
    for (;; slot = (slot + 1) & (((size_t)1 << known.bits) - 1)) {
        const struct ledger_simulated_place *other = known.slots[slot];
        if (!other || (other->address == place->address && other->module == place->module &&
                       other->operand == place->operand))
            return &known.slots[slot];
    }
}

static bool grow(void)
{
    struct ledger_simulated_place **old = known.slots;
    size_t old_count = old ? (size_t)1 << known.bits : 0;
    int bits = old ? known.bits + 1 : FIRST_SLOT_BITS;
    long slots = process_map(sizeof(void *) << bits, 0);
    if (raw_failed(slots))
        return false;
    known.slots = (struct ledger_simulated_place **)slots;
    known.bits = bits;
    for (size_t i = 0; i < old_count; i++) {
        if (old[i])
            *slot_of(old[i]) = old[i];
    }
    if (old)
        own_memory_unmap(old, old_count * sizeof(void *));
    return true;
}

static void *find_or_append(struct ledger_simulated_place place, uint64_t executions,
                            enum ledger_record_type type, size_t size)
{
    if (2 * known.count + 2 > (size_t)1 << known.bits && !grow())
        return NULL;
    struct ledger_simulated_place **slot = slot_of(&place);
    // As records run short, only ever hotter code gets one.
    uint64_t least = (uint64_t)FEWEST_EXECUTIONS
                     << MIN_OF(8 * known.count / MOST_SAMPLED_RECORDS, 32);
    if (*slot || (simulation.mode == SIMULATION_SAMPLED && executions < least))
        return *slot;
    *slot = ledger_append(&process.ledger, type, size);
    if (!*slot)
        return NULL;
    place.record = (*slot)->record;
    **slot = place;
    known.count++;
    return *slot;
}

struct observed_access *records_of_access(const struct traced_block *block,
                                          const struct traced_access *access, uint64_t executions)
{
    struct ledger_simulated_place place = {
        .module = block->module,
        .address = block->address + access->offset,
        .operand = access->operand,
        .size = access->size,
        .form = access->form,
        .flags = access->flags,
    };
    struct ledger_simulated_access *record =
        find_or_append(place, executions, LEDGER_RECORD_SIMULATED_ACCESS, sizeof *record);
    return record ? &record->observed : NULL;
}

struct observed_branch *records_of_branch(const struct traced_block *block, uint64_t executions)
{
    struct ledger_simulated_place place = {.module = block->module,
                                           .address = block->address + block->last_offset,
                                           .operand = BRANCH_OPERAND};
    struct ledger_simulated_branch *record =
        find_or_append(place, executions, LEDGER_RECORD_SIMULATED_BRANCH, sizeof *record);
    return record ? &record->observed : NULL;
}

void records_forget_all(void)
{
    if (known.slots)
        own_memory_unmap(known.slots, sizeof(void *) << known.bits);
    known.slots = NULL;
    known.bits = 0;
    known.count = 0;
}
