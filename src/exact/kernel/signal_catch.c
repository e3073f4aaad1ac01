// What the handler does depends on where the thread was. In a fragment, it saves the registers and
// the address, and changes the kernel's frame so that it returns into the dispatcher. In our own
// code it only sets `attention`, which the dispatcher tests before it leaves. Two short stretches
// lie after that test, the jump into the cache and the start of a system call, and a thread that is
// caught in them is sent back. The sampling timer's ticks and our own faults are dealt with here.
#include "exact/kernel/signal_catch.h"

#include <errno.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_syscall.h"
#include "exact/code/fragment.h"
#include "exact/code/recover.h"
#include "exact/kernel/signal_actions.h"
#include "exact/kernel/signal_delivery.h"
#include "exact/kernel/signal_unwanted.h"
#include "exact/native.h"
#include "exact/objects/allocations.h"
#include "exact/sampler.h"
#include "exact/simulation/bursts.h"
#include "exact/slot.h"

static bool is_own_code(uint64_t pc)
{
    return range_holds(process.translator, pc) || range_holds(process.decoder, pc);
}

static bool is_between(uint64_t pc, const void *start, const void *end)
{
    return range_holds((struct range){(uint64_t)start, (uint64_t)end}, pc);
}

// The ledger's file system is full. The counters on that page go on in memory that nobody reads.
static bool replace_counter_page(uint64_t address)
{
    for (struct thread *thread = threads; thread; thread = thread->next) {
        uint64_t *counters = thread_counters(thread);
        if (!is_between(address, counters, counters + slots_counter_capacity))
            continue;
        process.ledger.header->lost_data = ENOSPC;
        return !raw_failed(raw_syscall(SYS_mmap, ALIGN_DOWN(address, PAGE), PAGE,
                                       PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    }
    return false;
}

// True if the fault is not the program's.
static bool absorb_fault(const siginfo_t *info, struct kernel_ucontext *interrupted)
{
    uint64_t pc = interrupted_pc(interrupted);
    if (is_between(pc, context_copy, context_copy_step)) {
        interrupted_divert(interrupted, context_copy_step);
        return true;
    }
    if (pc == (uint64_t)context_copy_step) {
        interrupted_divert(interrupted, context_copy_done);
        return true;
    }
    if (info->si_signo == SIGBUS && replace_counter_page((uint64_t)info->si_addr))
        return true;
    if (!is_own_code(pc))
        return false;
    raw_syscall(SYS_rt_sigaction, info->si_signo, &(struct kernel_action){0}, NULL,
                sizeof(uint64_t));
    return true;
}

static void take_sample(struct thread *thread, const struct kernel_ucontext *interrupted)
{
    // Its mask may block the faults that copying the stack can raise.
    if (thread->signals.waiting)
        return;
    if (thread->signals.shielded)
        signal_unblock_faults();
    uint64_t pc = interrupted_pc(interrupted);
    const uint8_t *code = (const uint8_t *)pc;
    if (is_own_code(pc)) {
        if (thread->settled)
            sampler_take(thread, SAMPLE_RUNNING, &thread->context.registers, thread->pc);
    } else if (recover_place(&code) == PLACE_FRAGMENT) {
        struct registers registers = interrupted_registers(interrupted);
        pc = recover_registers(thread, code, &registers);
        sampler_take(thread, SAMPLE_RUNNING, &registers, pc);
    }
}

static void note_running_code(struct thread *thread, const struct kernel_ucontext *interrupted)
{
    struct cache_user *user = &thread->cache_user;
    const uint8_t *code = (const uint8_t *)interrupted_pc(interrupted);
    if (is_own_code((uint64_t)code) || recover_place(&code) != PLACE_FRAGMENT)
        return;
    if (recover_position(code).superblock->is_volatile)
        thread->context.attention = user->is_in_volatile_code = true;
    if (retranslation_tick(&user->quiet_spell))
        thread->context.attention = user->finds_it_quiet = true;
    if (hot_edges_tick(&user->hot_edge_search))
        thread->context.attention = user->seeks_hot_edges = true;
}

static void note_fault(struct thread *thread, const siginfo_t *info,
                       const struct kernel_ucontext *interrupted)
{
    struct thread_signals *signals = &thread->signals;
    signals->fault.info = *info;
    signals->fault.details = interrupted_fault(interrupted);
    signals->fault.names_pc = (uint64_t)info->si_addr == interrupted_pc(interrupted);
    signals->has_fault = true;
}

static void steer_to_dispatcher(struct thread *thread, struct kernel_ucontext *interrupted)
{
    uint64_t pc = interrupted_pc(interrupted);
    const uint8_t *code = (const uint8_t *)pc;
    // No more signals until this one is delivered.
    interrupted->mask |= signal_actions_hold_mask(thread->group->actions);
    interrupted->mask &= ~OWN_FAULTS;
    if (is_own_code(pc)) {
        if (is_between(pc, context_resume, context_resume_end))
            interrupted_divert(interrupted, context_redispatch);
        else if (is_between(pc, context_syscall, context_syscall_done))
            interrupted_divert(interrupted, context_syscall_postponed);
        else if (is_between(pc, context_return_by_lookup, context_leave_by_return))
            interrupted_divert(interrupted, context_leave_by_return);
        return;
    }
    enum place place = recover_place(&code);
    struct registers registers = interrupted_registers(interrupted);
    if (place == PLACE_STUB && !arch_is_single_stepping(&registers))
        return;
    // A trap flag that the program has set shows at the jump that follows `popf`.
    if (place == PLACE_STUB)
        code = exit_branch((const struct exit *)(code - offsetof(struct exit, stub)));
    thread->context.registers = registers;
    thread->resume = place == PLACE_OUTSIDE ? NULL : code;
    thread->pc = pc;
    interrupted_divert(interrupted, context_redispatch);
}

// A crash handler may send its fault again, code and all. That comes where nothing can fault.
static bool is_real_fault(const siginfo_t *info, uint64_t pc)
{
    return info->si_code > 0 && (SIGNAL_BIT(info->si_signo) & FAULT_SIGNALS) &&
           pc != (uint64_t)context_syscall_done && pc != (uint64_t)context_redispatch;
}

void signal_caught(int number, const siginfo_t *info, struct kernel_ucontext *interrupted)
{
    struct thread *thread = thread_self();
    bool is_fault = is_real_fault(info, interrupted_pc(interrupted));
    if (is_fault && absorb_fault(info, interrupted))
        return;
    thread->signals.interrupted = true;
    signal_frame_learn_layout(thread, interrupted);
    if (sampler_owns(thread, info)) {
        bool had_attention = thread->context.attention;
        if (sampler_tick_is_sample(thread))
            take_sample(thread, interrupted);
        allocations_tick(thread);
        bursts_tick(thread);
        note_running_code(thread, interrupted);
        if (had_attention || !(thread->context.attention || thread->bursts.is_due))
            return;
    } else if (bursts_take_signal(thread, info)) {
        if (!thread->bursts.is_due)
            return;
    } else if (is_fault) {
        if (number != SIGTRAP || info->si_code != TRAP_TRACE)
            note_fault(thread, info, interrupted);
    } else if (!native_is_stop_request(thread, info)) {
        if (signal_absorb(thread, info))
            return;
        signal_note(thread, info);
    }
    thread->context.attention = true;
    steer_to_dispatcher(thread, interrupted);
}
