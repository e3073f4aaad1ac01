#include "runtime/binding/binding.h"

static int (*real_double)(int);
static volatile double busy = 1;

static int wrapped_double(int number)
{
    return real_double(number) + 1000;
}

bool adapter_attach(const struct library *library)
{
    // None of this may show in the program's counts.
    for (int i = 0; i < 1000000; i++)
        busy = busy * 0.5 + 1;
    if (*(int *)binding_find(library, "toy_was_started"))
        return false;
    binding_wrap(library, &(struct binding){"toy_double", wrapped_double, (void **)&real_double},
                 1);
    return true;
}
