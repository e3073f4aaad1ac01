#include "toy.h"

int toy_was_started;

__attribute__((constructor)) static void start(void)
{
    toy_was_started = 1;
}

int toy_double(int number)
{
    return 2 * number;
}
