#include "ledger/reader/flushed_totals.h"

#include <stddef.h>

#include "ledger/flushed_totals.h"

static struct error *read_latest(const struct ledger_reader *reader, size_t field,
                                 uint64_t flush_step, uint64_t *offset)
{
    *offset = 0;
    return flush_step ? ledger_reader_read(reader, offset, sizeof *offset, field) : NULL;
}

// A list only leads backwards, and its records do not overlap, so even a damaged one ends.
static struct error *step_back(const struct ledger_record *record, size_t size, uint64_t earlier,
                               uint64_t *offset)
{
    bool leads_back = !earlier || (*offset >= size && earlier <= *offset - size);
    if (record->type != LEDGER_RECORD_TOTALS || record->size != size || !leads_back)
        return error_create("the ledger's totals at byte %ju are damaged", (uintmax_t)*offset);
    *offset = earlier;
    return NULL;
}

struct error *flushed_totals_add_by_slot(const struct ledger_reader *reader, uint64_t flush_step,
                                         struct exact_counts *totals)
{
    uint64_t offset;
    TRY(read_latest(reader, offsetof(struct ledger_header, latest_slot_total), flush_step,
                    &offset));
    while (offset) {
        struct ledger_slot_total total;
        TRY(ledger_reader_read(reader, &total, sizeof total, offset));
        TRY(step_back(&total.record, sizeof total, total.earlier, &offset));
        const struct exact_counts *counts =
            total.flush <= flush_step_completed(flush_step) ? &total.after : &total.before;
        for (size_t q = 0; total.slot < reader->slots.count && q < EXACT_QUANTITY_COUNT; q++)
            totals[total.slot].of[q] += counts->of[q];
    }
    return NULL;
}

static void list_total(const struct ledger_reader *reader, uint64_t flush_step,
                       const struct ledger_instruction_total *total, struct ledger_counts *counts)
{
    struct instruction_events events =
        total->flush <= flush_step_completed(flush_step) ? total->after : total->before;
    if ((int64_t)events.executions <= 0 || total->module >= reader->modules.count ||
        total->class >= reader->classes.count)
        return;
    const struct executed_instruction instruction = {
        .address = reader->modules.items[total->module].start + total->offset,
        .executions = events.executions,
        .units = events.units,
        .module = total->module,
        .class = total->class,
        .length = total->length,
    };
    ledger_counts_add(counts, &instruction);
}

struct error *flushed_totals_list(const struct ledger_reader *reader, uint64_t flush_step,
                                  struct ledger_counts *counts)
{
    uint64_t offset;
    TRY(read_latest(reader, offsetof(struct ledger_header, latest_instruction_totals), flush_step,
                    &offset));
    while (offset) {
        struct ledger_instruction_totals totals;
        TRY(ledger_reader_read(reader, &totals, sizeof totals, offset));
        TRY(step_back(&totals.record, sizeof totals, totals.earlier, &offset));
        for (size_t i = 0; i < LEDGER_TOTALS_PER_RECORD; i++)
            list_total(reader, flush_step, &totals.entries[i], counts);
    }
    return NULL;
}
