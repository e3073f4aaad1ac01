#include "symbols/die_attributes.h"

#include <dwarf.h>

// Damaged entries can refer to each other in a ring.
enum {
    MAX_REFERENCES = 16
};

bool die_origin(Dwarf_Die *die, Dwarf_Die *origin)
{
    Dwarf_Attribute link;
    if (!dwarf_attr(die, DW_AT_abstract_origin, &link) &&
        !dwarf_attr(die, DW_AT_specification, &link))
        return false;
    // GNU's older form has the same meaning, and the same size but in 64-bit DWARF.
    if (link.form == DW_FORM_ref_sup4)
        link.form = DW_FORM_GNU_ref_alt;
    return link.form != DW_FORM_ref_sup8 && dwarf_formref_die(&link, origin);
}

Dwarf_Die die_declaration(Dwarf_Die die)
{
    Dwarf_Die next;
    for (int i = 0; i < MAX_REFERENCES && die_origin(&die, &next); i++)
        die = next;
    return die;
}

Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *result)
{
    Dwarf_Die at = *die, next;
    for (int i = 0; !dwarf_attr(&at, name, result); i++, at = next) {
        if (i == MAX_REFERENCES || !die_origin(&at, &next))
            return NULL;
    }
    return result;
}

const char *die_text(Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(die_attribute(die, name, &attribute));
}
