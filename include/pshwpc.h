/* PerfSuite's counter library, on fathom. Link with -lpshwpc or -lpshwpc_r.
 * Each thread has its own counts. Calls return PS_SUCCESS or a code of perfsuite.h. */
#ifndef FATHOM_PSHWPC_H
#define FATHOM_PSHWPC_H

#include "perfsuite.h"

#ifdef __cplusplus
extern "C" {
#endif

/* After PS_ERROR_CONFIG, whose cause is on standard error, the default events are counted. */
int ps_hwpc_init(void);
int ps_hwpc_shutdown(void);

/* Starts counting, or resumes it. */
int ps_hwpc_start(void);
int ps_hwpc_suspend(void);
int ps_hwpc_reset(void);
/* One value for each event, as counted so far; -1 for an event that is not counted. */
int ps_hwpc_read(long long *values);

/* Both return when PREFIX.PID.xml is complete. After a stop, the next start begins at zero. */
int ps_hwpc_stop(const char *prefix);
int ps_hwpc_xml_write(const char *prefix);

int ps_hwpc_numevents(int *count);
/* The array and its names are the caller's, each to be given to free. */
int ps_hwpc_eventnames(char ***names);

/* Initializes and starts; the report is written when the program exits. */
int ps_hwpc_psrun(void);

#ifdef __cplusplus
}
#endif

#endif
