#include "loader/native_exec.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "base/text.h"
#include "ledger/channel.h"
#include "ledger/writer.h"
#include "loader/diversion.h"
#include "loader/program_file.h"
#include "loader/sanitizers.h"
#include "loader/starters.h"

enum {
    // posix_spawn's child has a stack of 32 KB. More than this is mapped, and after a vfork stays
    // mapped in the parent.
    STACK_ROOM = 8 << 10,
    HANDOFF_NUMBERS_SIZE = 256,
    CHANNEL_PATH_SIZE = 64,
};

#define AGENT_LINK_NAME "/agent.so"

int exec_call_make(const struct exec_call *call)
{
    if (call->folder_fd == AT_FDCWD && !call->flags)
        return (int)raw_syscall(SYS_execve, call->path, call->argv, call->envp);
    return (int)raw_syscall(SYS_execveat, call->folder_fd, call->path, call->argv, call->envp,
                            call->flags);
}

void native_admit_collector(const struct handoff *handoff)
{
    if (handoff->sample_period_ns)
        raw_syscall(SYS_prctl, PR_SET_PTRACER, handoff->collector_pid);
}

struct ledger_identity native_identity(const struct handoff *handoff)
{
    return (struct ledger_identity){
        .pid = (int32_t)raw_syscall(SYS_getpid),
        .parent_pid = (int32_t)raw_syscall(SYS_getppid),
        .start_ns = handoff->start_ns ? handoff->start_ns : raw_clock_ns(CLOCK_MONOTONIC),
        .generation = (uint32_t)handoff->generation,
    };
}

__attribute__((noinline)) void native_leave_note(const struct handoff *handoff,
                                                 enum ledger_note_kind cause)
{
    struct ledger ledger;
    struct ledger_identity identity = native_identity(handoff);
    if (channel_send_note(&identity, cause, handoff->program))
        return;
    uint64_t page_size = getauxval(AT_PAGESZ);
    if (ledger_create(&ledger, handoff->folder, &identity, LEDGER_MODE_NATIVE, page_size) != 0)
        return;
    ledger_add_program(&ledger, handoff->program);
    ledger_add_note(&ledger, cause, 0, handoff->program);
    ledger_end(&ledger, LEDGER_END_EXEC, 0);
    ledger_unmap(&ledger);
}

static const char *preloaded_in(char *const *envp)
{
    const char *preloaded = "";
    for (; envp && *envp; envp++) {
        if (starts_with(*envp, NATIVE_PRELOAD_PREFIX))
            preloaded = *envp + strlen(NATIVE_PRELOAD_PREFIX);
    }
    return preloaded;
}

// LD_PRELOAD cannot hold a space or a colon, so such a path is reached through a link.
static void add_agent_path(struct raw_text *text, const struct handoff *handoff)
{
    const char *path = text->bytes + text->length;
    if (handoff->checked_fd_plus_1) {
        channel_library_path(text, (long)handoff->checked_fd_plus_1 - 1, NATIVE_AGENT_PATH);
        return;
    }
    if (!strpbrk(handoff->library, " :$")) {
        raw_text_add(text, handoff->library);
        return;
    }
    raw_text_add(text, handoff->folder);
    raw_text_add(text, AGENT_LINK_NAME);
    raw_syscall(SYS_symlinkat, handoff->library, AT_FDCWD, path);
}

// The loader heeds the last LD_PRELOAD. The user's libraries stay first, as some insist on.
static int exec_in_room(const struct handoff *handoff, struct exec_call call, size_t count,
                        const char *preloaded, char **room, size_t size)
{
    for (size_t i = 0; i < count; i++)
        room[i] = call.envp[i];
    char *preload = room[count] = (char *)&room[count + 3];
    char *end = (char *)room + size;
    struct raw_text text = {.bytes = preload, .capacity = (size_t)(end - preload)};
    raw_text_add(&text, NATIVE_PRELOAD_PREFIX);
    raw_text_add(&text, preloaded);
    raw_text_add(&text, ":");
    add_agent_path(&text, handoff);
    char *entry = room[count + 1] = preload + text.length + 1;
    handoff_write(handoff, &(struct raw_text){.bytes = entry, .capacity = (size_t)(end - entry)});
    room[count + 2] = NULL;
    call.envp = room;
    return exec_call_make(&call);
}

__attribute__((noinline)) static int exec_with_agent(const struct handoff *handoff,
                                                     const struct exec_call *call, size_t count)
{
    const char *preloaded = preloaded_in(call->envp);
    size_t size = (count + 3) * sizeof(char *) + strlen(preloaded) + strlen(handoff->program) +
                  2 * (strlen(handoff->folder) + strlen(handoff->library)) + HANDOFF_NUMBERS_SIZE +
                  CHANNEL_PATH_SIZE;
    if (size <= STACK_ROOM)
        return exec_in_room(handoff, *call, count, preloaded, __builtin_alloca(size), size);
    long room =
        raw_syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    if (raw_failed(room))
        return -E2BIG;
    int result = exec_in_room(handoff, *call, count, preloaded, (char **)room, size);
    raw_syscall(SYS_munmap, room, size);
    return result;
}

static bool in_reach(const struct handoff *handoff)
{
    return raw_syscall(SYS_faccessat, AT_FDCWD, handoff->library, R_OK) == 0 &&
           raw_syscall(SYS_faccessat, AT_FDCWD, handoff->folder, W_OK | X_OK) == 0;
}

