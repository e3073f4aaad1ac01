// With TRACKED defined, asks the translator to track counters, as libfathom does for regions. See
// loader/host_call.h.
#define HOST_CALL_KEY 0x74736f686d687466
#define HOST_REQUEST_COUNTS 2

.macro start_tracking place
#ifdef TRACKED
        movabs rdi, HOST_CALL_KEY
        mov esi, HOST_REQUEST_COUNTS
        lea rdx, \place
        mov eax, __NR_getpid
        syscall
#endif
.endm
