// The rows of one unit's DWARF line table, sequence by sequence. `{0}` is empty.
//
// libdw sorts all of a unit's rows by address and forgets their sequences. That mingles the lines
// of functions which the linker has folded into one, or has dropped and left at address 0.
#pragma once

#include <libelf.h>
#include <stdbool.h>

#include "symbols/range_index.h"

struct line_row {
    uint64_t address;
    uint32_t line;      // or 0
    uint32_t file : 31; // as dwarf_filesrc numbers them
    uint32_t is_statement : 1;
};

struct line_table {
    ARRAY(struct line_row) rows;
    ARRAY(size_t) ends;           // in `rows`, of each sequence
    struct range_index sequences; // values are indexes of `ends`
};

// Reads the table at `offset` in .debug_line, which may be NULL. False if it is damaged; the
// sequences before the damage are kept.
bool line_table_read(struct line_table *table, const Elf_Data *section, uint64_t offset);
void line_table_deinit(struct line_table *table);

// A sequence that holds the address, and the next one with the same addresses. NULL if none.
const struct indexed_range *line_table_sequence(const struct line_table *table, uint64_t address);
const struct indexed_range *line_table_twin(const struct line_table *table,
                                            const struct indexed_range *sequence);

// The row of an instruction in a sequence that holds it. Of several rows at one address, that is
// the last; the second function prefers the first of them that begins a statement.
const struct line_row *line_table_row(const struct line_table *table,
                                      const struct indexed_range *sequence, uint64_t address);
const struct line_row *line_table_first_statement(const struct line_table *table,
                                                  const struct indexed_range *sequence,
                                                  uint64_t address);
// The address at which the rows from that one on leave its line.
uint64_t line_table_line_end(const struct line_table *table, const struct indexed_range *sequence,
                             const struct line_row *row);

// Copies the header of the table at `offset` to the same place in `headers`, which is as long as
// the section, and makes it that of a table without rows. False if it is damaged.
bool line_table_copy_header(const Elf_Data *section, uint64_t offset, uint8_t *headers);
