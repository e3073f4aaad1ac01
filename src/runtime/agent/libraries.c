#include "runtime/agent/libraries.h"

#include "loader/loaded_modules.h"
#include "runtime/agent/agent.h"

static bool loader_unsafe;

__attribute__((destructor)) void libraries_record(void)
{
    static struct module_keeper keeper = {&agent.ledger, NULL, agent_lock, agent_unlock};
    keeper.program = agent.handoff.program;
    if (!loader_unsafe && agent_is_recording())
        loaded_modules_record(&keeper);
}

void libraries_after_fork(bool had_other_threads)
{
    loader_unsafe |= had_other_threads;
}

INTERPOSED int dlclose(void *handle)
{
    libraries_record();
    int result = NEXT_DEFINITION(dlclose)(handle);
    libraries_record();
    return result;
}
