// Linked into each library that a program may load, to keep it out of the exact counts.
#include <elf.h>

#include "base/macros.h"
#include "loader/monitor_call.h"

__attribute__((used, section(".note.fathom"), aligned(4))) static const struct {
    Elf64_Nhdr head;
    char name[ALIGN_UP(sizeof MONITOR_OWN_CODE_NOTE, 4)];
} note = {{.n_namesz = sizeof MONITOR_OWN_CODE_NOTE, .n_type = 1}, MONITOR_OWN_CODE_NOTE};
