// With TRACKED defined, asks the translator to track counters, as libfathom does for regions. See
// loader/monitor_call.h.
#define MONITOR_CALL_KEY 0x74736f686d687466
#define MONITOR_REQUEST_COUNTS 2

.macro start_tracking place
#ifdef TRACKED
        movabs rdi, MONITOR_CALL_KEY
        mov esi, MONITOR_REQUEST_COUNTS
        lea rdx, \place
        mov eax, __NR_getpid
        syscall
#endif
.endm
