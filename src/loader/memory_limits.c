#include "loader/memory_limits.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>

#include "base/macros.h"
#include "base/raw_lines.h"
#include "base/raw_text.h"
#include "loader/own_memory.h"

// A stretch of the address space that is all fathom's, or all the program's.
struct part {
    struct range range;
    bool is_ours;
    bool is_data; // it counts against RLIMIT_DATA
};

struct walk {
    const char *folder_name;
    void (*visit)(struct part part, void *state);
    void *state;
};

struct sizes {
    uint64_t all;
    uint64_t data;
};

struct usage {
    struct sizes program;
    struct sizes ours;
};

static uint64_t limit_of(int resource)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    raw_syscall(SYS_prlimit64, 0, resource, NULL, &limit);
    return limit.rlim_cur;
}

// Only its name is compared, since links and mounts give a folder several paths.
static bool is_in_folder(const char *path, const char *folder_name)
{
    size_t length = strlen(folder_name);
    const char *file = path + strlen(path);
    while (file > path && *file != '/')
        file--;
    return (size_t)(file - path) > length && memcmp(file - length, folder_name, length) == 0;
}

// The kernel joins neighbours that are alike, so one line may hold both kinds of memory.
static bool visit_mapping(const char *line, void *state)
{
    const struct walk *walk = state;
    struct range rest = {.start = raw_text_read_number(&line, 16)};
    if (*line++ != '-')
        return false;
    rest.end = raw_text_read_number(&line, 16);
    const char *access = raw_after_field(line);
    const char *path = raw_after_field(raw_after_field(raw_after_field(raw_after_field(access))));
    bool is_data = access[1] == 'w' && access[3] == 'p' && strcmp(path, "[stack]") != 0;
    bool is_ledger = is_in_folder(path, walk->folder_name);
    // The vsyscall page is shown, but belongs to the kernel.
    while ((int64_t)rest.start > 0 && rest.start < rest.end) {
        struct range ours = is_ledger ? rest : own_memory_first_in(rest);
        if (ours.start > rest.start)
            walk->visit((struct part){{rest.start, ours.start}, false, is_data}, walk->state);
        if (ours.end > ours.start)
            walk->visit((struct part){ours, true, is_data}, walk->state);
        rest.start = ours.end;
    }
    return false;
}

static bool each_part(const char *folder, void (*visit)(struct part part, void *state), void *state)
{
    struct walk walk = {folder + strlen(folder), visit, state};
    while (walk.folder_name > folder && *walk.folder_name != '/')
        walk.folder_name--;
    return raw_each_line("/proc/thread-self/maps", visit_mapping, &walk);
}

static void add_to_usage(struct part part, void *state)
{
    struct usage *usage = state;
    struct sizes *sizes = part.is_ours ? &usage->ours : &usage->program;
    sizes->all += part.range.end - part.range.start;
    sizes->data += part.is_data ? part.range.end - part.range.start : 0;
}

// Like mlockall, this ignores the pages that it cannot bring in.
static void lock_part(struct part part, void *flags)
{
    if (!part.is_ours)
        raw_syscall(SYS_mlock2, part.range.start, part.range.end - part.range.start,
                    *(int *)flags & MCL_ONFAULT ? MLOCK_ONFAULT : 0);
}

// Whether the process is exempt from the limit depends on capabilities and namespaces, so this asks
// the kernel: it checks the limit before it finds that the mapping is neither shared nor private.
static long check_lock_limit(uint64_t bytes)
{
    uint64_t limit = limit_of(RLIMIT_MEMLOCK);
    if (bytes <= limit)
        return 0;
    long result = raw_syscall(SYS_mmap, 0, limit + 1, PROT_NONE, MAP_ANONYMOUS | MAP_LOCKED, -1);
    return result == -EAGAIN ? -ENOMEM : result == -EPERM ? -EPERM : 0;
}

