// A line table is a program for the state machine of section 6.2 of the DWARF 5 standard. Its
// header's lists of folders and files are skipped, since libdw reads those.
#include "symbols/line_table.h"

#include <dwarf.h>

#include "symbols/byte_cursor.h"

struct machine {
    struct line_table *table;
    struct byte_cursor program;
    uint64_t instruction_size;
    bool starts_as_statement;
    int line_base;
    unsigned line_range;
    unsigned first_special;
    const uint8_t *operand_counts; // of the opcodes from 1 up to `first_special`
    struct line_row row;
};

void line_table_deinit(struct line_table *table)
{
    array_deinit(&table->rows);
    array_deinit(&table->ends);
    range_index_deinit(&table->sequences);
}

static size_t first_row_of(const struct line_table *table, size_t sequence)
{
    return sequence ? table->ends.items[sequence - 1] : 0;
}

static bool read_header(struct machine *machine, struct byte_cursor *section)
{
    uint64_t length = cursor_fixed(section, 4);
    size_t offset_size = length == UINT32_MAX ? 8 : 4;
    machine->program = cursor_take(section, offset_size == 8 ? cursor_fixed(section, 8) : length);
    uint64_t version = cursor_fixed(&machine->program, 2);
    if (version >= 5)
        cursor_take(&machine->program, 2); // the sizes of an address and of a segment selector
    struct byte_cursor header =
        cursor_take(&machine->program, cursor_fixed(&machine->program, offset_size));
    machine->instruction_size = cursor_fixed(&header, 1);
    if (version >= 4)
        cursor_take(&header, 1); // operations in an instruction, which is 1 but for VLIW machines
    machine->starts_as_statement = cursor_fixed(&header, 1);
    machine->line_base = (int)(cursor_fixed(&header, 1) ^ 0x80) - 0x80;
    machine->line_range = (unsigned)cursor_fixed(&header, 1);
    machine->first_special = (unsigned)cursor_fixed(&header, 1);
    machine->operand_counts = cursor_take(&header, machine->first_special - 1).at;
    return !header.overran && version >= 2 && version <= 5 && machine->line_range;
}

static void begin_sequence(struct machine *machine)
{
    machine->row =
        (struct line_row){.line = 1, .file = 1, .is_statement = machine->starts_as_statement};
}

// Linkers move the code that they drop to address 0 or 1, or to the very last.
static void end_sequence(struct machine *machine)
{
    struct line_table *table = machine->table;
    size_t first = first_row_of(table, table->ends.count);
    uint64_t start = first < table->rows.count ? table->rows.items[first].address : 0;
    if (start > 1 && start < machine->row.address) {
        range_index_add(&table->sequences, start, machine->row.address,
                        (uint32_t)table->ends.count);
        *array_push(&table->ends) = table->rows.count;
    } else {
        table->rows.count = first;
    }
    begin_sequence(machine);
}

static void run_extended(struct machine *machine)
{
    struct byte_cursor operation =
        cursor_take(&machine->program, cursor_leb128(&machine->program, false));
    uint64_t opcode = cursor_fixed(&operation, 1);
    if (opcode == DW_LNE_end_sequence)
        end_sequence(machine);
    else if (opcode == DW_LNE_set_address)
        machine->row.address = cursor_fixed(&operation, (size_t)(operation.end - operation.at));
}

static uint64_t special_advance(const struct machine *machine, unsigned opcode)
{
    return (opcode - machine->first_special) / machine->line_range * machine->instruction_size;
}

static void run_special(struct machine *machine, unsigned opcode)
{
    machine->row.address += special_advance(machine, opcode);
    machine->row.line +=
        (uint32_t)machine->line_base + (opcode - machine->first_special) % machine->line_range;
    *array_push(&machine->table->rows) = machine->row;
}

