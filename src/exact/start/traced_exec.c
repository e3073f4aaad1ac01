// The translator copies itself to a memory file, forks a tracer and execs the program. The kernel
// stops the new image before its first instruction. There the tracer writes a few instructions
// that map the copy and jump to its entry, and then it detaches and exits. The copy's variables
// have the values that they had before the exec, which is how it knows where it came from.
#include "exact/start/traced_exec.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/kernel/signal_actions.h"
#include "exact/start/executable.h"

extern const char _end[] __attribute__((visibility("hidden")));

static struct {
    int32_t tracer; // 0 unless this image is the copy
    int copy;
    uint64_t signal_mask;
} before;

static uint64_t own_size(void)
{
    return ALIGN_UP((uint64_t)_end, PAGE) - process.translator.start;
}

static bool write_copy(void)
{
    const Elf64_Ehdr *header = executable_own_header();
    const Elf64_Phdr *segments = (const Elf64_Phdr *)((const char *)header + header->e_phoff);
    struct rlimit limit = {0};
    raw_syscall(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
    if (limit.rlim_cur < own_size() || raw_syscall(SYS_ftruncate, before.copy, own_size()) != 0)
        return false;
    for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
        if (segment->p_type == PT_LOAD &&
            raw_syscall(SYS_pwrite64, before.copy, process.translator.start + segment->p_vaddr,
                        segment->p_memsz, segment->p_vaddr) != (long)segment->p_memsz)
            return false;
    }
    return true;
}

// All signals are blocked, so the only other stops are those of job control.
static bool await_exec(long pid)
{
    for (int status = 0; raw_syscall(SYS_wait4, pid, &status, __WALL, NULL) == pid;) {
        int event = status >> 16;
        if (event == PTRACE_EVENT_EXEC)
            return true;
        raw_syscall(SYS_ptrace, PTRACE_CONT, pid, NULL, event ? 0 : WSTOPSIG(status));
    }
    return false;
}

// Each side says that it is ready with one byte, and that it has failed by closing its socket.
static _Noreturn void trace(long pid, int socket)
{
    char byte = 0;
    // A filter may kill it for its calls, which should not leave a core file.
    raw_syscall(SYS_prctl, PR_SET_DUMPABLE, 0);
    if (raw_syscall(SYS_read, socket, &byte, 1) == 1 &&
        raw_syscall(SYS_ptrace, PTRACE_SEIZE, pid, NULL, PTRACE_O_TRACEEXEC) == 0 &&
        raw_syscall(SYS_write, socket, &byte, 1) == 1 && await_exec(pid))
        arch_divert_tracee(pid, before.copy, own_size(), executable_own_header()->e_entry);
    // Exiting detaches it.
    for (;;)
        raw_syscall(SYS_exit_group, 0);
}

// The copy is mapped in the new image as it is here, and there a failure could not be undone.
static bool can_map_copy(void)
{
    long address = raw_syscall(SYS_mmap, NULL, own_size(), PROT_READ | PROT_WRITE | PROT_EXEC,
                               MAP_PRIVATE, before.copy, 0);
    return !raw_failed(address) && raw_syscall(SYS_munmap, address, own_size()) == 0;
}

static void exec_under_tracer(int fd, const char *const *arguments, const char *const *environment)
{
    int sockets[2] = {-1, -1};
    char byte = 0;
    if (raw_syscall(SYS_socketpair, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) != 0)
        return;
    long pid = raw_syscall(SYS_getpid);
    long tracer = raw_syscall(SYS_clone, 0);
    raw_syscall(SYS_close, sockets[tracer != 0]);
    if (tracer == 0)
        trace(pid, sockets[1]);
    if (tracer > 0) {
        before.tracer = (int32_t)tracer;
        raw_syscall(SYS_prctl, PR_SET_PTRACER, tracer);
        if (raw_syscall(SYS_sendto, sockets[0], &byte, 1, MSG_NOSIGNAL) == 1 && write_copy() &&
            can_map_copy() && raw_syscall(SYS_read, sockets[0], &byte, 1) == 1)
            raw_syscall(SYS_execveat, fd, "", arguments, environment, AT_EMPTY_PATH);
        before.tracer = 0;
        raw_syscall(SYS_kill, tracer, SIGKILL);
        raw_syscall(SYS_wait4, tracer, NULL, __WALL, NULL);
    }
    raw_syscall(SYS_close, sockets[0]);
}

void traced_exec(int fd, const char *const *arguments, const char *const *environment)
{
    const uint64_t all = ALL_SIGNALS;
    if (!executable_may_start_helper())
        return;
    before.copy = (int)raw_syscall(SYS_memfd_create, "fathom-exact", 0);
    if (before.copy < 0)
        return;
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before.signal_mask, sizeof all);
    exec_under_tracer(fd, arguments, environment);
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before.signal_mask, NULL, sizeof all);
    raw_syscall(SYS_close, before.copy);
}

// After an exec, a child's end always sends SIGCHLD. That of another child may have merged with it.
static void reap_tracer(void)
{
    const uint64_t child_signal = SIGNAL_BIT(SIGCHLD);
    siginfo_t info = {0};
    raw_syscall(SYS_wait4, before.tracer, NULL, __WALL, NULL);
    if (raw_syscall(SYS_rt_sigtimedwait, &child_signal, &info, &(struct timespec){0},
                    sizeof child_signal) != SIGCHLD)
        return;
    if (info.si_pid == before.tracer) {
        info.si_pid = 0;
        raw_syscall(SYS_waitid, P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT, NULL);
        if (!info.si_pid)
            return;
    }
    raw_syscall(SYS_rt_sigqueueinfo, raw_syscall(SYS_getpid), SIGCHLD, &info);
}

static void unmap(const struct elf_file *file, uint64_t bias)
{
    for (unsigned i = 0; i < file->header.e_phnum; i++) {
        const Elf64_Phdr *segment = &file->segments[i];
        uint64_t start = ALIGN_DOWN(bias + segment->p_vaddr, PAGE);
        if (segment->p_type == PT_LOAD)
            raw_syscall(SYS_munmap, start, bias + segment->p_vaddr + segment->p_memsz - start);
    }
}

// They are loaded again in the usual way, with room for the code cache beside them.
static void unmap_program_and_loader(const struct initial_stack *stack, int fd)
{
    struct elf_file file;
    if (elf_file_init(&file, fd))
        unmap(&file, initial_stack_value(stack, AT_ENTRY) - file.header.e_entry);
    const char *loader = (const char *)initial_stack_value(stack, AT_BASE);
    if (!loader)
        return;
    memcpy(&file.header, loader, sizeof file.header);
    file.header.e_phnum = (uint16_t)MIN_OF(file.header.e_phnum, COUNT_OF(file.segments));
    memcpy(file.segments, loader + file.header.e_phoff, file.header.e_phnum * sizeof(Elf64_Phdr));
    unmap(&file, (uint64_t)loader);
}

bool traced_exec_finish(const struct initial_stack *stack, int fd)
{
    if (!before.tracer)
        return false;
    raw_syscall(SYS_close, before.copy);
    unmap_program_and_loader(stack, fd);
    reap_tracer();
    raw_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before.signal_mask, NULL,
                sizeof before.signal_mask);
    return true;
}
