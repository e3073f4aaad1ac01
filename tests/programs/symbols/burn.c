// Works for that much CPU time, and does at least one round of 100,000 FLOPs.
#include "../cpu_spell.h"

__attribute__((noinline)) void burn(long milliseconds)
{
    volatile double sum = 0;
    struct cpu_spell spell = cpu_spell_of_ms(milliseconds);
    do {
        for (int i = 0; i < 100000; i++)
            sum += 1; // @burn
    } while (cpu_spell_lasts(&spell));
}
