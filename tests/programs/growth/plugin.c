// Libraries that differ only in the name and the line of their work, and so take turns at one
// address. Each makes `count` x87 additions.
// lint: -DFIRST
#define ADD() __asm__ volatile("fld1; fld1; faddp; fstp %%st(0)" ::: "memory")

#ifdef FIRST
__attribute__((noinline)) static void first_work(long count)
{
    for (long i = 0; i < count; i++)
        ADD(); // first
}
#define WORK first_work
#else
__attribute__((noinline)) static void other_work(long count)
{
    for (long i = 0; i < count; i++)
        ADD(); // other
}
#define WORK other_work
#endif

void enter(long count)
{
    WORK(count);
}
