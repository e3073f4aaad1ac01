// Each thread in /proc/self/task is sent a signal, until two passes over the list find all stopped.
// Its handler puts the thread's signal frame on a list and waits, so that the caller can read the
// registers there and change where the thread goes on. A signal makes some blocking calls fail with
// EINTR. So /proc is asked first which call the thread is in, and the handler arranges for that
// call to be made again with the time that it has left.
#include "exact/start/stop_the_world.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/arch.h"
#include "exact/kernel/proc_files.h"
#include "exact/kernel/signal_delivery.h"
#include "exact/kernel/timeouts.h"
#include "exact/native.h"

enum {
    MOST_THREADS = 1 << 14,
    PATIENCE_SECONDS = 2,
};

struct stop_request {
    int32_t tid;
    bool answered;
    struct proc_blocked_call call; // just before the signal was sent
    uint64_t call_began_ns;
};

static struct stop_request *stop_requests; // hashed by tid; one always stays free
static size_t stop_request_count;
static struct stopped_thread *stopped_threads;
static struct kernel_action program_action;
static int released;

// The kernel restarts most calls itself. The others fail, and it does not leave their number. /proc
// has told that, unless the call began after /proc was asked.
static struct paused_call restart_call(const struct stop_request *stop_request,
                                       struct kernel_ucontext *context)
{
    const struct proc_blocked_call *call = &stop_request->call;
    if (!interrupted_call_failed(context))
        return (struct paused_call){0};
    bool is_same = interrupted_pc(context) == call->pc &&
                   interrupted_registers(context).of[STACK_POINTER] == call->stack_pointer;
    long number = is_same ? call->number : interrupted_call_number(context);
    if (number < 0 || number == SYS_close)
        return (struct paused_call){0};
    interrupted_repeat_call(context, number);
    return (struct paused_call){is_same ? call->pc : 0, stop_request->call_began_ns};
}

// The kernel has just read the same memory, and no handler of ours would catch a fault.
static bool read_directly(void *to, uint64_t from, size_t size)
{
    memcpy(to, (const void *)from, size);
    return true;
}

static long make_call(long number, const uint64_t arguments[6])
{
    return raw_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                       arguments[5]);
}

// For a thread that stays native. Returning from the handler would start its timeout anew.
static void finish_call(const struct stopped_thread *self)
{
    struct registers registers = interrupted_registers(self->context);
    struct syscall call = arch_syscall(&registers);
    struct resumed_call plan;
    if (!timeouts_plan(&plan, 0, &call, 0, read_directly))
        return;
    signal_set_kernel_mask(self->context->mask);
    interrupted_finish_call(self->context,
                            timeouts_resume(&call, self->call.began_ns, read_directly, make_call));
}

static void stop(int number, siginfo_t *info, struct kernel_ucontext *context)
{
    struct stop_request *stop_request = info->si_value.sival_ptr;
    if (info->si_code != SI_QUEUE || stop_request < stop_requests ||
        stop_request >= stop_requests + MOST_THREADS) {
        if (program_action.handler > ACTION_IGNORE)
            ((__typeof__(stop) *)program_action.handler)(number, info, context);
        return;
    }
    struct stopped_thread self = {stopped_threads, arch_context_register_is_taken(), context,
                                  restart_call(stop_request, context), NULL};
    uint64_t native_pc = interrupted_pc(context);
    while (!__atomic_compare_exchange_n(&stopped_threads, &self.next, &self, true, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED))
        continue;
    __atomic_store_n(&stop_request->answered, true, __ATOMIC_RELEASE);
    while (!__atomic_load_n(&released, __ATOMIC_ACQUIRE))
        raw_syscall(SYS_futex, &released, FUTEX_WAIT_PRIVATE, false, NULL);
    if (self.call.next_pc && interrupted_pc(context) == native_pc)
        finish_call(&self);
}

// The thread's, or else a free one.
static struct stop_request *stop_request_of(int32_t tid)
{
    size_t index = (size_t)tid % MOST_THREADS;
    while (stop_requests[index].tid && stop_requests[index].tid != tid)
        index = (index + 1) % MOST_THREADS;
    return &stop_requests[index];
}

