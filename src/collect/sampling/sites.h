// The places in code that samples have met, numbered, each with what unwinding needs to know of it.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "collect/sampling/frame_rules.h"
#include "collect/symbols/module.h"

enum {
    SITE_CUT,     // stands for the callers that could not be found
    SITE_UNKNOWN, // an address in no known mapping
    SITE_FIRST_REAL,
};

enum call_kind {
    CALL_UNREAD,
    CALL_NONE,
    CALL_DIRECT,
    CALL_STUB, // to a PLT stub
    CALL_INDIRECT,
};

struct site {
    struct module *module;
    uint64_t offset; // of an interrupted instruction, or of the last byte of a call
    bool rules_read;
    enum call_kind call;
    uint64_t call_target; // the offset that a direct call goes to
    struct frame_rules *rules;
    // Where a search last found the return address, above the stack pointer, and its site.
    uint32_t found_distance;
    uint32_t found_caller;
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
// The site, with `call` saying which kind of call instruction ends at it. Holds until the next
// sites_intern.
const struct site *sites_call(struct sites *sites, uint32_t number);
