// Arithmetic on readings: numbers, names, {events}, + - * /, parentheses, min, max and else.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "catalog/reading.h"

struct formula_name {
    const char *text;
    bool is_event; // it stood in braces
};

struct formula {
    const char *text;
    const char *origin; // "FILE:LINE"
    const struct formula_node *root;
    size_t node_count;
    ARRAY(struct formula_name) names; // one for each use
};

// The formula belongs to the arena; `text` and `origin` must last as long. Errors name the origin.
MUST_USE struct error *formula_parse(const char *text, const char *origin, struct arena *arena,
                                     struct formula **formula);

typedef struct reading formula_input(void *context, const char *name);

struct reading formula_evaluate(const struct formula *formula, formula_input *input, void *context);
