// Prints what ps_hwpc_read gives after each of two equal rounds of known work, or what
// hpmGetCounters gains in one.
#include <libhpm.h>
#include <pshwpc.h>
#include <stdio.h>
#include <string.h>

enum {
    LINES = 1 << 16
};

static _Alignas(64) char lines[LINES][64];

// One turn for each line. Of its two branches, the first is taken in one turn of four.
static void work(void)
{
    long left = LINES;
    char *line = lines[0];
    __asm__ volatile("1: movq (%1), %%xmm0\n"
                     "addpd %%xmm0, %%xmm0\n"
                     "subsd %%xmm0, %%xmm0\n"
                     "test $3, %0\n"
                     "jz 2f\n"
                     "mulps %%xmm0, %%xmm0\n"
                     "2: add $64, %1\n"
                     "dec %0\n"
                     "jnz 1b"
                     : "+r"(left), "+r"(line)::"xmm0", "cc", "memory");
}

static void read_perfsuite(void)
{
    long long values[2][16];
    int count;
    ps_hwpc_init();
    ps_hwpc_numevents(&count);
    for (int round = 0; round < 2; round++) {
        ps_hwpc_start();
        work();
        if (round == 0)
            ps_hwpc_suspend();
        ps_hwpc_read(values[round]);
    }
    ps_hwpc_stop("out");
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < count; i++)
            printf("%lld%c", values[round][i], i + 1 < count ? ' ' : '\n');
}

static void read_libhpm(void)
{
    long long before[8], after[8];
    hpmInit(0, "presets");
    hpmGetCounters(before);
    work();
    hpmGetCounters(after);
    hpmTerminate(0);
    for (int i = 0; i < 8; i++)
        printf("%lld ", after[i] < 0 ? -1 : after[i] - before[i]);
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "libhpm") == 0)
        read_libhpm();
    else
        read_perfsuite();
    return 0;
}
