// The places in code that samples have met, numbered, each with what unwinding needs to know of it.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "symbols/unwind/frame_rules.h"
#include "symbols/unwind/prologue.h"

enum {
    SITE_CUT,     // stands for the callers that could not be found
    SITE_UNKNOWN, // an address in no known mapping
    SITE_FIRST_REAL,
};

// What is not needed for every site is read when it is first asked for.
struct site {
    struct module *module;
    uint64_t offset; // of an interrupted instruction, or of the last byte of a call
    bool rules_read;
    bool code_read;
    struct frame_rules *rules;
    struct site_code {
        bool in_function;
        bool ends_call;
        uint64_t function_start;
        uint64_t call_target; // of a direct call, or 0
        struct return_place return_place;
    } code;
};

struct sites {
    ARRAY(struct site) all;
    struct map module_numbers;
    struct map numbers;
};

void sites_init(struct sites *sites);
void sites_deinit(struct sites *sites);

uint32_t sites_intern(struct sites *sites, struct module *module, uint64_t offset);
// NULL if the code has none.
const struct frame_rules *sites_rules(struct sites *sites, uint32_t number);
// The site with its `code`.
struct site sites_code(struct sites *sites, uint32_t number);
