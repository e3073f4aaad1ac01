// Arithmetic on readings: numbers, names, {events}, + - * /, parentheses, min, max and else.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "catalog/reading.h"

// A name that stands for a reading. A report evaluates each formula for thousands of rows, so a
// catalog finds what the names of its formulas mean once, when it is loaded.
struct term {
    const char *text;
    const struct definition *definition; // NULL if the catalog has none, or outside a catalog
    bool is_event;                       // it stood in braces
};

struct formula {
    const char *text;
    const char *origin; // "FILE:LINE"
    const struct formula_node *root;
    size_t node_count;
    ARRAY(struct term) names; // one for each use
};

// The formula belongs to the arena; `text` and `origin` must last as long. Errors name the origin.
MUST_USE struct error *formula_parse(const char *text, const char *origin, struct arena *arena,
                                     struct formula **formula);

typedef struct reading formula_input(void *context, const struct term *term);

struct reading formula_evaluate(const struct formula *formula, formula_input *input, void *context);
