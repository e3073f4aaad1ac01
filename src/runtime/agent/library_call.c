// Answers libfathom's questions; see loader/host_call.h.
#include "loader/host_call.h"
#include "runtime/agent/agent.h"
#include "runtime/agent/libraries.h"
#include "runtime/agent/threads.h"

INTERPOSED host_call answer_library __asm__(HOST_CALL_FUNCTION);

void answer_library(enum host_request request, void *answer)
{
    if (!agent.pid)
        return;
    if (request == HOST_REQUEST_PROCESS) {
        struct host_process *process = answer;
        process->identity = agent.ledger.header->identity;
        process->collector_pid = (int32_t)agent.handoff.collector_pid;
        raw_text_add(&RAW_TEXT(process->folder), agent.handoff.folder);
    } else if (request == HOST_REQUEST_MODULES) {
        libraries_record();
    } else if (request == HOST_REQUEST_THREAD) {
        *(uint32_t *)answer = threads_own_number();
    }
}