// This is never inlined, so that its variables have left the stack by the time of the exec.
__attribute__((noinline)) static bool takes_agent(const char *program, enum ledger_note_kind *cause)
{
    struct program_file file;
    program_file_open(&file, MONITOR_AGENT, AT_FDCWD, program, 0, false);
    *cause = file.obstacle;
    if (file.fd >= 0)
        raw_syscall(SYS_close, file.fd);
    // An exec that fails must leave no note.
    return file.fd >= 0 || file.error;
}

// An agent that was built before glibc 2.34 needs two libraries besides libc. A root folder that
// was put together by hand may lack them, and the loader would then refuse to start the program.
static bool has_libraries_for_agent(void)
{
    static const char folders[][32] = {"/lib64",
                                       "/usr/lib64",
                                       "/lib/x86_64-linux-gnu",
                                       "/usr/lib/x86_64-linux-gnu",
                                       "/lib/aarch64-linux-gnu",
                                       "/usr/lib/aarch64-linux-gnu",
                                       "/usr/lib"};
    bool has_both = __GLIBC_PREREQ(2, 34);
    for (size_t i = 0; !has_both && i < COUNT_OF(folders); i++) {
        long folder = raw_syscall(SYS_openat, AT_FDCWD, folders[i], O_PATH | O_CLOEXEC);
        has_both = folder >= 0 && raw_syscall(SYS_faccessat, folder, "libdl.so.2", R_OK) == 0 &&
                   raw_syscall(SYS_faccessat, folder, "libpthread.so.0", R_OK) == 0;
        raw_syscall(SYS_close, folder);
    }
    return has_both;
}

// Gives the agent's descriptor, or else -1 and the reason.
static long fetch_agent(enum ledger_note_kind *cause)
{
    if (raw_syscall(SYS_faccessat, AT_FDCWD, CHANNEL_LIBRARY_PREFIX, X_OK) != 0) {
        *cause = LEDGER_NOTE_NO_PROC;
        return -1;
    }
    long loader = raw_syscall(SYS_openat, AT_FDCWD, NATIVE_LOADER_PATH, O_RDONLY | O_CLOEXEC);
    long agent =
        has_libraries_for_agent() ? channel_ask(CHANNEL_OPEN_AGENT, (int)loader) : -ENOEXEC;
    raw_syscall(SYS_close, loader);
    *cause = agent == -ENOEXEC ? LEDGER_NOTE_OLD_LIBC : LEDGER_NOTE_OUT_OF_REACH;
    return agent;
}

static int exec_through_channel(struct handoff handoff, const struct exec_call *call, size_t count)
{
    enum ledger_note_kind cause = LEDGER_NOTE_SANITIZER;
    long agent = -1;
    if (channel_is_filtered()) {
        cause = LEDGER_NOTE_SECCOMP;
    } else {
        diversion_take(&handoff, (const char *const *)call->argv, call->envp);
        if (!sanitizer_is_listed(preloaded_in(call->envp)) && takes_agent(handoff.program, &cause))
            agent = fetch_agent(&cause);
    }
    if (agent < 0) {
        // An exec that fails must leave no note.
        if (raw_syscall(SYS_faccessat, AT_FDCWD, handoff.program, X_OK) == 0)
            native_leave_note(&handoff, cause);
        return exec_call_make(call);
    }
    raw_syscall(SYS_fcntl, agent, F_SETFD, 0);
    handoff.checked_fd_plus_1 = (uint64_t)agent + 1;
    handoff.channel = (uint64_t)channel_set_inherited(true);
    int result = exec_with_agent(&handoff, call, count);
    channel_set_inherited(false);
    raw_syscall(SYS_close, agent);
    return result == -E2BIG ? exec_call_make(call) : result;
}

int native_exec(const struct handoff *handoff, const struct exec_call *call, bool same_system)
{
    enum ledger_note_kind cause = LEDGER_NOTE_OUT_OF_REACH;
    size_t count = 0;
    while (call->envp && call->envp[count])
        count++;
    // Another fathom is starting a program of its own.
    if (count && starts_with(call->envp[count - 1], HANDOFF_PREFIX))
        return exec_call_make(call);
    if (raw_syscall(SYS_faccessat, AT_FDCWD, handoff->program, F_OK) == -ENOENT)
        return exec_call_make(call);
    bool uses_engine = starter_uses_engine(handoff->program, (const char *const *)call->argv);
    if (uses_engine || starter_exec_escorted(handoff, call)) {
        native_leave_note(handoff, uses_engine ? LEDGER_NOTE_ENGINE : LEDGER_NOTE_OUT_OF_REACH);
        return exec_call_make(call);
    }
    if (channel_find())
        return exec_through_channel(*handoff, call, count);
    bool reaches = same_system && in_reach(handoff);
    if (reaches)
        diversion_take(handoff, (const char *const *)call->argv, call->envp);
    if (reaches && !handoff->generation)
        native_admit_collector(handoff);
    if (reaches && sanitizer_is_listed(preloaded_in(call->envp))) {
        cause = LEDGER_NOTE_SANITIZER;
    } else if (reaches && takes_agent(handoff->program, &cause)) {
        int result = exec_with_agent(handoff, call, count);
        return result == -E2BIG ? exec_call_make(call) : result;
    }
    native_leave_note(handoff, cause);
    return exec_call_make(call);
}

int native_exec_first(const struct handoff *handoff, char *const argv[], char *const envp[])
{
    return native_exec(handoff, &(struct exec_call){AT_FDCWD, handoff->program, argv, envp, 0},
                       true);
}
