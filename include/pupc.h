/* A UPC or C program's own events, which fathom reports as regions. Link with -lfathom-gasp. */
#ifndef FATHOM_PUPC_H
#define FATHOM_PUPC_H

#ifndef __UPC_PUPC__
#define __UPC_PUPC__ 1
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Turns the calling thread's events and UPC operations on or off. Returns the previous setting,
 * which is nonzero at first. */
int pupc_control(int on);

/* The tag of the event with this name, which is copied. The description may be NULL. */
unsigned pupc_create_event(const char *name, const char *description);

/* Arguments after the tag are ignored. An atomic event is a call that takes no time. */
void pupc_event_start(unsigned tag, ...);
void pupc_event_end(unsigned tag, ...);
void pupc_event_atomic(unsigned tag, ...);

#ifdef __cplusplus
}
#endif

#endif
