// The distinct places of one module, each made once. `{0}` is empty.
#pragma once

#include "base/map.h"
#include "symbols/debug_info.h"
#include "symbols/functions.h"
#include "symbols/module.h"

struct known_place {
    const struct function *function;
    struct source_position position;
    struct code_place *place;
};

struct places {
    ARRAY(struct known_place) known;
    struct map number_by_hash;
    struct known_place last;
};

void places_deinit(struct places *places);

// The result borrows the texts of `function` and `position`.
const struct code_place *places_intern(struct places *places, const struct function *function,
                                       struct source_position position);
