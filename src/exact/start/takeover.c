#include "exact/start/takeover.h"

#include "base/raw_syscall.h"
#include "exact/arch.h"
#include "exact/dispatch.h"
#include "exact/kernel/clone.h"
#include "exact/kernel/proc_files.h"
#include "exact/kernel/signal_calls.h"
#include "exact/kernel/signal_delivery.h"
#include "exact/kernel/timeouts.h"
#include "exact/start/stop_the_world.h"
#include "loader/measurable.h"

#define NO_OBSTACLE LEDGER_NOTE_KIND_COUNT

static void describe_process(const struct takeover_request *request)
{
    static char text[HANDOFF_CAPACITY];
    handoff_write(&request->handoff, &RAW_TEXT(text));
    handoff_read(&process.handoff, text);
    raw_text_add(&RAW_TEXT(process.translator_path), request->translator_path);
    process.kernel_has_program = true;
    process.program = (struct range){request->program_start, request->program_end};
    arch_init(request->hardware_capabilities);
    process.taken_over = true;
}

static _Noreturn void go_on(struct thread *thread)
{
    thread_adopt(thread, thread->context.registers.of[STACK_POINTER]);
    struct proc_mapping stack;
    if (proc_find_mapping(thread->context.registers.of[STACK_POINTER], &stack) && stack.protection)
        thread->sampler.stack_end = stack.range.end;
    thread->cpu_before_ns = raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    thread_begin(thread);
    signal_restore_kernel_mask(thread);
    context_redispatch();
}

static void take_state(struct thread *thread, const struct kernel_ucontext *context)
{
    signal_stack_set(thread, context->stack);
    thread->context.registers = interrupted_registers(context);
    thread->pc = interrupted_pc(context);
    thread->signals.blocked = context->mask;
}

// Its handler returns to go_on, with the program's vector registers and on the dispatcher's stack.
static void steer(struct stopped_thread *stopped)
{
    struct kernel_ucontext *context = stopped->context;
    take_state(stopped->thread, context);
    stopped->thread->signals.paused_call = stopped->call;
    signal_frame_learn_layout(stopped->thread, context);
    interrupted_call(context, go_on, stopped->thread);
    context->mask = ALL_SIGNALS;
}

static void take_caller(struct thread *thread, const struct registers *caller)
{
    stack_t alternate = {0};
    raw_syscall(SYS_sigaltstack, NULL, &alternate);
    signal_stack_set(thread, alternate);
    struct registers *registers = &thread->context.registers;
    *registers = *caller;
    thread->pc = arch_return_from_call(registers);
    registers->of[RESULT_REGISTER] = true;
    thread->signals.blocked = ~UNBLOCKABLE_SIGNALS;
}

static struct thread *add_thread(void)
{
    struct thread *thread = thread_acquire();
    if (thread)
        thread->group = &main_group;
    main_group.size++;
    return thread;
}

// NULL unless there is room for all.
static struct thread *add_threads(struct stopped_thread *others)
{
    struct thread *own = add_thread();
    for (struct stopped_thread *other = others; other; other = other->next) {
        if (!(other->thread = add_thread()))
            return NULL;
    }
    return own;
}

// Returns only on failure.
static enum ledger_note_kind take_all(struct stopped_thread *others, const struct registers *caller)
{
    static struct signal_actions actions;
    process_create_ledger();
    if (!process.has_ledger)
        return LEDGER_NOTE_LEDGER_FULL;
    ledger_start_late(&process.ledger);
    main_group = (struct thread_group){.actions = &actions, .pid = process.identity.pid};
    struct thread *own = add_threads(others);
    if (!own)
        return process.ledger.header->lost_data ? LEDGER_NOTE_LEDGER_FULL : LEDGER_NOTE_NO_MEMORY;

    process.ledger.header->mode = LEDGER_MODE_TRANSLATED;
    signal_actions_adopt(&actions);
    timeouts_start_clock();
    take_caller(own, caller);
    for (struct stopped_thread *other = others; other; other = other->next)
        steer(other);
    world_resume();
    go_on(own);
}

static enum ledger_note_kind find_obstacle(void)
{
    if (is_traced())
        return LEDGER_NOTE_DEBUGGER;
    if (arch_has_shadow_stack())
        return LEDGER_NOTE_SHADOW_STACK;
    return decoder_load(process.handoff.library) ? NO_OBSTACLE : LEDGER_NOTE_OUT_OF_REACH;
}

void takeover_try(struct takeover_request *request, const struct registers *caller)
{
    describe_process(request);
    request->obstacle = find_obstacle();
    if (request->obstacle != NO_OBSTACLE)
        return;
    struct stopped_thread *others;
    if (world_stop(&others, &request->obstacle))
        request->obstacle = take_all(others, caller);
    world_resume();
    if (!process.has_ledger)
        return;
    ledger_end(&process.ledger, LEDGER_END_EXEC, 0);
    request->handoff.generation++;
}
