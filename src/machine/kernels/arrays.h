// Makes `array_kernels` for one instruction set. The file that includes it defines the type
// `vector` and STREAM_PAIR, which stores two neighbouring vectors past the caches.
#pragma once

#include "machine/kernels/flops.h"

// With it, STREAM's four kernels leave `a` as it was.
#define SCALE 0.41421356237309515

enum {
    LANES = sizeof(vector) / sizeof(double),
    STEP = 8, // vectors in one iteration of a loop
};

#define STORE_PAIR(place, first, second) ((place)[0] = (first), (place)[1] = (second))

#define PAIR(first, ...) \
    {                    \
        enum {           \
            i = (first)  \
        };               \
        __VA_ARGS__;     \
    }

// `body` handles the vectors `i` and `i + 1` of w, x, y and z.
#define ARRAY_KERNEL(name, arrays_used, body)                                           \
    static void name(double *const *arrays, size_t length, size_t passes)               \
    {                                                                                   \
        vector s = (vector){0} + SCALE, one = (vector){0} + 1;                          \
        OPAQUE(s);                                                                      \
        OPAQUE(one);                                                                    \
        while (passes--) {                                                              \
            vector *w = (vector *)arrays[0], *x = (vector *)arrays[1 % arrays_used];    \
            vector *y = (vector *)arrays[2 % arrays_used];                              \
            vector *z = (vector *)arrays[3 % arrays_used];                              \
            for (const vector *end = w + length / LANES; w != end;) {                   \
                PAIR(0, body)                                                           \
                PAIR(2, body)                                                           \
                PAIR(4, body) PAIR(6, body) w += STEP, x += STEP, y += STEP, z += STEP; \
                KEEP_APART(arrays_used);                                                \
            }                                                                           \
        }                                                                               \
    }

// With one index for all arrays, Intel's cores could not use their store address unit.
#define KEEP_APART(arrays_used)               \
    __asm__ volatile("" : "+r"(w)::"memory"); \
    if (arrays_used > 1)                      \
        __asm__ volatile("" : "+r"(x));       \
    if (arrays_used > 2)                      \
        __asm__ volatile("" : "+r"(y));       \
    if (arrays_used > 3)                      \
    __asm__ volatile("" : "+r"(z))

#define ASSIGN(store, formula)                          \
    vector first = formula(i), second = formula(i + 1); \
    OPAQUE(first);                                      \
    OPAQUE(second);                                     \
    store(w + i, first, second)

#define TOUCH(array) __asm__ volatile("" ::VECTOR_REGISTER(array[i]), VECTOR_REGISTER(array[i + 1]))

#define COPY(i) x[i]
#define SCALED(i) (s * x[i])
#define SUM(i) (x[i] + y[i])
#define TRIAD(i) (x[i] + s * y[i])
#define UPDATE(i) w[i]
#define AXPY(i) (w[i] + one * x[i])

ARRAY_KERNEL(stream_copy, 2, ASSIGN(STORE_PAIR, COPY))
ARRAY_KERNEL(stream_scale, 2, ASSIGN(STORE_PAIR, SCALED))
ARRAY_KERNEL(stream_add, 3, ASSIGN(STORE_PAIR, SUM))
ARRAY_KERNEL(stream_triad, 3, ASSIGN(STORE_PAIR, TRIAD))
ARRAY_KERNEL(streaming_copy, 2, ASSIGN(STREAM_PAIR, COPY))
ARRAY_KERNEL(streaming_scale, 2, ASSIGN(STREAM_PAIR, SCALED))
ARRAY_KERNEL(streaming_add, 3, ASSIGN(STREAM_PAIR, SUM))
ARRAY_KERNEL(streaming_triad, 3, ASSIGN(STREAM_PAIR, TRIAD))
ARRAY_KERNEL(load_one, 1, TOUCH(w))
ARRAY_KERNEL(load_two, 2, TOUCH(w); TOUCH(x))
ARRAY_KERNEL(load_four, 4, TOUCH(w); TOUCH(x); TOUCH(y); TOUCH(z))
ARRAY_KERNEL(update, 1, ASSIGN(STORE_PAIR, UPDATE))
ARRAY_KERNEL(axpy, 2, ASSIGN(STORE_PAIR, AXPY))
ARRAY_KERNEL(streaming_fill, 1, STREAM_PAIR(w + i, one, one))

static const struct array_kernel array_kernels[ARRAY_KERNELS] = {
    {"copy", 2, 1, 1, 0, false, stream_copy},
    {"scale", 2, 1, 1, 1, false, stream_scale},
    {"add", 3, 2, 1, 1, false, stream_add},
    {"triad", 3, 2, 1, 2, false, stream_triad},
    {"streaming copy", 2, 1, 1, 0, true, streaming_copy},
    {"streaming scale", 2, 1, 1, 1, true, streaming_scale},
    {"streaming add", 3, 2, 1, 1, true, streaming_add},
    {"streaming triad", 3, 2, 1, 2, true, streaming_triad},
    {"load", 1, 1, 0, 0, false, load_one},
    {"load from 2 arrays", 2, 2, 0, 0, false, load_two},
    {"load from 4 arrays", 4, 4, 0, 0, false, load_four},
    {"update in place", 1, 1, 1, 0, false, update},
    {"axpy", 2, 2, 1, 2, false, axpy},
    {"streaming fill", 1, 0, 1, 0, true, streaming_fill},
};
