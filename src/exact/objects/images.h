// The ELF files that are mapped: their static variables, and where their unwinding rules are.
#pragma once

#include "base/address_range.h"
#include "ledger/data_objects.h"

struct image {
    struct image *next;
    const struct ledger_module *module;
    // These are empty while it is not mapped.
    struct range whole;
    struct range code;
    uint64_t bias;
    uint64_t code_offset; // in the file, of `code.start`
    uint64_t frame_index; // the address of .eh_frame_hdr, or 0
    struct range frames;  // .eh_frame, if there is no index
    bool is_allocator;    // a library that defines `malloc`
    bool has_read_variables;
    struct range *variables; // sorted link-time addresses
    size_t variable_count;
};

// Goes up whenever an image is unmapped.
extern uint32_t images_generation;

// The caller of these three holds the process lock. They do nothing without a simulation.
void images_add(uint64_t address, int fd, uint64_t file_offset, const struct ledger_module *module);
void images_remove(struct range range);
const struct image *images_with_code(uint64_t address);

// False if the address is in no image. It may take the lock.
bool images_name_variable(uint64_t address, union ledger_name *name);