// Finding it out takes a while, so it is left at the present for the usual waits of idle threads.
static uint64_t start_of_call(int32_t tid, const struct proc_blocked_call *call)
{
    bool needs_none = call->number < 0 || (call->number == SYS_futex && !call->arguments[3]);
    uint64_t asleep_ns = needs_none ? 0 : proc_time_asleep_ns(tid);
    return raw_clock_ns(CLOCK_MONOTONIC) - asleep_ns;
}

// True once the thread has stopped or ended.
static bool request_stop(int32_t tid)
{
    struct stop_request *stop_request = stop_request_of(tid);
    if (stop_request->tid)
        return __atomic_load_n(&stop_request->answered, __ATOMIC_ACQUIRE) || proc_has_ended(tid);
    if (stop_request_count == MOST_THREADS - 1 ||
        !proc_read_blocked_call(tid, &stop_request->call) ||
        native_is_transfer(stop_request->call.number, stop_request->call.arguments))
        return false;
    stop_request->tid = tid;
    stop_request_count++;
    stop_request->call_began_ns = start_of_call(tid, &stop_request->call);
    siginfo_t info = {.si_signo = SAMPLE_SIGNAL, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = stop_request;
    raw_syscall(SYS_rt_tgsigqueueinfo, raw_syscall(SYS_getpid), tid, SAMPLE_SIGNAL, &info);
    return false;
}

// Only a thread that runs can start another, so none is missed once a whole pass finds none.
static bool request_all_stops(void)
{
    long fd = raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
    bool all = fd >= 0;
    long own = raw_syscall(SYS_gettid);
    uint64_t entries[512] = {0};
    for (long size; (size = raw_syscall(SYS_getdents64, fd, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)((char *)entries + at);
            const char *name = entry->d_name;
            int32_t tid = (int32_t)raw_text_read_number(&name, 10);
            if (tid && tid != own)
                all &= request_stop(tid);
            at += entry->d_reclen;
        }
    }
    raw_syscall(SYS_close, fd);
    return all;
}

static bool await_all(void)
{
    const struct timespec pause = {.tv_nsec = 100000};
    uint64_t deadline = raw_clock_ns(CLOCK_MONOTONIC) + PATIENCE_SECONDS * UINT64_C(1000000000);
    // Twice, since a thread may start another after the list was read and before it was asked.
    for (int quiet_passes = 0; raw_clock_ns(CLOCK_MONOTONIC) < deadline;) {
        quiet_passes = request_all_stops() ? quiet_passes + 1 : 0;
        if (quiet_passes == 2)
            return true;
        if (!quiet_passes)
            raw_syscall(SYS_nanosleep, &pause, NULL);
    }
    return false;
}

bool world_stop(struct stopped_thread **stopped, enum ledger_note_kind *obstacle)
{
    long memory = process_map(MOST_THREADS * sizeof *stop_requests, MAP_NORESERVE);
    *obstacle = LEDGER_NOTE_NO_MEMORY;
    if (raw_failed(memory))
        return false;
    stop_requests = (struct stop_request *)memory;
    struct kernel_action ours = signal_action_of_handler((uint64_t)stop);
    raw_syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, &ours, &program_action, sizeof ours.mask);
    bool all = await_all();
    struct kernel_action now = {0};
    // Ignoring it discards those that are still pending. glibc may have just put in its own
    // handler.
    raw_syscall(SYS_rt_sigaction, SAMPLE_SIGNAL,
                all ? NULL : &(struct kernel_action){.handler = ACTION_IGNORE}, &now,
                sizeof now.mask);
    raw_syscall(SYS_rt_sigaction, SAMPLE_SIGNAL,
                now.handler == ours.handler ? &program_action : &now, NULL, sizeof now.mask);
    *stopped = __atomic_load_n(&stopped_threads, __ATOMIC_ACQUIRE);
    bool is_taken = arch_context_register_is_taken();
    for (const struct stopped_thread *thread = *stopped; thread; thread = thread->next)
        is_taken |= thread->has_context_register;
    *obstacle = all ? LEDGER_NOTE_USES_GS : LEDGER_NOTE_THREAD_BUSY;
    return all && !is_taken;
}

void world_resume(void)
{
    __atomic_store_n(&released, true, __ATOMIC_RELEASE);
    raw_syscall(SYS_futex, &released, FUTEX_WAKE_PRIVATE, INT_MAX);
}
