// Small macros that need no libc, so code inside the measured process can use them too.
#pragma once

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
// Each argument is evaluated once: it may be a system call, or memory that another process writes.
#define MIN_OF(a, b) CHOOSE(a, <, b, __COUNTER__)
#define MAX_OF(a, b) CHOOSE(a, >, b, __COUNTER__)
#define CHOOSE(a, beats, b, id) CHOOSE_AS(a, beats, b, id)
#define CHOOSE_AS(a, beats, b, id)                                     \
    __extension__({                                                    \
        __typeof__(1 ? (a) : (b)) first_##id = (a), second_##id = (b); \
        first_##id beats second_##id ? first_##id : second_##id;       \
    })
// -1, 0 or 1, as qsort wants. `?:` chains further keys.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
// `unit` is a power of two.
#define ALIGN_DOWN(value, unit) ((value) & ~((__typeof__(value))(unit)-1))
#define ALIGN_UP(value, unit) ALIGN_DOWN((value) + (unit)-1, unit)

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define MUST_USE __attribute__((warn_unused_result))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
