// Small macros that need no libc, so code inside the measured process can use them too.
#pragma once

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN_OF(a, b) ((a) < (b) ? (a) : (b))
#define MAX_OF(a, b) ((a) > (b) ? (a) : (b))
// -1, 0 or 1, as qsort wants. `?:` chains further keys.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))
// `unit` is a power of two.
#define ALIGN_DOWN(value, unit) ((value) & ~((__typeof__(value))(unit)-1))
#define ALIGN_UP(value, unit) ALIGN_DOWN((value) + (unit)-1, unit)

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define MUST_USE __attribute__((warn_unused_result))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
