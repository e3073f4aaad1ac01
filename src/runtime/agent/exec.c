#include "runtime/agent/exec.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/old_systems.h"
#include "base/raw_syscall.h"
#include "loader/native_exec.h"
#include "runtime/agent/agent.h"
#include "runtime/agent/containers.h"
#include "runtime/agent/patch.h"
#include "runtime/agent/threads.h"

static struct stat loader_at_start;

static struct stat find_loader(void)
{
    struct stat status = {0};
    raw_syscall(SYS_newfstatat, AT_FDCWD, NATIVE_LOADER_PATH, &status, 0);
    return status;
}

static bool has_same_loader(void)
{
    struct stat now = find_loader();
    return now.st_dev == loader_at_start.st_dev && now.st_ino == loader_at_start.st_ino;
}

// The child of a vfork or posix_spawn has its parent's ledger mapped, and that of a raw fork has
// not.
static bool shares_ledger(void)
{
    uint64_t magic = 0;
    struct iovec to = {&magic, sizeof magic}, from = {agent.ledger.header, sizeof magic};
    if (agent.pid && !agent.sandboxed)
        raw_syscall(SYS_process_vm_readv, raw_syscall(SYS_gettid), &to, 1, &from, 1, 0);
    return magic == LEDGER_MAGIC;
}

// A sandbox that allows exec allows what a loader does, so the agent goes along there too.
static int follow(const struct exec_call *call, const char *program)
{
    if (!agent.handoff.folder || !program)
        return exec_call_make(call);
    struct handoff next = agent.handoff;
    struct ledger_header *header = agent.ledger.header;
    bool own = agent.pid == raw_syscall(SYS_getpid);
    next.program = program;
    next.start_ns = own ? header->identity.start_ns : 0;
    next.generation = own ? header->identity.generation + 1 : 0;
    if (own) {
        agent_lock();
        threads_update_all();
        ledger_end(&agent.ledger, LEDGER_END_EXEC, 0);
        agent_unlock();
    }
    bool is_new_child = !own && shares_ledger();
    if (is_new_child)
        __atomic_add_fetch(&header->children_started, 1, __ATOMIC_RELAXED);
    bool same_loader = has_same_loader();
    struct ledger_note *note = NULL;
    if ((own || is_new_child) && containers_is_cut_off(same_loader)) {
        agent_lock();
        note = ledger_add_note(&agent.ledger, LEDGER_NOTE_OUT_OF_REACH, 0, program);
        agent_unlock();
    }
    int result = native_exec(&next, call, same_loader);
    if (note)
        note->record.type = LEDGER_RECORD_VOID;
    if (is_new_child)
        __atomic_sub_fetch(&header->children_started, 1, __ATOMIC_RELAXED);
    if (own) {
        header->end = LEDGER_END_UNKNOWN;
        header->end_ns = 0;
    }
    return result;
}

static int fail(int negative_errno)
{
    errno = -negative_errno;
    return -1;
}

static int execve_followed(const char *path, char *const argv[], char *const envp[])
{
    return fail(follow(&(struct exec_call){AT_FDCWD, path, argv, envp, 0}, path));
}

INTERPOSED int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
    char buffer[PATH_MAX];
    struct raw_text program = RAW_TEXT(buffer);
    if (fd != AT_FDCWD && path[0] != '/') {
        raw_text_add(&program, "/proc/thread-self/fd/");
        raw_text_add_number(&program, (uint64_t)fd);
        raw_text_add(&program, path[0] ? "/" : "");
    }
    raw_text_add(&program, path);
    // The file's own name, if it has one, is what the profile should show.
    char name[PATH_MAX] = "";
    bool named = !path[0] &&
                 raw_syscall(SYS_readlinkat, AT_FDCWD, buffer, name, sizeof name - 1) > 0 &&
                 raw_syscall(SYS_faccessat, AT_FDCWD, name, F_OK) == 0;
    return fail(follow(&(struct exec_call){fd, path, argv, envp, flags}, named ? name : buffer));
}

INTERPOSED int fexecve(int fd, char *const argv[], char *const envp[])
{
    return fd < 0 ? fail(-EINVAL) : execveat(fd, "", argv, envp, AT_EMPTY_PATH);
}

bool exec_follow(void)
{
    loader_at_start = find_loader();
    return patch_libc("execve", (void (*)(void))execve_followed);
}
