// An ELF file that a compiler has registered through GDB's JIT interface. Private to this folder.
#pragma once

#include "symbols/generated/announcement.h"

struct gdb_object;

// Takes `bytes`, and announces the object's functions. NULL if it has none.
struct gdb_object *gdb_object_create(char *bytes, size_t size, uint64_t time_ns,
                                     struct announcements *announcements);
// Each call of the first needs one more of the second, which frees it at last.
struct gdb_object *gdb_object_hold(struct gdb_object *object);
void gdb_object_release(struct gdb_object *object);

struct source_position gdb_object_position(struct gdb_object *object, uint64_t address);
// The caller frees the result. NULL if there are none.
Dwarf_Frame *gdb_object_unwind_rules(struct gdb_object *object, uint64_t address);
