// Where the functions lie that allocate and free memory. They are found by their names, in every
// file that defines `malloc`. The caller holds the process lock.
#pragma once

#include "loader/elf_file.h"

// How a function takes the size of the new block and the address of the old.
enum allocator_kind {
    ALLOCATOR_NONE,
    ALLOCATOR_MALLOC,
    ALLOCATOR_CALLOC,
    ALLOCATOR_REALLOC,
    ALLOCATOR_MEMALIGN,
    ALLOCATOR_POSIX_MEMALIGN,
    ALLOCATOR_FREE,
};

// `file` has its bias. True if it has any.
bool allocators_add(const struct elf_file *file, bool is_static_program);
void allocators_remove(struct range code);

// The function that starts at `address`.
enum allocator_kind allocators_at(uint64_t address);
// Whether `address` is anywhere in one.
bool allocators_hold(uint64_t address);
