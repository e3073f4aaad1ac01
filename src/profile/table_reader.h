// Reads any table into the structs of its rows, trusting nothing. Private to this folder.
#pragma once

#include "profile/input.h"
#include "profile/region_readings.h"
#include "profile/tables.h"

// Has the layout of every ARRAY.
typedef ARRAY(char) row_list;

struct table_reader {
    struct profile_input *input;
    struct arena *arena;                 // keeps the rows' texts
    row_list lists[PROFILE_TABLE_COUNT]; // what references are checked against; borrowed
    // Unless it is NULL, this takes the readings of regions in place of their list.
    struct region_readings *region_readings;
};

// Fills `list`, an empty ARRAY of the table's rows, once the tables that it refers to have been
// read. If the table is numbered, an id is an index, and item 0 is zeroed. A table that the profile
// lacks has no rows. The caller deinits the list, after an error too.
MUST_USE struct error *table_read(struct table_reader *reader, enum profile_table table,
                                  void *list);
