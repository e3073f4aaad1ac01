#include "ledger/reader/slot_counters.h"

#include <errno.h>

#include "base/cleanup.h"

enum {
    COUNTERS_PER_READ = 2048,
    // A slot is packed rarely, and its state then moves twice.
    MOST_TRIES = 4,
};

static struct error *read_array(counter_values *found, const struct ledger_reader *reader,
                                const struct ledger_slot *slot)
{
    uint64_t values[COUNTERS_PER_READ];
    size_t count = MIN_OF(reader->counters.count, slot->counters_size / sizeof values[0]);
    for (size_t first = 0; first < count; first += COUNTERS_PER_READ) {
        uint64_t offset = slot->counters_offset + first * sizeof values[0];
        off_t data = lseek(reader->fd, (off_t)offset, SEEK_DATA);
        if (data < 0)
            return errno == ENXIO ? NULL : error_from_errno(errno, "cannot read the ledger");
        first += ((uint64_t)data - offset) / sizeof values[0];
        if (first >= count)
            break;
        size_t length = MIN_OF(count - first, (size_t)COUNTERS_PER_READ);
        TRY(ledger_reader_read(reader, values, length * sizeof values[0], (uint64_t)data));
        for (size_t i = 0; i < length; i++) {
            if (values[i])
                *array_push(found) = (struct packed_entry){first + i, values[i]};
        }
    }
    return NULL;
}

static struct error *read_list(counter_values *found, const struct ledger_reader *reader,
                               const struct ledger_slot *slot, uint64_t state)
{
    size_t size = state & PACKED_SIZE_MASK;
    if (!size)
        return NULL;
    CLEANUP_FREE uint8_t *bytes = memory_resize(NULL, size, 1);
    TRY(ledger_reader_read(reader, bytes, size, slot->packed_offset + packed_offset(state)));
    struct packed_entry entry = {0};
    for (const uint8_t *at = bytes; at < bytes + size;) {
        if (!packed_take(&at, bytes + size, &entry))
            return error_create("the ledger's packed counters are damaged");
        if (entry.value && entry.number < reader->counters.count)
            *array_push(found) = entry;
    }
    return NULL;
}

static struct error *read_state(const struct ledger_reader *reader, const struct ledger_slot *slot,
                                uint64_t *state)
{
    *state = 0;
    return slot->packed_offset
               ? ledger_reader_read(reader, state, sizeof *state, slot->packed_offset)
               : NULL;
}

struct error *slot_counters_read(counter_values *values, const struct ledger_reader *reader,
                                 const struct ledger_slot *slot)
{
    uint64_t state, before;
    int tries = 0;
    TRY(read_state(reader, slot, &state));
    do {
        before = state;
        values->count = 0;
        TRY(read_list(values, reader, slot, state));
        if (!(state & PACKED_HAS_ALL))
            TRY(read_array(values, reader, slot));
        TRY(read_state(reader, slot, &state));
    } while (state != before && ++tries < MOST_TRIES);
    return NULL;
}
