#include "runtime/agent/agent.h"

#include <pthread.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/raw_lock.h"
#include "ledger/channel.h"
#include "loader/loaded_modules.h"
#include "loader/native_exec.h"
#include "loader/own_memory.h"
#include "runtime/agent/adapters.h"
#include "runtime/agent/containers.h"
#include "runtime/agent/environment.h"
#include "runtime/agent/exec.h"
#include "runtime/agent/libraries.h"
#include "runtime/agent/memory_calls.h"
#include "runtime/agent/patch.h"
#include "runtime/agent/safe_reads.h"
#include "runtime/agent/signals.h"
#include "runtime/agent/threads.h"

struct agent agent;

static struct raw_lock lock;

bool agent_is_recording(void)
{
    return agent.pid && !agent.sandboxed && agent.pid == raw_syscall(SYS_getpid);
}

void agent_lock(void)
{
    raw_lock_take(&lock);
}

bool agent_try_lock(void)
{
    return raw_lock_try(&lock);
}

void agent_unlock(void)
{
    raw_lock_release(&lock);
}

// Ours are the first fork handlers, so the lock is taken last before a fork and freed first.
static __thread __attribute__((tls_model("initial-exec"))) bool locked_for_fork;

static void before_fork(void)
{
    locked_for_fork = agent_is_recording();
    if (locked_for_fork)
        agent_lock();
}

static void after_fork_in_parent(void)
{
    if (locked_for_fork)
        agent_unlock();
}

static void after_fork_in_child(void)
{
    if (!locked_for_fork) {
        agent.pid = 0;
        return;
    }
    struct ledger_identity identity = native_identity(&(struct handoff){0});
    identity.parent_pid = agent.pid;
    identity.forked = true;
    libraries_after_fork(threads_count() > 1);
    threads_forget_all();
    safe_reads_after_fork();
    bool moved = ledger_fork(&agent.ledger, agent.handoff.folder, &identity) == 0;
    agent.pid = moved ? identity.pid : 0;
    if (moved) {
        native_admit_collector(&agent.handoff);
        loaded_modules_after_fork();
        threads_resume_after_fork();
    }
    agent_unlock();
}

// The handler that runs in the parent cannot tell whether the fork has worked.
INTERPOSED pid_t fork(void)
{
    pid_t child = NEXT_DEFINITION(fork)();
    if (child > 0 && agent_is_recording())
        __atomic_add_fetch(&agent.ledger.header->children_started, 1, __ATOMIC_RELAXED);
    return child;
}

// exit, quick_exit and _Exit all end here.
static void exit_recorded(int status)
{
    if (agent_is_recording()) {
        agent_lock();
        threads_update_all();
        ledger_end(&agent.ledger, LEDGER_END_EXIT, status & 0xff);
        channel_ask(CHANNEL_EXIT, -1);
    } else if (agent.sandboxed && agent.pid) {
        agent.ledger.header->end_code = status & 0xff;
        agent.ledger.header->end = LEDGER_END_EXIT;
    }
    for (;;)
        raw_syscall(SYS_exit_group, status);
}

static void note(enum ledger_note_kind kind)
{
    agent_lock();
    ledger_add_note(&agent.ledger, kind, 0, "");
    agent_unlock();
}

// A filter may kill the process for a system call that only the agent makes.
INTERPOSED int prctl(int option, ...)
{
    unsigned long arguments[4];
    va_list list;
    va_start(list, option);
    for (int i = 0; i < 4; i++)
        arguments[i] = va_arg(list, unsigned long);
    va_end(list);
    if ((option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS) && agent_is_recording()) {
        note(LEDGER_NOTE_SECCOMP);
        containers_prepare_sandbox();
        agent_lock();
        threads_stop_all();
        agent.sandboxed = true;
        agent_unlock();
    }
    return NEXT_DEFINITION(prctl)(option, arguments[0], arguments[1], arguments[2], arguments[3]);
}

void agent_start(char **envp)
{
    static bool has_tried;
    if (has_tried || !envp)
        return;
    has_tried = true;
    if (!environment_take_handoff(envp, &agent.handoff))
        return;
    containers_adopt_channel();
    struct ledger_identity identity = native_identity(&agent.handoff);
    if (ledger_create(&agent.ledger, agent.handoff.folder, &identity, LEDGER_MODE_NATIVE,
                      getauxval(AT_PAGESZ)) != 0) {
        containers_finish_start();
        return;
    }
    agent.pid = identity.pid;
    ledger_add_program(&agent.ledger, agent.handoff.program);
    libraries_record();
    containers_finish_start();
    if (!exec_follow() || !patch_libc("_exit", (void (*)(void))exit_recorded))
        note(LEDGER_NOTE_HIDDEN_CODE);
    own_memory_adopt_self();
    memory_calls_follow();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    adapters_start();
    signals_claim();
    threads_start_main();
}

__attribute__((constructor)) static void start(int argc, char **argv, char **envp)
{
    (void)argc, (void)argv;
    agent_start(envp);
}
