// Each function moves through memory in a way whose misses follow from the caches' shapes.
// Usage: patterns REPEATS NAME...
// lint: -mavx2
#define _GNU_SOURCE
#include <immintrin.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define KERNEL __attribute__((noinline)) static
#define AVX_512 __attribute__((target("avx512f")))

enum {
    LINE = 64,
    PAGE = 4096,
    MB = 1 << 20,
    AREA = 64 * MB,
};

static char *area;
static long repeats;

#define USE(value) __asm__ volatile("" ::"x"(value))
#define LOAD(offset) (void)*(volatile uint64_t *)(area + (offset))
#define STORE(offset) (*(volatile uint64_t *)(area + (offset)) = 1)
#define SWEEP(bytes, step)                            \
    for (long repeat = 0; repeat < repeats; repeat++) \
        for (long at = 0; at < (bytes); at += (step))

KERNEL void in_l1(void)
{
    SWEEP(16 << 10, 8) LOAD(at);
}

KERNEL void in_l2(void)
{
    SWEEP(128 << 10, 8) LOAD(at);
}

KERNEL void in_l3(void)
{
    SWEEP(MB, 8) LOAD(at);
}

KERNEL void reading(void)
{
    SWEEP(4 * MB, 16) LOAD(at);
}

KERNEL void writing(void)
{
    SWEEP(4 * MB, 16) STORE(at);
}

KERNEL void streaming(void)
{
    SWEEP(4 * MB, 32) _mm256_stream_pd((double *)(area + at), _mm256_setzero_pd());
}

KERNEL void one_field(void)
{
    SWEEP(16 * MB, 256) LOAD(at);
}

KERNEL void across_lines(void)
{
    SWEEP(8 * MB, 4L * LINE) USE(_mm256_loadu_pd((double *)(area + at + LINE - 8)));
}

// Sixteen lines fit any cache, but not one set of eight ways.
KERNEL void one_set(void)
{
    SWEEP(1000, 1) for (long row = 0; row < 16; row++) LOAD(row * PAGE);
}

// One line of each page, in a different set each time.
KERNEL void many_pages(void)
{
    SWEEP(AREA - PAGE, PAGE + LINE) LOAD(at);
}

KERNEL void huge_pages(void)
{
    madvise(area, AREA, MADV_HUGEPAGE);
    SWEEP(AREA - PAGE, PAGE + LINE) LOAD(at);
}

KERNEL void at_random(void)
{
    uint64_t state = 1;
    SWEEP(100000, 1)
    {
        state = state * 6364136223846793005U + 1442695040888963407U;
        LOAD((state >> 33) % (8 * MB / LINE) * LINE);
    }
}

KERNEL void repeated(void)
{
    SWEEP(1, 1)
    {
        char *to = area + 4L * MB, *from = area;
        size_t bytes = 4L * MB;
        __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(bytes)::"memory");
    }
}

// Three of its four lanes are on, and one index is negative.
KERNEL void gathering(void)
{
    const __m128i indexes = _mm_setr_epi32(-8, 0, 8, 16);
    const __m256d mask = _mm256_castsi256_pd(_mm256_setr_epi64x(-1, -1, 0, -1));
    SWEEP(8 * MB, 4L * LINE)
    USE(_mm256_mask_i32gather_pd(mask, (double *)(area + at + LINE), indexes, mask, 8));
}

// Only the lanes in the first of its two lines are on.
KERNEL void masked(void)
{
    const __m256i mask = _mm256_setr_epi64x(-1, -1, 0, 0);
    SWEEP(8 * MB, 2L * LINE) USE(_mm256_maskload_pd((double *)(area + at + LINE - 16), mask));
}

AVX_512 KERNEL void scattering(void)
{
    const __m512i indexes = _mm512_setr_epi64(0, 8, 16, 24, 32, 40, 48, 56);
    SWEEP(8 * MB, 8L * LINE)
    _mm512_mask_i64scatter_pd(area + at, 0x57, indexes, _mm512_setzero_pd(), 8);
}

KERNEL void coin_toss(void)
{
    uint64_t state = 1;
    SWEEP(100000, 1)
    {
        state = state * 6364136223846793005U + 1442695040888963407U;
        if (state >> 63)
            __asm__ volatile("nop");
    }
}

static pthread_barrier_t step;

// They keep step, so that each writes while the other is at it, on however few CPUs.
KERNEL void *count_in(void *counter)
{
    for (long repeat = 0; repeat < 20 * repeats; repeat++) {
        for (long i = 0; i < 20000; i++)
            ++*(volatile long *)counter; // shared
        pthread_barrier_wait(&step);
    }
    return NULL;
}

static void two_threads(long distance)
{
    pthread_t other;
    pthread_barrier_init(&step, NULL, 2);
    pthread_create(&other, NULL, count_in, area + distance);
    count_in(area);
    pthread_join(other, NULL);
}

static void false_sharing(void)
{
    two_threads(8);
}

static void true_sharing(void)
{
    two_threads(0);
}

static void no_sharing(void)
{
    two_threads(LINE);
}

int main(int argc, char **argv)
{
#define NAMED(function)     \
    {                       \
#function, function \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } kernels[] = {NAMED(in_l1),     NAMED(in_l2),         NAMED(in_l3),        NAMED(reading),
                   NAMED(writing),   NAMED(streaming),     NAMED(one_field),    NAMED(across_lines),
                   NAMED(one_set),   NAMED(many_pages),    NAMED(huge_pages),   NAMED(at_random),
                   NAMED(repeated),  NAMED(gathering),     NAMED(masked),       NAMED(scattering),
                   NAMED(coin_toss), NAMED(false_sharing), NAMED(true_sharing), NAMED(no_sharing)};
    area = aligned_alloc(2L * MB, AREA);
    repeats = strtol(argv[1], NULL, 10);
    for (int i = 2; i < argc; i++) {
        for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
            if (strcmp(argv[i], kernels[k].name) == 0)
                kernels[k].run();
        }
    }
    return 0;
}
