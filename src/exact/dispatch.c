// A thread arrives through the stub of an exit that is not linked yet, after an indirect branch
// that the lookup table does not know, or because our signal handler has sent it. The dispatcher
// finds or makes the fragment that comes next, and links the exit to it, so that the next thread
// does not come. Every path ends in dispatch_continue, which delivers signals and then jumps back
// into the cache.
//
// Meanwhile `thread->resume` is the place in the cache to go on from. If it is NULL, the thread has
// the program's own state and goes on at `thread->pc`.
#include "exact/dispatch.h"

#include "exact/adapters.h"
#include "exact/code/flush.h"
#include "exact/code/fragments.h"
#include "exact/code/hot_paths.h"
#include "exact/code/landings.h"
#include "exact/code/lookup.h"
#include "exact/code/recover.h"
#include "exact/code/retranslation.h"
#include "exact/code/write_watch.h"
#include "exact/kernel/limit_calls.h"
#include "exact/kernel/signal_delivery.h"
#include "exact/kernel/syscalls.h"
#include "exact/native.h"
#include "exact/objects/allocations.h"
#include "exact/simulation/bursts.h"

static _Noreturn void resume_at(struct thread *thread, uint64_t address)
{
    thread->settled = false;
    thread->context.jump = address;
    context_resume();
}

static void settle_at(struct thread *thread, uint64_t pc)
{
    thread->resume = NULL;
    thread->pc = pc;
    __atomic_store_n(&thread->settled, true, __ATOMIC_RELEASE);
}

// The fragment that enters the program at its `pc`; NULL if no code can run there.
static struct fragment *entry_fragment(struct thread *thread, uint32_t from)
{
    struct position position;
    return superblocks_find(thread->pc, &position)
               ? fragments_get(thread->bursts.variant, from, position)
               : NULL;
}

// Likewise for a thread that comes by a branch. The fragment may then be a hot path or a recording.
static struct fragment *branch_fragment(struct thread *thread, uint32_t from, bool was_recorded)
{
    struct fragment *fragment = flush_is_wanted() ? NULL : entry_fragment(thread, from);
    return fragment ? hot_paths_choose(thread, fragment, was_recorded) : NULL;
}

static void attend_to_ticks(struct thread *thread)
{
    struct cache_user *user = &thread->cache_user;
    if (!user->finds_it_quiet && !user->seeks_hot_edges)
        return;
    process_lock();
    if (user->finds_it_quiet)
        retranslation_attend();
    else if (process.has_ledger)
        hot_edges_search(thread);
    process_unlock();
    user->finds_it_quiet = user->seeks_hot_edges = false;
}

// True if the thread was at an early check. The program may never have read what that did.
static bool fail_early_check(struct thread *thread)
{
    struct hot_path *path = recover_checking_path(thread);
    if (path)
        hot_paths_distrust(path);
    return path != NULL;
}

static void attend_to_writable_code(struct thread *thread)
{
    if (thread->signals.has_fault)
        thread->signals.has_fault = !write_watch_take_fault(thread);
    else if (thread->cache_user.is_in_volatile_code)
        write_watch_renew(thread->pc);
    thread->cache_user.is_recalled = thread->cache_user.is_in_volatile_code = false;
}

// A signal that comes between a counter and the instruction that was to overwrite its flags waits
// for that one instruction.
static void attend_to_signals(struct thread *thread)
{
    thread->context.attention = false;
    if (arch_is_single_stepping(&thread->context.registers))
        native_give_up(LEDGER_NOTE_SINGLE_STEP);
    attend_to_ticks(thread);
    const struct cache_user *user = &thread->cache_user;
    bool switches = (thread->bursts.is_due || user->is_recalled || user->is_in_volatile_code) &&
                    thread->resume != RESUME_AT_SYSCALL;
    if (!signal_is_deliverable(thread) && !thread->group->leaving && !switches) {
        signal_deliver(thread);
        return;
    }
    process_lock();
    if (thread->signals.has_fault && fail_early_check(thread))
        thread->signals.has_fault = false;
    bool stepping = !thread->signals.has_fault && recover_by_step(thread);
    if (!stepping) {
        recover_program_counter(thread);
        attend_to_writable_code(thread);
    }
    process_unlock();
    if (stepping)
        return;
    if (thread->group->leaving)
        native_follow(thread);
    limit_check_fault(thread);
    signal_deliver(thread);
}

