// The entry points of PerfSuite's counter library for C and Fortran.
#pragma GCC visibility push(default)
#include <pshwpc.h>
#pragma GCC visibility pop

#include <stdlib.h>
#include <string.h>

#include "adapters/older/counting.h"

#define CALLER REGION_CALLER(NULL, 0)

int ps_hwpc_init(void)
{
    return counting_init(CALLER);
}

int ps_hwpc_shutdown(void)
{
    return counting_shutdown();
}

int ps_hwpc_start(void)
{
    return counting_start(CALLER);
}

int ps_hwpc_suspend(void)
{
    return counting_suspend(CALLER);
}

int ps_hwpc_reset(void)
{
    return counting_reset(CALLER);
}

int ps_hwpc_stop(const char *prefix)
{
    return counting_stop(C_TEXT(prefix), CALLER);
}

int ps_hwpc_xml_write(const char *prefix)
{
    return counting_write(C_TEXT(prefix), CALLER);
}

int ps_hwpc_psrun(void)
{
    return counting_run_to_exit(CALLER);
}

int ps_hwpc_numevents(int *count)
{
    if (!count)
        return PS_ERROR_ARGUMENT;
    *count = (int)counting_tool(CALLER)->event_count;
    return PS_SUCCESS;
}

int ps_hwpc_eventnames(char ***names)
{
    if (!names)
        return PS_ERROR_ARGUMENT;
    const struct tool *tool = counting_tool(CALLER);
    *names = calloc(tool->event_count + 1, sizeof **names);
    bool whole = *names;
    for (size_t i = 0; whole && i < tool->event_count; i++) {
        (*names)[i] = strdup(tool->events[i].name);
        whole = (*names)[i];
    }
    return whole ? PS_SUCCESS : PS_ERROR_OUTPUT;
}

FORTRAN_ENTRY(psf_hwpc_init, int *error)
{
    *error = counting_init(CALLER);
}

FORTRAN_ENTRY(psf_hwpc_shutdown, int *error)
{
    *error = counting_shutdown();
}

FORTRAN_ENTRY(psf_hwpc_start, int *error)
{
    *error = counting_start(CALLER);
}

FORTRAN_ENTRY(psf_hwpc_suspend, int *error)
{
    *error = counting_suspend(CALLER);
}

FORTRAN_ENTRY(psf_hwpc_reset, int *error)
{
    *error = counting_reset(CALLER);
}

FORTRAN_ENTRY(psf_hwpc_read, long long *values, int *error)
{
    *error = ps_hwpc_read(values);
}

FORTRAN_ENTRY(psf_hwpc_stop, const char *prefix, int *error, size_t length)
{
    *error = counting_stop(FORTRAN_TEXT(prefix, length), CALLER);
}

FORTRAN_ENTRY(psf_hwpc_xml_write, const char *prefix, int *error, size_t length)
{
    *error = counting_write(FORTRAN_TEXT(prefix, length), CALLER);
}

FORTRAN_ENTRY(psf_hwpc_numevents, int *count, int *error)
{
    *count = (int)counting_tool(CALLER)->event_count;
    *error = PS_SUCCESS;
}

FORTRAN_ENTRY(psf_hwpc_psrun, int *error)
{
    *error = counting_run_to_exit(CALLER);
}
