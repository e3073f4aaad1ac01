// Prints the instructions from one ps_hwpc_read to the next, by the first event's own count. With
// -DWITH_PAPI it is PAPI_read, of the presets that the arguments name.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WITH_PAPI
#include <papi.h>

static int set = PAPI_NULL;

static void check(int code)
{
    if (code < 0) {
        fprintf(stderr, "PAPI: %s\n", PAPI_strerror(code));
        exit(1);
    }
}

static int start(char **presets)
{
    check(PAPI_library_init(PAPI_VER_CURRENT));
    if (strcmp(getenv("PS_HWPC_DOMAIN") ?: "", "all") == 0)
        check(PAPI_set_domain(PAPI_DOM_USER | PAPI_DOM_KERNEL));
    check(PAPI_create_eventset(&set));
    while (*presets)
        check(PAPI_add_named_event(set, *presets++));
    return PAPI_start(set);
}

#define READ(values) PAPI_read(set, values)
#else
#include <pshwpc.h>

static int start(char **presets)
{
    (void)presets;
    return ps_hwpc_init() || ps_hwpc_start();
}

#define READ(values) ps_hwpc_read(values)
#endif

int main(int argc, char **argv)
{
    long long before[2], after[2], least = -1;
    if (start(argv + 1))
        return 1;
    // The least of many, since interrupts add to some.
    for (int round = 0; round < 1000; round++) {
        int failed = READ(before);
        failed |= READ(after);
        if (failed || after[0] <= before[0] || after[argc - 2] <= before[argc - 2]) {
            fprintf(stderr, "the counters do not count\n");
            return 1;
        }
        if (least < 0 || after[0] - before[0] < least)
            least = after[0] - before[0];
    }
    printf("%lld\n", least);
    return 0;
}
