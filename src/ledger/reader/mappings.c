#include "ledger/reader/mappings.h"

#include <stddef.h>

#include "ledger/mappings.h"

static int compare_starts(const void *first, const void *second)
{
    const struct reader_mapping *a = first, *b = second;
    return COMPARE(a->start, b->start);
}

static struct error *read_record(struct ledger_reader *reader, uint64_t offset)
{
    struct ledger_mappings record;
    TRY(ledger_reader_read(reader, &record, sizeof record, offset));
    for (size_t i = 0; i < LEDGER_MAPPINGS_PER_RECORD; i++) {
        const struct ledger_mapping *entry = &record.entries[i];
        // An entry that is newer than the header is taken at the next refresh.
        if (entry->seal != ledger_mapping_seal(entry) || entry->module >= reader->modules.count)
            continue;
        *array_push(&reader->mappings) = (struct reader_mapping){
            .start = entry->start,
            .end = entry->end,
            .file_offset = entry->file_offset,
            .mapped_ns = entry->mapped_ns,
            .unmapped_ns = entry->unmapped_ns ?: UINT64_MAX,
            .module = entry->module,
        };
    }
    return NULL;
}

struct error *ledger_reader_refresh_mappings(struct ledger_reader *reader)
{
    if (reader->mapping_changes == reader->header.mapping_changes)
        return NULL;
    reader->mapping_changes = reader->header.mapping_changes;
    reader->mappings.count = 0;
    struct error *error = NULL;
    for (size_t i = 0; !error && i < reader->mapping_records.count; i++)
        error = read_record(reader, reader->mapping_records.items[i]);
    array_sort(&reader->mappings, compare_starts);
    uint64_t reach = 0;
    array_for_each (mapping, &reader->mappings)
        mapping->reach = reach = MAX_OF(reach, mapping->end);
    return error;
}

bool ledger_reader_mappings_are_stale(const struct ledger_reader *reader)
{
    uint64_t changes = reader->mapping_changes;
    error_destroy(ledger_reader_read(reader, &changes, sizeof changes,
                                     offsetof(struct ledger_header, mapping_changes)));
    return changes != reader->mapping_changes;
}

static size_t count_starting_by(const struct ledger_reader *reader, uint64_t address)
{
    size_t low = 0, high = reader->mappings.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (reader->mappings.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

// How far the mapping's life is from that time, or UINT64_MAX if it cannot stand for that time.
static uint64_t distance_ns(const struct ledger_reader *reader,
                            const struct reader_mapping *mapping, uint64_t time_ns,
                            uint64_t slack_ns)
{
    if (time_ns > mapping->unmapped_ns)
        return time_ns - mapping->unmapped_ns < slack_ns ? time_ns - mapping->unmapped_ns
                                                         : UINT64_MAX;
    if (time_ns >= mapping->mapped_ns)
        return 0;
    // The translator learns of some mappings only when code in them runs. So the next one at an
    // address stands for earlier times too, unless one that is forgotten may have been there.
    return time_ns > reader->header.forgotten_ns ? mapping->mapped_ns - time_ns : UINT64_MAX;
}

const struct reader_mapping *ledger_reader_mapping_at(const struct ledger_reader *reader,
                                                      uint64_t address, uint64_t time_ns,
                                                      uint64_t slack_ns)
{
    const struct reader_mapping *best = NULL;
    uint64_t least_ns = UINT64_MAX;
    for (size_t i = count_starting_by(reader, address);
         i-- > 0 && reader->mappings.items[i].reach > address;) {
        const struct reader_mapping *mapping = &reader->mappings.items[i];
        if (address >= mapping->end)
            continue;
        uint64_t ns = distance_ns(reader, mapping, time_ns, slack_ns);
        if (ns < least_ns || (best && ns == least_ns && mapping->mapped_ns > best->mapped_ns)) {
            best = mapping;
            least_ns = ns;
        }
    }
    return best;
}
