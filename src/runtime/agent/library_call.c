// Answers libfathom's questions; see loader/monitor_call.h.
#include "ledger/channel.h"
#include "loader/monitor_call.h"
#include "loader/own_memory.h"
#include "runtime/agent/agent.h"
#include "runtime/agent/libraries.h"
#include "runtime/agent/threads.h"

INTERPOSED monitor_call answer_library __asm__(MONITOR_CALL_FUNCTION);

void answer_library(enum monitor_request request, void *answer)
{
    if (!agent.pid)
        return;
    if (request == MONITOR_REQUEST_PROCESS) {
        struct monitor_process *process = answer;
        process->identity = agent.ledger.header->identity;
        process->collector_pid = (int32_t)agent.handoff.collector_pid;
        raw_text_add(&RAW_TEXT(process->folder), agent.handoff.folder);
    } else if (request == MONITOR_REQUEST_MODULES) {
        libraries_record();
    } else if (request == MONITOR_REQUEST_CHANNEL) {
        *(int *)answer = channel_number;
    } else if (request == MONITOR_REQUEST_MEMORY) {
        own_memory_include(answer);
    } else if (request == MONITOR_REQUEST_THREAD) {
        *(uint32_t *)answer = threads_own_number();
    }
}
