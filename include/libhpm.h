/* The calls of IBM's libhpm, versions 2 and 3, on fathom. Link with -lhpm or -lhpm_r.
 * Labels are copied. No call fails: misuse is named in the report. */
#ifndef FATHOM_LIBHPM_H
#define FATHOM_LIBHPM_H

#ifdef __cplusplus
extern "C" {
#endif

#define HPM_NO_PARENT (-1)
#define HPM_AUTO_PARENT (-2)
#define HPM_ONLY_EXCLUSIVE (-3)

/* Always 0: callers stop when it is not, and fathom never stops a program. */
extern int hpm_error_count;

void hpmInit(int task, const char *program);
void hpm_init(int task);
/* They return when the reports are complete. */
void hpmTerminate(int task);
void hpm_terminate(int task);

/* The calling thread's totals since hpmInit, in the order of the report; -1 for an event that is
 * not counted. hpmGetCounters writes one value for each event, and eight at most. */
void hpmGetTimeAndCounters(int count, double *seconds, long long *values);
void hpmGetCounters(long long *values);

/* For the macros below. */
void hpm_start_at(int id, int parent, const char *label, const char *file, int line);
void hpm_stop_at(int id, const char *file, int line);

#define hpmStartx(id, parent, label) hpm_start_at(id, parent, label, __FILE__, __LINE__)
#define hpmStart(id, label) hpmStartx(id, HPM_AUTO_PARENT, label)
#define hpmStop(id) hpm_stop_at(id, __FILE__, __LINE__)
#define hpm_startx(id, parent) hpmStartx(id, parent, "")
#define hpm_start(id) hpmStart(id, "")
#define hpm_stop(id) hpmStop(id)

/* Every section is measured by thread, so these are the same. */
#define hpmTstartx(id, parent, label) hpmStartx(id, parent, label)
#define hpmTstart(id, label) hpmStart(id, label)
#define hpmTstop(id) hpmStop(id)
#define hpm_tstartx(id, parent) hpm_startx(id, parent)
#define hpm_tstart(id) hpm_start(id)
#define hpm_tstop(id) hpm_stop(id)

#ifdef __cplusplus
}
#endif

#endif
