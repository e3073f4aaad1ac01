// The processes of a job mostly run the same code. So the entries are kept in order, and those of
// a further ledger are matched with them in one pass, which reads memory far faster than a hash
// table would.
#include "collect/code/module_counts.h"

#include "base/cleanup.h"

// Code that is rewritten has several classes at one offset.
static int compare_entries(const void *first, const void *second)
{
    const struct counted_instruction *a = first, *b = second;
    return COMPARE((uint64_t)a->offset, (uint64_t)b->offset)
               ?: COMPARE((uintptr_t)a->class, (uintptr_t)b->class);
}

static void unite(struct counted_instruction *sum, const struct counted_instruction *entry)
{
    sum->executions += entry->executions;
    sum->units += entry->units;
}

// Gives how many are left.
static size_t sort_and_unite(struct counted_instruction *entries, size_t count)
{
    size_t kept = 1;
    while (kept < count && compare_entries(&entries[kept - 1], &entries[kept]) < 0)
        kept++;
    if (kept == count)
        return count;
    qsort(entries, count, sizeof *entries, compare_entries);
    kept = 1;
    for (size_t i = 1; i < count; i++) {
        if (compare_entries(&entries[kept - 1], &entries[i]) == 0)
            unite(&entries[kept - 1], &entries[i]);
        else
            entries[kept++] = entries[i];
    }
    return kept;
}

void module_counts_settle(struct module_counts *counts)
{
    struct counted_instruction *entries = counts->entries.items;
    size_t old = counts->settled;
    counts->next = 0;
    if (old == counts->entries.count)
        return;
    size_t added = sort_and_unite(entries + old, counts->entries.count - old);
    counts->settled = counts->entries.count = old + added;
    if (!old)
        return;
    CLEANUP_FREE struct counted_instruction *fresh = memory_resize(NULL, added, sizeof *fresh);
    memcpy(fresh, entries + old, added * sizeof *fresh);
    while (added) {
        struct counted_instruction *last = &entries[old + added - 1];
        *last = old && compare_entries(&entries[old - 1], &fresh[added - 1]) > 0 ? entries[--old]
                                                                                 : fresh[--added];
    }
}

// The first settled entry that is not before this one. Steps double, since it is mostly near.
static size_t place_of(const struct module_counts *counts, const struct counted_instruction *entry)
{
    const struct counted_instruction *entries = counts->entries.items;
    size_t low =
        counts->next && compare_entries(&entries[counts->next - 1], entry) < 0 ? counts->next : 0;
    size_t high = low;
    for (size_t step = 1; high < counts->settled && compare_entries(&entries[high], entry) < 0;
         step *= 2) {
        low = high + 1;
        high = MIN_OF(high + step, counts->settled);
    }
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_entries(&entries[middle], entry) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool is_at(const struct module_counts *counts, size_t index,
                  const struct counted_instruction *entry)
{
    return index < counts->settled && counts->entries.items[index].offset == entry->offset &&
           counts->entries.items[index].class == entry->class;
}

void module_counts_add(struct module_counts *counts, const struct counted_instruction *entries,
                       size_t count)
{
    for (const struct counted_instruction *entry = entries; entry < entries + count; entry++) {
        counts->instructions += entry->executions;
        counts->flops += counted_instruction_flops(entry);
        if (counts->settled && !is_at(counts, counts->next, entry))
            counts->next = place_of(counts, entry);
        if (is_at(counts, counts->next, entry))
            unite(&counts->entries.items[counts->next++], entry);
        else
            *array_extend(&counts->entries, 1) = *entry;
    }
}

void module_counts_reserve(struct module_counts *counts, size_t count)
{
    if (count <= counts->entries.capacity)
        return;
    counts->entries.items =
        memory_resize(counts->entries.items, count, sizeof *counts->entries.items);
    counts->entries.capacity = count;
}
