#include "runtime/agent/memory_calls.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/raw_syscall.h"
#include "loader/memory_limits.h"
#include "runtime/agent/agent.h"
#include "runtime/agent/batches.h"
#include "runtime/agent/patch.h"
#include "runtime/agent/threads.h"

extern void *__curbrk; // where libc's sbrk believes the heap to end

static bool gave_way;

// The caller may be malloc, for whose lock a thread that forks waits while it holds ours.
static bool lock_unless_forking(void)
{
    enum {
        TRIES = 1000
    };
    for (int i = 0; i < TRIES; i++) {
        if (agent_try_lock())
            return true;
        raw_syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = 100000}, NULL);
    }
    return false;
}

// Threads stop sampling themselves, and the note makes the collector sample them from outside.
static bool give_way(long number, const uint64_t arguments[6])
{
    if (!agent_is_recording() ||
        !memory_limits_are_our_fault(agent.handoff.folder,
                                     memory_limits_request_of(number, arguments)) ||
        !lock_unless_forking())
        return __atomic_load_n(&gave_way, __ATOMIC_ACQUIRE);
    if (!gave_way) {
        // A stack that shrinks takes more mappings than before.
        bool shrinks_stacks = !memory_limits_lack_mappings();
        threads_stop_sampling();
        batches_give_way(shrinks_stacks);
        ledger_add_note(&agent.ledger, LEDGER_NOTE_MEMORY_NEEDED, 0, "");
        __atomic_store_n(&gave_way, true, __ATOMIC_RELEASE);
    }
    agent_unlock();
    return true;
}

// Inlined, so that time in the kernel is shown under the name of the call.
static inline __attribute__((always_inline)) long request(long number, const uint64_t of[6])
{
    bool can_give_way = !__atomic_load_n(&gave_way, __ATOMIC_ACQUIRE);
    for (;; can_give_way = false) {
        long result = raw_syscall(number, of[0], of[1], of[2], of[3], of[4], of[5]);
        bool refused = number == SYS_brk ? (uint64_t)result < of[0] : result == -ENOMEM;
        if (!refused || !can_give_way || !give_way(number, of))
            return result;
    }
}

static long as_libc(long result)
{
    if (!raw_failed(result))
        return result;
    errno = (int)-result;
    return -1;
}

// These have libc's names in the symbol table, and so in profiles. They are not exported.
static long map(uint64_t address, uint64_t size, int protection, int flags, int fd,
                uint64_t offset) __asm__("mmap");
static long remap(uint64_t address, uint64_t size, uint64_t new_size, int flags,
                  uint64_t to) __asm__("mremap");
static int protect(uint64_t address, uint64_t size, int protection) __asm__("mprotect");
static long attach(int segment, uint64_t address, int flags) __asm__("shmat");
static int move_break(uint64_t address) __asm__("brk");
static int lock_all(int flags) __asm__("mlockall");

static long map(uint64_t address, uint64_t size, int protection, int flags, int fd, uint64_t offset)
{
    return as_libc(request(SYS_mmap, (uint64_t[6]){address, size, (uint64_t)protection,
                                                   (uint64_t)flags, (uint64_t)fd, offset}));
}

static long remap(uint64_t address, uint64_t size, uint64_t new_size, int flags, uint64_t to)
{
    // The last argument is optional.
    to = flags & ~MREMAP_MAYMOVE ? to : 0;
    return as_libc(
        request(SYS_mremap, (uint64_t[6]){address, size, new_size, (uint64_t)flags, to}));
}

static int protect(uint64_t address, uint64_t size, int protection)
{
    return (int)as_libc(request(SYS_mprotect, (uint64_t[6]){address, size, (uint64_t)protection}));
}

static long attach(int segment, uint64_t address, int flags)
{
    return as_libc(request(SYS_shmat, (uint64_t[6]){(uint64_t)segment, address, (uint64_t)flags}));
}

static int move_break(uint64_t address)
{
    __curbrk = (void *)request(SYS_brk, (uint64_t[6]){address});
    return (int)as_libc((uint64_t)__curbrk < address ? -ENOMEM : 0);
}

// In a sandbox, opening a file may be fatal.
static int lock_all(int flags)
{
    return (int)as_libc(agent.sandboxed ? raw_syscall(SYS_mlockall, flags)
                                        : memory_limits_lock_all(agent.handoff.folder, flags));
}

// Interposing would miss libc's own calls, which are those of malloc and pthread_create.
void memory_calls_follow(void)
{
    patch_libc("mmap", (void (*)(void))map);
    patch_libc("mremap", (void (*)(void))remap);
    patch_libc("mprotect", (void (*)(void))protect);
    patch_libc("shmat", (void (*)(void))attach);
    patch_libc("brk", (void (*)(void))move_break);
    patch_libc("mlockall", (void (*)(void))lock_all);
}
