// The kinds of data object to which simulated misses are put down.
#pragma once

// X(constant, name in profiles and reports)
#define DATA_KINDS(X)               \
    X(UNKNOWN, "unknown")           \
    X(STATIC, "static")             \
    X(HEAP, "heap")                 \
    X(MAPPING, "mapping")           \
    X(STACK, "stack")               \
    X(THREAD_LOCAL, "thread_local") \
    X(OTHER, "other") // many that were too little used to be listed

enum data_kind {
#define X(constant, name) DATA_##constant,
    DATA_KINDS(X)
#undef X
    DATA_KIND_COUNT
};

static inline const char *data_kind_name(enum data_kind kind)
{
#define X(constant, name) name,
    static const char *const names[] = {DATA_KINDS(X)};
#undef X
    return names[kind];
}
