// The attributes of DWARF entries, with those that an entry takes from another.
//
// libdw has such functions, but looks for the target of a DWARF 5 reference to a supplement in the
// file that refers to it, and so finds some other entry.
#pragma once

#include <elfutils/libdw.h>
#include <stdbool.h>

// The entry of which this is an instance or the definition. False if there is none.
bool die_origin(Dwarf_Die *die, Dwarf_Die *origin);
// The last of that chain, which stands where the source declares it.
Dwarf_Die die_declaration(Dwarf_Die die);

// The entry's attribute, or else the nearest along the chain. Both give NULL if there is none.
Dwarf_Attribute *die_attribute(Dwarf_Die *die, unsigned name, Dwarf_Attribute *result);
const char *die_text(Dwarf_Die *die, unsigned name);
