#include "exact/kernel/memory_calls.h"

#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/adapters.h"
#include "exact/code/arena.h"
#include "exact/code/mappings.h"
#include "exact/code/write_watch.h"
#include "exact/kernel/limit_calls.h"
#include "exact/kernel/proc_files.h"
#include "exact/native.h"
#include "ledger/generated_code.h"
#include "loader/sanitizers.h"

enum {
    ACCESS = PROT_READ | PROT_WRITE | PROT_EXEC
};

static bool watching_writes;

static struct range pages(uint64_t start, uint64_t size)
{
    return (struct range){start, start + ALIGN_UP(size, PAGE)};
}

static struct range shared_segment_at(uint64_t address)
{
    struct proc_mapping mapping;
    bool found = proc_find_mapping(address, &mapping) && mapping.protection;
    return found ? mapping.range : (struct range){0};
}

// The addresses whose present contents the call may change or remove.
static struct range affected_range(const struct syscall *call)
{
    const uint64_t *arguments = call->arguments;
    switch (call->number) {
    case SYS_mmap:
        return arguments[3] & (MAP_FIXED | MAP_FIXED_NOREPLACE) ? pages(arguments[0], arguments[1])
                                                                : (struct range){0};
    case SYS_madvise:
        return arguments[2] == MADV_DONTNEED || arguments[2] == MADV_FREE
                   ? pages(arguments[0], arguments[1])
                   : (struct range){0};
    case SYS_shmat:
        return arguments[2] & SHM_REMAP ? shared_segment_at(arguments[1]) : (struct range){0};
    case SYS_brk:
        return (struct range){0};
    case SYS_shmdt:
        return shared_segment_at(arguments[0]);
    default:
        return pages(arguments[0], arguments[1]);
    }
}

static void add_mapping(const struct syscall *call, uint64_t address)
{
    const uint64_t *arguments = call->arguments;
    int fd = arguments[3] & MAP_ANONYMOUS ? -1 : (int)arguments[4];
    char path[PATH_MAX];
    bool named = fd >= 0 && proc_path_of_descriptor(fd, path);
    if (named && sanitizer_is_library(path))
        native_give_up(LEDGER_NOTE_SANITIZER);
    if (named)
        adapters_note_mapping(address, fd, arguments[5], path);
    mappings_add(pages(address, arguments[1]), (int)arguments[2] & ACCESS,
                 arguments[3] & MAP_SHARED, fd, fd >= 0 ? arguments[5] : 0,
                 named ? path : GENERATED_PATH);
}

static bool protects(const struct syscall *call)
{
    return call->number == SYS_mprotect || call->number == SYS_pkey_mprotect;
}

// Forgetting a mapping is always safe: it is looked up again if code runs there.
static void follow(const struct syscall *call, struct range range, long result)
{
    if (protects(call) && result == 0)
        mappings_protect(range, (int)call->arguments[2] & ACCESS);
    else if (call->number == SYS_madvise)
        mappings_overwrite(range);
    else
        mappings_remove(range);
    if (raw_failed(result))
        return;
    if (call->number == SYS_mremap)
        mappings_remove(pages((uint64_t)result, call->arguments[2]));
    if (call->number == SYS_mmap && (call->arguments[2] & PROT_EXEC))
        add_mapping(call, (uint64_t)result);
}

static long pass(struct thread *thread, const struct syscall *call)
{
    long result = syscall_pass(thread, call);
    limit_check_result(call, result);
    return result;
}

long memory_call(struct thread *thread, const struct syscall *call)
{
    struct range range = affected_range(call);
    bool adds_code = call->number == SYS_mmap && (call->arguments[2] & PROT_EXEC);
    bool moves_onto = call->number == SYS_mremap && (call->arguments[3] & MREMAP_FIXED);
    if (range.start >= range.end && !adds_code && !moves_onto)
        return pass(thread, call);
    if (arena_overlapping(range) ||
        (moves_onto && arena_overlapping(pages(call->arguments[4], call->arguments[2]))))
        native_give_up(LEDGER_NOTE_ADDRESS_CONFLICT);
    process_lock();
    if (!adds_code && !moves_onto && !protects(call) && !mappings_overlap(range)) {
        process_unlock();
        return pass(thread, call);
    }
    write_watch_release(range);
    if (moves_onto)
        write_watch_release(pages(call->arguments[4], call->arguments[2]));
    // The lock is kept, so that no thread translates what is there until we know of the change.
    long result = context_syscall(call->number, call->arguments);
    limit_check_result(call, result);
    syscall_complete(thread, result);
    if (result != SYSCALL_POSTPONED)
        follow(call, range, result);
    process_unlock();
    return result;
}

void memory_watch_writes(void)
{
    watching_writes = true;
}

static bool is_own_memory(int fd)
{
    char path[PATH_MAX];
    const char *entry = proc_path_of_descriptor(fd, path) ? proc_own_entry(path) : NULL;
    return entry && strcmp(entry, "mem") == 0;
}

long memory_write_call(struct thread *thread, const struct syscall *call)
{
    long written = syscall_pass(thread, call);
    int fd = (int)call->arguments[0];
    if (!watching_writes || written <= 0 || !is_own_memory(fd))
        return written;
    syscall_complete(thread, written);
    uint64_t start = call->arguments[3];
    if (call->number == SYS_write || call->number == SYS_writev || (int64_t)start == -1)
        start = (uint64_t)(raw_syscall(SYS_lseek, fd, 0, SEEK_CUR) - written);
    process_lock();
    mappings_overwrite((struct range){start, start + (uint64_t)written});
    process_unlock();
    return written;
}
