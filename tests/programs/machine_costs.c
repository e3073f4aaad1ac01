// Prints what a few operations cost, measured in another way than fathom does.
#include <stdio.h>
#include <time.h>
#include <unistd.h>

enum {
    STEPS = 2000,
    TRIALS = 200
};

static void *ring[64];
static void *volatile place = ring;
static volatile double quotient = 3.3, divisor = 1.0000001;
static volatile unsigned long product = 12345;

static void load(void)
{
    void **next = place;
    for (int i = 0; i < STEPS; i++)
        next = *next;
    place = next;
}

static void multiply(void)
{
    unsigned long value = product, by = product;
    for (int i = 0; i < STEPS; i++)
        value *= by;
    product = value;
}

static void divide(void)
{
    double value = quotient, by = divisor;
    for (int i = 0; i < STEPS; i++)
        value /= by;
    quotient = value;
}

static void call_kernel(void)
{
    for (int i = 0; i < STEPS; i++)
        getppid();
}

static double now_ns(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * (double)time.tv_sec + (double)time.tv_nsec;
}

static double least_ns(void (*steps)(void))
{
    double least = 1e30;
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = now_ns();
        steps();
        double ns = (now_ns() - start) / STEPS;
        least = ns < least ? ns : least;
    }
    return least;
}

int main(void)
{
    for (int i = 0; i < 64; i++)
        ring[i] = &ring[(i + 9) % 64];
    printf("{\"load_ns\": %f, \"integer_multiply_ns\": %f, \"divide_double.scalar_ns\": %f,"
           " \"system_call_ns\": %f}\n",
           least_ns(load), least_ns(multiply), least_ns(divide), least_ns(call_kernel));
}