// The kernel would hold the size of the whole process against the limit, and lock all of it. So the
// program's mappings are locked one by one, and only MCL_FUTURE is left to the kernel.
long memory_limits_lock_all(const char *folder, int flags)
{
    struct usage usage = {0};
    if (!(flags & MCL_CURRENT) || (flags & ~(MCL_CURRENT | MCL_FUTURE | MCL_ONFAULT)) ||
        !each_part(folder, add_to_usage, &usage))
        return raw_syscall(SYS_mlockall, flags);
    long result = check_lock_limit(usage.program.all);
    // A call without MCL_FUTURE ends an earlier one's, and nothing but munlockall does that too.
    if (result == 0)
        result = flags & MCL_FUTURE ? raw_syscall(SYS_mlockall, flags & ~MCL_CURRENT)
                                    : raw_syscall(SYS_munlockall);
    if (result == 0)
        each_part(folder, lock_part, &flags);
    return result;
}

struct memory_request memory_limits_request_of(long number, const uint64_t arguments[6])
{
    struct shmid_ds segment = {0};
    uint64_t size = 0;
    switch (number) {
    case SYS_mmap:
        return (struct memory_request){arguments[3] & MAP_FIXED ? 0 : arguments[1], arguments[1]};
    case SYS_mprotect:
    case SYS_pkey_mprotect:
        return (struct memory_request){0, arguments[2] & PROT_WRITE ? arguments[1] : 0};
    case SYS_mremap:
        size = arguments[2] - MIN_OF(arguments[1], arguments[2]);
        return (struct memory_request){size, arguments[2]};
    case SYS_brk:
        size = arguments[0] - MIN_OF((uint64_t)raw_syscall(SYS_brk, 0), arguments[0]);
        break;
    case SYS_shmat:
        raw_syscall(SYS_shmctl, arguments[0], IPC_STAT, &segment);
        size = segment.shm_segsz;
        break;
    default:
        break;
    }
    return (struct memory_request){size, size};
}

// Tries to make as many mappings as any one call needs.
bool memory_limits_lack_mappings(void)
{
    const uint64_t step = 64 << 10, count = 9; // a step is whole pages on every machine
    long room = own_memory_reserve(0, count * step, MAP_NORESERVE);
    if (raw_failed(room))
        return limit_of(RLIMIT_AS) == RLIM_INFINITY;
    long result = 0;
    for (uint64_t i = 1; result == 0 && i < count; i += 2)
        result = raw_syscall(SYS_mprotect, (uint64_t)room + i * step, step, PROT_READ);
    raw_syscall(SYS_munmap, room, count * step);
    return result == -ENOMEM;
}

static bool read_size(const char *line, void *pages)
{
    *(uint64_t *)pages = raw_text_read_number(&line, 10);
    return true;
}

// A refused malloc tries again at every call, so the long list of mappings is read only if the size
// of the process has changed. Threads that race here store much the same figures.
static bool find_usage(const char *folder, struct usage *usage)
{
    static struct usage known;
    static uint64_t known_pages;
    uint64_t pages = 0;
    raw_each_line("/proc/thread-self/statm", read_size, &pages);
    if (pages && pages == __atomic_load_n(&known_pages, __ATOMIC_ACQUIRE)) {
        *usage = known;
        return true;
    }
    if (!each_part(folder, add_to_usage, usage))
        return false;
    known = *usage;
    __atomic_store_n(&known_pages, pages, __ATOMIC_RELEASE);
    return true;
}

static bool tips_the_scale(uint64_t limit, uint64_t program, uint64_t ours,
                           struct memory_request request)
{
    const uint64_t rounding = 64 << 10;
    return limit != RLIM_INFINITY && program <= limit && request.least <= limit - program &&
           program + ours + MIN_OF(request.most, limit) + rounding > limit;
}

bool memory_limits_are_our_fault(const char *folder, struct memory_request request)
{
    struct usage usage = {0};
    uint64_t limit = memory_limits_bytes();
    if (limit != RLIM_INFINITY && !find_usage(folder, &usage))
        return request.least <= limit;
    return tips_the_scale(limit_of(RLIMIT_AS), usage.program.all, usage.ours.all, request) ||
           tips_the_scale(limit_of(RLIMIT_DATA), usage.program.data, usage.ours.data, request) ||
           memory_limits_lack_mappings();
}

uint64_t memory_limits_bytes(void)
{
    return MIN_OF(limit_of(RLIMIT_AS), limit_of(RLIMIT_DATA));
}
