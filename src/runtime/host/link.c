#include "runtime/host/link.h"

#include "base/raw_syscall.h"

extern host_call preloaded_agent __asm__(HOST_CALL_FUNCTION)
    __attribute__((weak, visibility("default")));

static host_call *agent = preloaded_agent;

void link_ask(enum host_request request, void *answer)
{
    if (agent)
        agent(request, answer);
    else
        raw_syscall(SYS_getpid, HOST_CALL_KEY, request, answer);
}

void link_use_agent(host_call *call)
{
    agent = call;
}
