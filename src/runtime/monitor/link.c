#include "runtime/monitor/link.h"

#include "base/raw_syscall.h"

extern monitor_call ask_agent __asm__(MONITOR_CALL_FUNCTION)
    __attribute__((weak, visibility("default")));

void link_ask(enum monitor_request request, void *answer)
{
    if (ask_agent)
        ask_agent(request, answer);
    else
        raw_syscall(SYS_getpid, MONITOR_CALL_KEY, request, answer);
}
