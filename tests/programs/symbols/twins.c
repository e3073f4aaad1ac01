// Two functions with the same code, which a linker may fold into one. Each inlines its own helper.
// With -DFIRST or -DSECOND, a file has only that one.
double first_twin(long turns), second_twin(long turns);

#ifndef SECOND
static inline __attribute__((always_inline)) void first_step(volatile double *sum)
{
    *sum += 1; // @first_step
}

__attribute__((noinline)) double first_twin(long turns)
{
    volatile double sum = 0;
    for (long i = 0; i < turns; i++) {
        first_step(&sum);
        sum *= sum; // @first_twin
    }
    return sum;
}
#endif

#ifndef FIRST
static inline __attribute__((always_inline)) void second_step(volatile double *sum)
{
    *sum += 1; // @second_step
}

__attribute__((noinline)) double second_twin(long turns)
{
    volatile double sum = 0;
    for (long i = 0; i < turns; i++) {
        second_step(&sum);
        sum *= sum; // @second_twin
    }
    return sum;
}

int main(int argc, char **argv)
{
    (void)argv;
    return argc > 5 ? first_twin(7) < 0 : second_twin(1000L * argc) < -1;
}
#endif
