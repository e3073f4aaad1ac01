#include "launch/repeatable.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>

#include "base/macros.h"
#include "collect/context.h"

// The languages that draw a seed for their hash tables at each start, unless a variable gives one.
static const char *const seed_variables[] = {"PYTHONHASHSEED", "PERL_HASH_SEED"};

void repeatable_apply(bool tells)
{
    for (size_t i = 0; i < COUNT_OF(seed_variables); i++) {
        const char *seed = getenv(seed_variables[i]);
        if (!seed || !*seed || strcmp(seed, "random") == 0)
            setenv(seed_variables[i], "0", true);
    }
    if (!addresses_are_randomized())
        return;
    int current = personality(QUERY_PERSONALITY);
    if ((current == -1 || personality((unsigned)current | ADDR_NO_RANDOMIZE) == -1) && tells)
        (void)fprintf(
            stderr,
            "fathom: --repeatable cannot turn address randomisation off: personality: %s; "
            "in a container, allow that call in its seccomp profile\n",
            strerror(errno));
}
