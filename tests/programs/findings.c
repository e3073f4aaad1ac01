// One hot loop, chosen by name, which runs for 0.4 s of CPU time. Prints its FLOPs and
// milliseconds.
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "cpu_spell.h"

enum {
    N = 1024
};

double a[N], b[N], c[N];
unsigned keys[N];

__attribute__((noipa)) static void triad(void)
{
    for (int i = 0; i < N; i++)
        a[i] = b[i] + 3 * c[i]; // triad
}

__attribute__((noipa)) static void divide(void)
{
    for (int i = 0; i < N; i++)
        a[i] = b[i] / c[i] + 1; // divide
}

__attribute__((noipa)) static void root(void)
{
    for (int i = 0; i < N; i++)
        a[i] = sqrt(b[i]) + 1; // root
}

__attribute__((noipa)) static void hash(void)
{
    for (int i = 1; i < N; i++)
        keys[i] = keys[i - 1] / (keys[i] | 1) + 2654435761U;
}

// The outer loop is all arithmetic, and takes none of the time.
__attribute__((noipa)) static void nested(void)
{
    for (int i = 0; i < 2; i++) {
        a[i] = b[i] + 3 * c[i];
        for (int j = 1; j < N; j++)
            keys[j] = keys[j - 1] / (keys[j] | 1) + 2654435761U;
    }
}

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "";
    void (*kernel)(void) = strcmp(name, "triad") == 0    ? triad
                           : strcmp(name, "divide") == 0 ? divide
                           : strcmp(name, "root") == 0   ? root
                           : strcmp(name, "nested") == 0 ? nested
                                                         : hash;
    for (int i = 0; i < N; i++)
        b[i] = c[i] = i + 1;
    long calls = 0;
    for (struct cpu_spell spell = cpu_spell_of_ms(400); cpu_spell_lasts(&spell);)
        for (int i = 0; i < 2000; i++, calls++)
            kernel();
    printf("%ld %ld\n", kernel == hash ? 0 : calls * 2 * N, (long)clock() * 1000 / CLOCKS_PER_SEC);
}
