/* PerfSuite's core library, on fathom. Link with -lperfsuite. */
#ifndef FATHOM_PERFSUITE_H
#define FATHOM_PERFSUITE_H

#ifdef __cplusplus
extern "C" {
#endif

/* What all calls return. */
#define PS_SUCCESS 0
#define PS_ERROR_ARGUMENT 1
#define PS_ERROR_STATE 2
#define PS_ERROR_CONFIG 3
#define PS_ERROR_OUTPUT 4

/* The text is not the caller's to free or change. */
char *ps_strerror(int code);

/* The processor's tick counter, which runs at a constant rate. */
int ps_rtc(unsigned long long *ticks);

#ifdef __cplusplus
}
#endif

#endif