static void run_standard(struct machine *machine, unsigned opcode)
{
    struct byte_cursor *program = &machine->program;
    struct line_row *row = &machine->row;
    switch (opcode) {
    case DW_LNS_copy:
        *array_push(&machine->table->rows) = *row;
        break;
    case DW_LNS_advance_pc:
        row->address += cursor_leb128(program, false) * machine->instruction_size;
        break;
    case DW_LNS_advance_line:
        row->line += (uint32_t)cursor_leb128(program, true);
        break;
    case DW_LNS_set_file:
        row->file = cursor_leb128(program, false) & INT32_MAX;
        break;
    case DW_LNS_negate_stmt:
        row->is_statement = !row->is_statement;
        break;
    case DW_LNS_const_add_pc:
        row->address += special_advance(machine, UINT8_MAX);
        break;
    case DW_LNS_fixed_advance_pc:
        row->address += cursor_fixed(program, 2);
        break;
    default:
        for (unsigned i = 0; i < machine->operand_counts[opcode - 1]; i++)
            cursor_leb128(program, false);
    }
}

bool line_table_read(struct line_table *table, const Elf_Data *section, uint64_t offset)
{
    if (!section || !section->d_buf)
        return false;
    const uint8_t *bytes = section->d_buf;
    struct byte_cursor cursor = {.at = bytes, .end = bytes + section->d_size};
    struct machine machine = {.table = table};
    cursor_take(&cursor, offset);
    if (!read_header(&machine, &cursor))
        return false;
    begin_sequence(&machine);
    while (machine.program.at < machine.program.end) {
        unsigned opcode = (unsigned)cursor_fixed(&machine.program, 1);
        if (opcode >= machine.first_special)
            run_special(&machine, opcode);
        else if (opcode)
            run_standard(&machine, opcode);
        else
            run_extended(&machine);
    }
    range_index_sort(&table->sequences);
    return !machine.program.overran;
}

bool line_table_copy_header(const Elf_Data *section, uint64_t offset, uint8_t *headers)
{
    const uint8_t *bytes = section->d_buf;
    struct byte_cursor cursor = {.at = bytes, .end = bytes + section->d_size};
    struct machine machine = {0};
    cursor_take(&cursor, offset);
    if (!read_header(&machine, &cursor))
        return false;
    size_t size = (size_t)(machine.program.at - bytes) - offset;
    memcpy(headers + offset, bytes + offset, size);
    // The length is of what follows it. In 64-bit DWARF, a mark of four bytes comes before it.
    bool is_64_bit = !memcmp(bytes + offset, &(uint32_t){UINT32_MAX}, 4);
    uint64_t length = size - (is_64_bit ? 12 : 4);
    memcpy(headers + offset + (is_64_bit ? 4 : 0), &length, is_64_bit ? 8 : 4);
    return true;
}

const struct indexed_range *line_table_sequence(const struct line_table *table, uint64_t address)
{
    return range_index_find(&table->sequences, address);
}

const struct indexed_range *line_table_twin(const struct line_table *table,
                                            const struct indexed_range *sequence)
{
    const struct indexed_range *next = range_index_enclosing(&table->sequences, sequence);
    return next && next->start == sequence->start && next->end == sequence->end ? next : NULL;
}

const struct line_row *line_table_row(const struct line_table *table,
                                      const struct indexed_range *sequence, uint64_t address)
{
    size_t low = first_row_of(table, sequence->value), high = table->ends.items[sequence->value];
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        if (table->rows.items[middle].address <= address)
            low = middle;
        else
            high = middle;
    }
    return &table->rows.items[low];
}

const struct line_row *line_table_first_statement(const struct line_table *table,
                                                  const struct indexed_range *sequence,
                                                  uint64_t address)
{
    const struct line_row *rows = table->rows.items;
    const struct line_row *best = line_table_row(table, sequence, address);
    size_t first = first_row_of(table, sequence->value);
    for (size_t i = (size_t)(best - rows) + 1; i-- > first && rows[i].address == address;)
        if (rows[i].is_statement)
            best = &rows[i];
    return best;
}

uint64_t line_table_line_end(const struct line_table *table, const struct indexed_range *sequence,
                             const struct line_row *row)
{
    const struct line_row *end = table->rows.items + table->ends.items[sequence->value];
    for (const struct line_row *next = row + 1; next < end; next++)
        if (next->line != row->line || next->file != row->file)
            return next->address;
    return sequence->end;
}
