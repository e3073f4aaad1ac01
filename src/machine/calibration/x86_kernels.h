// What x86_kernels.S and the code that runs its kernels agree on.
#pragma once

// The instruction sets that a kernel needs.
#define NEEDS_NOTHING 0
#define NEEDS_SSE4 1
#define NEEDS_AVX2 2 // with FMA
#define NEEDS_AVX512 3

// Places in the kernels' scratch memory, which is aligned to a page.
#define SCRATCH_DOUBLES 0   // a line of numbers just above 1, with many significant bits
#define SCRATCH_SINGLES 64  // the same in single precision
#define SCRATCH_INDICES 128 // sixteen 32-bit indices below 128
#define SCRATCH_ZEROS 256   // never written
#define SCRATCH_FREE 2048
#define SCRATCH_BYTES 4096

#ifndef __ASSEMBLER__
#include <stdint.h>

struct timing_kernel {
    const void *code;
    const char *figure; // of the calibration, which gets the cycles for each of `count`
    const char *less;   // a figure to subtract, of an instruction that only closes the chain; or ""
    uint32_t count;     // in a round
    uint32_t needs;
};

extern const struct timing_kernel timing_kernels[], timing_kernels_end[];

void timing_kernel_run(uint64_t rounds, void *scratch, const void *code);
#endif

// The kernels for the queues and the window give plain cycles, from which those are worked out.
#define QUEUE_CHAIN 320
#define WINDOW_DIVISIONS 16
#define WINDOW_FILLERS 1200