static void enter_cache(struct thread *thread)
{
    if (thread->bursts.is_due)
        bursts_switch(thread);
    process_lock();
    thread->cache_user.is_inside = false;
    flush_attend(thread);
    struct fragment *fragment = entry_fragment(thread, FROM_ANYWHERE);
    if (fragment)
        thread->cache_user.is_inside = thread->cache_user.has_counted = true;
    else
        recover_program_counter(thread);
    process_unlock();
    // Where there is no code, the CPU itself raises the right fault.
    if (!fragment)
        resume_at(thread, thread->pc);
    thread->resume = fragment->code;
}

void dispatch_continue(struct thread *thread)
{
    for (;;) {
        if (thread->context.attention || __atomic_load_n(&thread->group->leaving, __ATOMIC_RELAXED))
            attend_to_signals(thread);
        if (thread->resume != RESUME_AT_SYSCALL)
            break;
        // The call was postponed for something that the program need not see.
        thread->settled = true;
        syscall_perform(thread);
    }
    if (!thread->resume)
        enter_cache(thread);
    resume_at(thread, (uint64_t)thread->resume);
}

// `way_back` is the exit of the real call that it returns from, if any.
static void follow_indirect(struct thread *thread, struct exit *way_back, bool was_recorded)
{
    struct context *context = &thread->context;
    uint64_t target = context->registers.of[LOOKUP_TARGET];
    context->registers.of[LOOKUP_TARGET] = context->spills[LOOKUP_TARGET];
    context->registers.of[LOOKUP_SCRATCH] = context->spills[LOOKUP_SCRATCH];
    settle_at(thread, target);
    process_lock();
    retranslation_attend();
    struct fragment *fragment =
        adapters_divert(thread)
            ? NULL
            : branch_fragment(thread, way_back ? FROM_RETURN : FROM_LOOKUP, was_recorded);
    if (fragment && fragment->from == FROM_RECORDING) {
        thread->resume = fragment->code;
    } else if (fragment) {
        uint64_t key = lookup_key(thread->bursts.variant, target);
        landings_enable(fragment->landing);
        if (way_back)
            fragments_link(way_back, fragment);
        else
            lookup_set(key, landings_first(key));
        // The check is run again, so it finds the registers as the branch left them.
        thread->settled = false;
        context->registers.of[LOOKUP_TARGET] = target;
        thread->resume = fragment_entry(fragment);
    }
    process_unlock();
}

void dispatch_lookup(struct thread *thread)
{
    follow_indirect(thread, NULL, false);
    dispatch_continue(thread);
}

static void follow_branch(struct thread *thread, struct exit *exit)
{
    settle_at(thread, exit->target);
    thread->uncounted_branch = exit->from;
    process_lock();
    bool was_recorded = exit->kind == EXIT_RECORDED_BRANCH;
    struct fragment *fragment = branch_fragment(thread, exit->from, was_recorded);
    if (fragment) {
        if (!was_recorded && fragment->from != FROM_RECORDING)
            fragments_link(exit, fragment);
        thread->uncounted_branch = LEDGER_NONE;
        thread->resume = fragment->code;
    }
    recover_uncounted_branch(thread);
    process_unlock();
}

// Calls share the entries of the return cache, so the return may be from another.
static void follow_return(struct thread *thread, struct exit *exit)
{
    uint64_t target = thread->context.registers.of[LOOKUP_TARGET];
    return_cache_mend_stack(&thread->context.registers, target);
    if (target != exit->target)
        return_cache_forget(&thread->context, target);
    follow_indirect(thread, target == exit->target ? exit : NULL, false);
}

