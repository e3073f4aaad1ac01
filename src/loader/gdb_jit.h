// GDB's JIT interface: a compiler keeps a list of ELF files in its memory, one for each piece of
// code that it has made, and a variable of a fixed name leads to the list. The translator reads it
// from inside the process, and the collector from outside where there is no translator.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    GDB_JIT_REMEMBERED = 64,
    GDB_JIT_LARGEST_OBJECT = 15 << 20,
    GDB_JIT_MOST_BYTES = 64 << 20, // of all objects that are kept of one process
};

// It starts as `{descriptor}`.
struct gdb_jit_list {
    uint64_t descriptor;
    // Hashes of the list's first entries at the last look, and of the one that was last changed.
    uint64_t known[GDB_JIT_REMEMBERED];
    uint64_t known_relevant;
};

struct gdb_jit_reader {
    bool (*read)(void *context, uint64_t address, void *to, size_t size);
    void (*take)(void *context, uint64_t address, uint64_t size);
    void *context;
};

// The variable's address, or 0 if the file does not define it. The file's bytes from `file_offset`
// on are mapped at `address`, as code.
uint64_t gdb_jit_find_descriptor(int fd, uint64_t address, uint64_t file_offset);

// Passes on the objects that have been registered since the last call.
void gdb_jit_take_new(struct gdb_jit_list *list, const struct gdb_jit_reader *reader);
