// libhpm's entry points for C and Fortran.
#pragma GCC visibility push(default)
#include <libhpm.h>
#pragma GCC visibility pop

#include <linux/limits.h>

#include "adapters/older/sections.h"

#define CALLER REGION_CALLER(NULL, 0)

int hpm_error_count;

void hpmInit(int task, const char *program)
{
    sections_init(task, C_TEXT(program), CALLER);
}

void hpm_init(int task)
{
    sections_init(task, C_TEXT("main"), CALLER);
}

void hpmTerminate(int task)
{
    sections_terminate(task, CALLER);
}

void hpm_terminate(int task) __attribute__((alias("hpmTerminate")));

void hpm_start_at(int id, int parent, const char *label, const char *file, int line)
{
    sections_start(id, parent, C_TEXT(label), REGION_CALLER(file, line));
}

void hpm_stop_at(int id, const char *file, int line)
{
    sections_stop(id, REGION_CALLER(file, line));
}

// Every value that the caller has room for is written, so that none is left to chance.
static void read_into(int room, double *seconds, long long *values,
                      const struct region_place *place)
{
    size_t count = room > 0 && values ? (size_t)room : 0;
    if (seconds)
        *seconds = 0;
    for (size_t i = sections_read(count, seconds, values, place); i < count; i++)
        values[i] = REGIONS_NO_COUNT;
}

void hpmGetTimeAndCounters(int count, double *seconds, long long *values)
{
    read_into(count, seconds, values, CALLER);
}

void hpmGetCounters(long long *values)
{
    sections_read(SECTIONS_MOST_VALUES, NULL, values, CALLER);
}

FORTRAN_ENTRY(f_hpminit, const int *task, const char *program, size_t length)
{
    sections_init(*task, FORTRAN_TEXT(program, length), CALLER);
}

FORTRAN_ENTRY(f_hpmterminate, const int *task)
{
    sections_terminate(*task, CALLER);
}

FORTRAN_ENTRY(f_hpmstart, const int *id, const char *label, size_t length)
{
    sections_start(*id, HPM_AUTO_PARENT, FORTRAN_TEXT(label, length), CALLER);
}

FORTRAN_ENTRY(f_hpmtstart, const int *id, const char *label, size_t length)
{
    sections_start(*id, HPM_AUTO_PARENT, FORTRAN_TEXT(label, length), CALLER);
}

FORTRAN_ENTRY(f_hpmstartx, const int *id, const int *parent, const char *label, size_t length)
{
    sections_start(*id, *parent, FORTRAN_TEXT(label, length), CALLER);
}

FORTRAN_ENTRY(f_hpmtstartx, const int *id, const int *parent, const char *label, size_t length)
{
    sections_start(*id, *parent, FORTRAN_TEXT(label, length), CALLER);
}

FORTRAN_ENTRY(f_hpmstop, const int *id)
{
    sections_stop(*id, CALLER);
}

FORTRAN_ENTRY(f_hpmtstop, const int *id)
{
    sections_stop(*id, CALLER);
}

static const char *terminated(char name[static PATH_MAX], struct given_text file)
{
    size_t length = file.room < PATH_MAX ? file.room : PATH_MAX - 1;
    for (size_t i = 0; i < length; i++)
        name[i] = file.bytes[i];
    name[length] = '\0';
    return name;
}

FORTRAN_ENTRY(f_hpmstart_at, const int *id, const int *line, const char *file, const char *label,
              size_t file_length, size_t length)
{
    char name[PATH_MAX];
    sections_start(*id, HPM_AUTO_PARENT, FORTRAN_TEXT(label, length),
                   REGION_CALLER(terminated(name, FORTRAN_TEXT(file, file_length)), *line));
}

FORTRAN_ENTRY(f_hpmstop_at, const int *id, const int *line, const char *file, size_t file_length)
{
    char name[PATH_MAX];
    sections_stop(*id, REGION_CALLER(terminated(name, FORTRAN_TEXT(file, file_length)), *line));
}

FORTRAN_ENTRY(f_hpmgettimeandcounters, const int *count, double *seconds, long long *values)
{
    read_into(*count, seconds, values, CALLER);
}

FORTRAN_ENTRY(f_hpmgetcounters, long long *values)
{
    sections_read(SECTIONS_MOST_VALUES, NULL, values, CALLER);
}

// For callers that declare it themselves; a long is false as a logical of any kind.
ENTRY long f_hpm_error_(void);
ENTRY long f_hpm_error__(void) __attribute__((alias("f_hpm_error_")));

long f_hpm_error_(void)
{
    return 0;
}