static void continue_superblock(struct thread *thread, struct exit *exit)
{
    process_lock();
    struct position position = recover_position(thread->resume);
    if (position.superblock->dead || flush_is_wanted()) {
        recover_program_counter(thread);
    } else {
        struct fragment *fragment =
            exit->kind == EXIT_LOOP
                ? fragments_after_loop(position, (uint32_t)exit->target, (uint16_t)exit->from)
                : fragments_get(thread->bursts.variant, exit->from, position);
        fragments_link(exit, fragment);
        thread->resume = fragment->code;
    }
    process_unlock();
}

static void leave_superblock(struct thread *thread, bool stale)
{
    process_lock();
    struct position position = recover_position(thread->resume);
    recover_program_counter(thread);
    if (stale)
        fragments_suspend(position.superblock);
    else
        thread->context.attention = true;
    process_unlock();
}

static void leave_hot_path(struct thread *thread)
{
    process_lock();
    fail_early_check(thread);
    if (!recover_by_step(thread))
        recover_program_counter(thread);
    process_unlock();
}

static void empty_trace(struct thread *thread, const struct exit *exit)
{
    bursts_replay_full_trace(thread);
    thread->resume += exit->branch_size;
    if (!thread->bursts.is_due)
        return;
    process_lock();
    recover_program_counter(thread);
    process_unlock();
}

static void follow_allocation(struct thread *thread, const struct exit *exit)
{
    if (exit->kind == EXIT_ALLOCATING)
        allocations_catch_call(thread, (enum allocator_kind)exit->target);
    else if (exit->kind == EXIT_ALLOCATED)
        allocations_catch_return(thread, exit->target);
    else
        allocations_catch_free(thread);
    thread->resume += exit->branch_size;
}

// Most calls may block for good, so the thread first lets go of the code cache. After a harmless
// one it goes on in its fragment, and needs neither the lock nor a search for the next.
static void leave_for_syscall(struct thread *thread, const struct exit *exit)
{
    const uint8_t *after_call = thread->resume + exit->branch_size;
    thread->pc = exit->target;
    thread->resume = RESUME_AT_SYSCALL;
    thread->cache_user.syscall_number = exit->from;
    thread->cache_user.syscall_total = NULL;
    thread->settled = true;
    if (syscall_perform_if_harmless(thread)) {
        if (!thread->bursts.is_due)
            thread->resume = after_call;
        return;
    }
    __atomic_store_n(&thread->cache_user.is_inside, false, __ATOMIC_RELEASE);
    syscall_perform(thread);
}

void dispatch_exit(struct thread *thread)
{
    struct exit *exit = (struct exit *)(thread->context.exit_base + thread->context.exit_offset);
    thread->resume = exit_branch(exit);
    switch ((enum exit_kind)exit->kind) {
    case EXIT_BRANCH:
    case EXIT_RECORDED_BRANCH:
        follow_branch(thread, exit);
        break;
    case EXIT_RETURN:
        follow_return(thread, exit);
        break;
    case EXIT_RECORDED_LOOKUP:
        follow_indirect(thread, NULL, true);
        break;
    case EXIT_CHECK_FAILED:
        leave_hot_path(thread);
        break;
    case EXIT_MISPREDICTION:
    case EXIT_CONTINUE:
    case EXIT_LOOP:
        continue_superblock(thread, exit);
        break;
    case EXIT_STALE:
    case EXIT_STEP:
        leave_superblock(thread, exit->kind == EXIT_STALE);
        break;
    case EXIT_TRACE_FULL:
        empty_trace(thread, exit);
        break;
    case EXIT_ALLOCATING:
    case EXIT_ALLOCATED:
    case EXIT_FREEING:
        follow_allocation(thread, exit);
        break;
    case EXIT_SYSCALL:
        leave_for_syscall(thread, exit);
        break;
    }
    dispatch_continue(thread);
}
