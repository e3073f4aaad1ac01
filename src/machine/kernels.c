#include "machine/kernels.h"

const struct kernel_set *const *kernel_sets(void)
{
#ifdef __x86_64__
    static const struct kernel_set *const sets[] = {&kernels_avx512, &kernels_avx2, &kernels_sse2,
                                                    NULL};
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return sets + 2;
    return __builtin_cpu_supports("avx512f") ? sets : sets + 1;
#else
    static const struct kernel_set *const sets[] = {&kernels_neon, NULL};
    return sets;
#endif
}

void kernels_run_stream(const struct kernel_set *set, bool streaming, double *const *arrays,
                        size_t length, unsigned repeats)
{
    const struct array_kernel *kernels =
        set->array_kernels + (streaming ? FIRST_STREAMING_STREAM : FIRST_PLAIN_STREAM);
    // Each takes its target first: c = a, b = s c, c = a + b, a = b + s c.
    double *a = arrays[0], *b = arrays[1], *c = arrays[2];
    double *const operands[STREAM_KERNELS][3] = {{c, a}, {b, c}, {c, a, b}, {a, b, c}};
    while (repeats--)
        for (size_t i = 0; i < STREAM_KERNELS; i++)
            kernels[i].run(operands[i], length, 1);
}
