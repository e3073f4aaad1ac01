// Makes the arithmetic kernels of one instruction set. The file that includes it defines
// VECTOR_REGISTER, the constraint for one in asm, and CHAINS, 14 or 24: at least the units times
// their latency, and two less than the registers.
#pragma once

#include "machine/kernels.h"

#define VECTOR_OF(number, bits) number __attribute__((vector_size((bits) / 8)))

typedef double dp64;
typedef float sp32;
typedef VECTOR_OF(double, 128) dp128;
typedef VECTOR_OF(float, 128) sp128;
typedef VECTOR_OF(double, 256) dp256;
typedef VECTOR_OF(float, 256) sp256;
typedef VECTOR_OF(double, 512) dp512;
typedef VECTOR_OF(float, 512) sp512;

// The compiler must have the value in a register here, and then knows nothing of it.
#define OPAQUE(value) __asm__ volatile("" : "+" VECTOR_REGISTER(value))

// The preprocessor unrolls, since compilers do not always heed a pragma that comes from a macro.
// clang-format off
#define EACH_OF_14(X, with) \
    X(0, with) X(1, with) X(2, with) X(3, with) X(4, with) X(5, with) X(6, with) \
    X(7, with) X(8, with) X(9, with) X(10, with) X(11, with) X(12, with) X(13, with)
#define EACH_OF_24(X, with) \
    EACH_OF_14(X, with) X(14, with) X(15, with) X(16, with) X(17, with) X(18, with) X(19, with) \
    X(20, with) X(21, with) X(22, with) X(23, with)
// clang-format on
#if CHAINS == 14
#define EACH_CHAIN EACH_OF_14
#else
#define EACH_CHAIN EACH_OF_24
#endif

#define START_CHAIN(i, type) \
    type chain##i = one;     \
    OPAQUE(chain##i);

#define FLOP_KERNEL(name, type, step, with) \
    static void name(uint64_t rounds)       \
    {                                       \
        type one = (type){0} + 1;           \
        OPAQUE(one);                        \
        EACH_CHAIN(START_CHAIN, type)       \
        while (rounds--) {                  \
            EACH_CHAIN(step, with)          \
        }                                   \
    }

// Half multiply and half add, which some CPUs do on separate units.
#define PLAIN_STEP(i, operand)                                        \
    chain##i = (i) % 2 ? chain##i * (operand) : chain##i + (operand); \
    OPAQUE(chain##i);
#define PLAIN_KERNEL(type) FLOP_KERNEL(plain_##type, type, PLAIN_STEP, one)
// Compilers split an FMA when they think that a chain of them is slow, so it is spelled out.
#define FMA_STEP(i, instruction) \
    __asm__ volatile(instruction : "+" VECTOR_REGISTER(chain##i) : VECTOR_REGISTER(one));
#define FMA_KERNEL(type, instruction) FLOP_KERNEL(fma_##type, type, FMA_STEP, instruction)

#define LANES_OF_dp(bits) ((bits) / 64)
#define LANES_OF_sp(bits) ((bits) / 32)
#define PLAIN_ENTRY(precision, bits)                                                         \
    {                                                                                        \
#precision, bits, false, CHAINS *LANES_OF_##precision(bits), plain_##precision##bits \
    }
#define FMA_ENTRY(precision, bits)                                                            \
    {                                                                                         \
#precision, bits, true, 2 * CHAINS *LANES_OF_##precision(bits), fma_##precision##bits \
    }
#define BOTH_ENTRIES(precision, bits) PLAIN_ENTRY(precision, bits), FMA_ENTRY(precision, bits)
#define BOTH_KERNELS(type, instruction) PLAIN_KERNEL(type) FMA_KERNEL(type, instruction)
