// The file is opened and checked first. If it can be translated, the kernel is told to run the
// translator in its place, with the program's arguments, and one more entry in the environment that
// names the open file. Otherwise the ledger gets a note of the reason, and the program's own call
// is made. An exec that works does not return, so the ledger is ended before the call, and all of
// that is undone if it fails.
#include "exact/kernel/exec.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/raw_syscall.h"
#include "exact/kernel/clone.h"
#include "exact/kernel/proc_files.h"
#include "exact/kernel/signal_actions.h"
#include "exact/kernel/signal_delivery.h"
#include "exact/program_memory.h"
#include "exact/sampler.h"
#include "ledger/channel.h"
#include "loader/program_file.h"

struct exec_request {
    int folder;
    int flags;
    uint64_t arguments;
    uint64_t environment;
    char path[PATH_MAX];
    char name[PATH_MAX + 32]; // as the new program is told it
};

static bool read_request(const struct syscall *call, struct exec_request *request)
{
    bool at = call->number == SYS_execveat;
    const uint64_t *rest = &call->arguments[at];
    request->folder = at ? (int)call->arguments[0] : AT_FDCWD;
    request->flags = at ? (int)call->arguments[4] : 0;
    request->arguments = rest[1];
    request->environment = rest[2];
    if (!program_read_text(request->path, rest[0], sizeof request->path))
        return false;
    struct raw_text name = RAW_TEXT(request->name);
    if (request->folder != AT_FDCWD && request->path[0] != '/') {
        raw_text_add(&name, "/dev/fd/");
        raw_text_add_number(&name, (uint64_t)request->folder);
        raw_text_add(&name, request->path[0] ? "/" : "");
    }
    raw_text_add(&name, request->path);
    const char *entry = proc_own_entry(request->path);
    if (entry && strcmp(entry, "exe") == 0 && !process.kernel_has_program && proc_is_mounted())
        raw_text_add(&RAW_TEXT(request->path), process.program_path);
    return true;
}

// -1 if the list is unreadable.
static long count_pointers(uint64_t list)
{
    uint64_t pointer = list;
    long count = 0;
    for (; pointer; count += pointer != 0) {
        if (!program_read(&pointer, list + (uint64_t)count * sizeof pointer, sizeof pointer))
            return -1;
    }
    return count;
}

// The new image inherits the mask and the ignored signals from the kernel.
static long try_exec(struct thread *thread, const struct syscall *call)
{
    bool ends_ledger = thread->group == &main_group;
    sampler_stop(thread);
    sampler_finish_all(thread);
    if (ends_ledger)
        ledger_end(&process.ledger, LEDGER_END_EXEC, 0);
    signal_actions_expose_ignored(thread->group->actions, true);
    long result = SYSCALL_POSTPONED;
    if (signal_try_kernel_mask(thread->signals.blocked)) {
        signal_return_pending_to_kernel(thread, thread->signals.blocked);
        result = context_syscall(call->number, call->arguments);
    }
    signal_actions_expose_ignored(thread->group->actions, false);
    if (ends_ledger)
        __atomic_store_n(&process.ledger.header->end, LEDGER_END_UNKNOWN, __ATOMIC_RELEASE);
    signal_restore_kernel_mask(thread);
    sampler_start(thread);
    return result;
}

// Without the channel, the translator must be where it was, and the job's folder too.
static long exec_translator(struct thread *thread, uint64_t arguments, uint64_t environment)
{
    long copy = channel_number ? channel_open_file(CHANNEL_TRANSLATOR, O_RDONLY) : -1;
    if (copy >= 0) {
        long result = try_exec(thread, &(struct syscall){SYS_execveat,
                                                         {(uint64_t)copy, (uint64_t) "", arguments,
                                                          environment, AT_EMPTY_PATH}});
        raw_syscall(SYS_close, copy);
        return result;
    }
    if (raw_syscall(SYS_faccessat, AT_FDCWD, process.handoff.folder, W_OK | X_OK) != 0)
        return -EACCES;
    return try_exec(
        thread,
        &(struct syscall){SYS_execve, {(uint64_t)process.translator_path, arguments, environment}});
}

static long exec_translated(struct thread *thread, const struct exec_request *request,
                            const struct program_file *file)
{
    long argument_count = count_pointers(request->arguments);
    long variable_count = count_pointers(request->environment);
    if (argument_count < 0 || variable_count < 0)
        return -EFAULT;
    size_t words = (size_t)(argument_count + variable_count) + PROGRAM_MOST_ADDED_WORDS + 4;
    const char **environment = thread_scratch(thread, words * sizeof(char *) + HANDOFF_CAPACITY);
    if (!environment)
        return -ENOMEM;
    const char **arguments = environment + variable_count + 2 + PROGRAM_MOST_ADDED_WORDS;
    program_read(environment, request->environment, (size_t)variable_count * sizeof(char *));
    program_read(arguments, request->arguments, (size_t)argument_count * sizeof(char *));
    arguments[argument_count] = arguments[argument_count + 1] = NULL;

    bool same_process = thread->group == &main_group;
    struct handoff handoff = process.handoff;
    handoff.program = request->name;
    handoff.start_ns = same_process ? process.identity.start_ns : thread->record->start_ns;
    handoff.generation = same_process ? process.identity.generation + 1 : 1;
    handoff.checked_fd_plus_1 = (uint64_t)file->fd + 1;
    handoff.channel = (uint64_t)channel_set_inherited(true);
    struct raw_text entry = {(char *)(environment + words), HANDOFF_CAPACITY, 0, false};
    handoff_write(&handoff, &entry);
    environment[variable_count] = entry.bytes;
    environment[variable_count + 1] = NULL;
    arguments = program_file_arguments(file, request->name, arguments);
    raw_syscall(SYS_fcntl, file->fd, F_SETFD, 0);
    long result = exec_translator(thread, (uint64_t)arguments, (uint64_t)environment);
    channel_set_inherited(false);
    return result;
}

// The note is written first, since a successful exec does not return.
static long exec_natively(struct thread *thread, const struct exec_request *request,
                          enum ledger_note_kind reason)
{
    process_lock();
    struct ledger_note *note = ledger_add_note(&process.ledger, reason, 0, request->name);
    process_unlock();
    struct syscall call = {SYS_execveat,
                           {(uint64_t)request->folder, (uint64_t)request->path, request->arguments,
                            request->environment, (uint64_t)request->flags}};
    if (request->folder == AT_FDCWD && !request->flags)
        call = (struct syscall){SYS_execve,
                                {call.arguments[1], request->arguments, request->environment}};
    long result = try_exec(thread, &call);
    if (note)
        note->record.type = LEDGER_RECORD_VOID;
    return result;
}

long exec_call(struct thread *thread, const struct syscall *call)
{
    struct exec_request request;
    struct program_file file;
    if (!read_request(call, &request))
        return syscall_pass(thread, call);
    program_file_open(&file, MONITOR_TRANSLATOR, request.folder, request.path, request.flags,
                      false);
    if (file.error == ENOENT || file.error == ENOTDIR || file.error == ETXTBSY)
        return -file.error;
    if (file.fd < 0)
        return exec_natively(thread, &request, file.obstacle);
    long result = exec_translated(thread, &request, &file);
    raw_syscall(SYS_close, file.fd);
    return result == SYSCALL_POSTPONED ? result
                                       : exec_natively(thread, &request, LEDGER_NOTE_OUT_OF_REACH);
}
