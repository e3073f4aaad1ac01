// PerfSuite's core library.
#pragma GCC visibility push(default)
#include <perfsuite.h>
#pragma GCC visibility pop

#include "adapters/older/entry.h"
#include "ledger/ticks.h"

char *ps_strerror(int code)
{
    switch (code) {
    case PS_SUCCESS:
        return "no error";
    case PS_ERROR_ARGUMENT:
        return "an argument is null";
    case PS_ERROR_STATE:
        return "the call does not fit: counting is already started, or is not";
    case PS_ERROR_CONFIG:
        return "the list of events cannot be used";
    case PS_ERROR_OUTPUT:
        return "the result cannot be written";
    default:
        return "unknown error code";
    }
}

int ps_rtc(unsigned long long *ticks)
{
    if (!ticks)
        return PS_ERROR_ARGUMENT;
    *ticks = tick_counter_read();
    return PS_SUCCESS;
}

FORTRAN_ENTRY(psf_rtc, unsigned long long *ticks, int *error)
{
    *error = ps_rtc(ticks);
}
