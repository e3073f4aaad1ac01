// An entry is the code of its abbreviation, followed by values whose forms that abbreviation lists.
// libdw looks the abbreviation up and parses it again at each step to a sibling, and passes over a
// subtree once for each level above it. That took seconds on a large C++ library. Here each
// abbreviation is reduced once to a few steps: so many bytes, then one value of varying size.
// Nothing is read from the values; callers ask libdw about the few entries that they want.
#include "symbols/die_walk.h"

#include <dwarf.h>

enum {
    VARIES = -1,
    SMALL_CODES = 4096,
};

struct die_step {
    uint32_t bytes;
    uint32_t form; // 0 in an abbreviation's last step
};

void die_kinds_deinit(struct die_kinds *kinds)
{
    array_deinit(&kinds->all);
    array_deinit(&kinds->number_by_small_code);
    map_deinit(&kinds->number_by_code);
    array_deinit(&kinds->steps);
}

static int size_of_form(const struct die_walk *walk, uint64_t form)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_flag:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_ref_sup4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
    case DW_FORM_ref_sup8:
        return 8;
    case DW_FORM_data16:
        return 16;
    case DW_FORM_addr:
        return walk->address_size;
    case DW_FORM_ref_addr:
        return walk->version == 2 ? walk->address_size : walk->offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_strp_sup:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return walk->offset_size;
    default:
        return VARIES;
    }
}

static void skip_value(struct die_walk *walk, uint64_t form)
{
    struct byte_cursor *rest = &walk->rest;
    while (form == DW_FORM_indirect)
        form = cursor_leb128(rest, false);
    switch (form) {
    case DW_FORM_sdata:
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
    case DW_FORM_GNU_addr_index:
    case DW_FORM_GNU_str_index:
        cursor_leb128(rest, false);
        break;
    case DW_FORM_string:
        cursor_take(rest, strnlen((const char *)rest->at, (size_t)(rest->end - rest->at)) + 1);
        break;
    case DW_FORM_block1:
        cursor_take(rest, cursor_fixed(rest, 1));
        break;
    case DW_FORM_block2:
        cursor_take(rest, cursor_fixed(rest, 2));
        break;
    case DW_FORM_block4:
        cursor_take(rest, cursor_fixed(rest, 4));
        break;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        cursor_take(rest, cursor_leb128(rest, false));
        break;
    default:
        // An unknown form overruns the cursor.
        cursor_take(rest, (uint64_t)size_of_form(walk, form));
    }
}

static struct die_kind learn_kind(struct die_walk *walk)
{
    struct die_kinds *kinds = walk->kinds;
    struct die_kind kind = {.tag = dwarf_tag(&walk->die),
                            .first_step = (uint32_t)kinds->steps.count};
    if (kind.tag == DW_TAG_invalid)
        return kind;
    kind.has_children = dwarf_abbrevhaschildren(walk->die.abbrev) > 0;
    bool is_declaration = false;
    struct die_step *step = array_push(&kinds->steps);
    unsigned name, form;
    for (size_t i = 0; !dwarf_getabbrevattr(walk->die.abbrev, i, &name, &form, NULL); i++) {
        int size = size_of_form(walk, form);
        kind.has_code |= name == DW_AT_low_pc || name == DW_AT_ranges;
        kind.has_expression |= name == DW_AT_location && size == VARIES;
        is_declaration |= name == DW_AT_declaration;
        if (size == VARIES) {
            step->form = form;
            step = array_push(&kinds->steps);
        } else {
            step->bytes += (uint32_t)size;
        }
    }
    kind.has_code &= !is_declaration;
    return kind;
}

static uint64_t *number_of_kind(struct die_kinds *kinds, uint64_t code)
{
    if (code >= SMALL_CODES)
        return map_insert(&kinds->number_by_code, code, NULL);
    while (kinds->number_by_small_code.count <= code)
        array_push(&kinds->number_by_small_code);
    return &kinds->number_by_small_code.items[code];
}

// The cursor is just past the entry's code, and is left at the next entry.
static bool take_entry(struct die_walk *walk, uint64_t code)
{
    struct die_kinds *kinds = walk->kinds;
    uint64_t *number = number_of_kind(kinds, code);
    if (!*number) {
        *array_push(&kinds->all) = learn_kind(walk);
        *number = kinds->all.count;
    }
    walk->kind = kinds->all.items[*number - 1];
    if (walk->kind.tag == DW_TAG_invalid)
        return false;
    for (const struct die_step *step = &kinds->steps.items[walk->kind.first_step];; step++) {
        cursor_take(&walk->rest, step->bytes);
        if (!step->form)
            return !walk->rest.overran;
        skip_value(walk, step->form);
    }
}

// NULL if the length in the unit's header is not what libdw has found it to be.
static const uint8_t *end_of_unit(Dwarf_Die *unit, uint8_t offset_size)
{
    const uint8_t *header = (const uint8_t *)unit->addr - dwarf_cuoffset(unit);
    struct byte_cursor cursor = {.at = header, .end = unit->addr};
    cursor_take(&cursor, offset_size == 8 ? 4 : 0);
    uint64_t length = cursor_fixed(&cursor, offset_size);
    Dwarf_Die last;
    void *last_byte = (void *)((uintptr_t)cursor.at + length - 1);
    bool is_inside =
        dwarf_die_addr_die(dwarf_cu_getdwarf(unit->cu), last_byte, &last) && last.cu == unit->cu;
    return is_inside ? cursor.at + length : NULL;
}

struct die_walk die_walk_begin(struct die_kinds *kinds, Dwarf_Die *root)
{
    struct die_walk walk = {.die = *root, .kinds = kinds};
    Dwarf_Die unit;
    const uint8_t *end = dwarf_cu_die(root->cu, &unit, &walk.version, NULL, &walk.address_size,
                                      &walk.offset_size, NULL, NULL)
                             ? end_of_unit(&unit, walk.offset_size)
                             : NULL;
    if (!end || (const uint8_t *)root->addr >= end)
        return walk;
    walk.rest = (struct byte_cursor){.at = root->addr, .end = end};
    if (!take_entry(&walk, cursor_leb128(&walk.rest, false)))
        walk.kind.has_children = false;
    return walk;
}

bool die_walk_next(struct die_walk *walk)
{
    walk->depth += walk->kind.has_children;
    // A code of 0 ends a list of children, and the end of the unit reads as such codes.
    for (; walk->depth && walk->depth <= DEEPEST_ENTRY; walk->depth--) {
        walk->die = (Dwarf_Die){.addr = (void *)walk->rest.at, .cu = walk->die.cu};
        uint64_t code = cursor_leb128(&walk->rest, false);
        if (code)
            return take_entry(walk, code);
    }
    return false;
}
