// Goes through the DWARF entries inside one, in the order of the file, and tells what kind each is.
#pragma once

#include <elfutils/libdw.h>

#include "base/array.h"
#include "base/map.h"
#include "symbols/byte_cursor.h"

enum {
    DEEPEST_ENTRY = 1024 // against damaged files
};

// What entries with the same abbreviation have in common.
struct die_kind {
    int tag;
    bool has_children;
    bool has_code;       // it gives addresses, and is no mere declaration
    bool has_expression; // for its location, as a static variable has
    uint32_t first_step;
};

// The kinds that walks have met in one unit. `{0}` is empty.
struct die_kinds {
    ARRAY(struct die_kind) all;
    ARRAY(uint64_t) number_by_small_code; // compilers count from 1, so nearly all are small
    struct map number_by_code;
    ARRAY(struct die_step) steps;
};

struct die_walk {
    // The entry at hand:
    Dwarf_Die die;
    struct die_kind kind;
    unsigned depth; // 1 for a child of the root

    struct die_kinds *kinds;
    struct byte_cursor rest;
    Dwarf_Half version;
    uint8_t address_size;
    uint8_t offset_size;
};

void die_kinds_deinit(struct die_kinds *kinds);

// `kinds` are those of the root's unit.
struct die_walk die_walk_begin(struct die_kinds *kinds, Dwarf_Die *root);
// False after the last entry, or at one that is damaged.
bool die_walk_next(struct die_walk *walk);
