#include "runtime/host/link.h"

#include "base/raw_syscall.h"

extern host_call ask_agent __asm__(HOST_CALL_FUNCTION) __attribute__((weak, visibility("default")));

void link_ask(enum host_request request, void *answer)
{
    if (ask_agent)
        ask_agent(request, answer);
    else
        raw_syscall(SYS_getpid, HOST_CALL_KEY, request, answer);
}
