// What each mnemonic does with floating-point numbers.
#pragma once

#include <Zydis/Mnemonic.h>
#include <stdint.h>

enum form_kind {
    KIND_NONE,
    KIND_ADD, // and subtract
    KIND_MULTIPLY,
    KIND_FMA,
    KIND_FOUR_FMAS,
    KIND_PAIR_DOT, // adds two products to each sum
    KIND_COMPLEX_MULTIPLY,
    KIND_COMPLEX_FMA,
    KIND_DIVIDE,
    KIND_SQRT,
    KIND_MINMAX,
    KIND_COMPARE,
    KIND_CONVERT,
    KIND_APPROXIMATE,
    KIND_TRANSCENDENTAL,
    KIND_OTHER,
    KIND_DOT_PRODUCT,
    KIND_TILE_PRODUCT,
    KIND_SCALAR_MOVE, // uses a vector register, but is no vector instruction
    KIND_PAUSE,
};

enum form_shape {
    SHAPE_SCALAR,
    SHAPE_PAIR, // two elements, as in an MMX register
    SHAPE_PACKED,
};

struct form {
    uint8_t kind;
    uint8_t shape : 4;
    uint8_t precision : 4; // enum class_precision; for a conversion, the size of its wider side
};

extern const struct form mnemonic_forms[ZYDIS_MNEMONIC_MAX_VALUE + 1];
