// One section that is long enough for several bursts of simulation.
#include <libhpm.h>

#include "../cpu_spell.h"

static double numbers[1 << 21];

int main(void)
{
    double sum = 0;
    hpmInit(0, "sweep");
    hpmStart(1, "sum");
    for (struct cpu_spell spell = cpu_spell_of_ms(600); cpu_spell_lasts(&spell);)
        for (unsigned i = 0; i < sizeof numbers / sizeof *numbers; i++)
            sum += numbers[i] += 1;
    hpmStop(1);
    hpmTerminate(0);
    return sum < 0;
}
