// All that the translator needs of an instruction set. No file outside the back end's folder
// includes one of that folder's headers, or names one of the CPU's registers.
//
// A back end supplies the functions below, and a header of types and constants with:
// - `struct registers` and `struct context`, the part of a thread that translated code addresses;
// - `struct instruction`, what is remembered of a decoded instruction;
// - `struct kernel_ucontext`, `struct fault_details` and `struct vector_layout`, for signals;
// - the registers that have a role, such as STACK_POINTER.
#pragma once

#if defined(__x86_64__)
#include "exact/x86/types.h"
#endif

struct early_check;
struct entrance;
struct exit;
struct fragment;
struct image;
struct kernel_action;
struct position;
struct range;
struct thread;

// Setting up the process and its threads.

// `hardware_capabilities` is the auxiliary vector's AT_HWCAP2.
void arch_init(uint64_t hardware_capabilities);
// Makes `context` the calling thread's. NULL gives the register that holds it back to the program.
void arch_set_context(struct context *context);
struct context *arch_context(void);
// Fills the tables that translated code reads in a new context.
void arch_init_context(struct context *context);
// Whether a native thread has its own use for the register that would hold its context.
bool arch_context_register_is_taken(void);
bool arch_has_shadow_stack(void);
// A clock that is cheap to read, in units of its own.
uint64_t arch_ticks(void);
// Tells the CPU that the thread is spinning.
void arch_pause(void);

// The program's registers.

bool arch_is_single_stepping(const struct registers *registers);
// Copies the general registers in the order in which DWARF numbers them.
void arch_registers_for_dwarf(const struct registers *registers, uint64_t *to);
// Arranges for the next function that runs to return to `return_address`. False if the program's
// stack cannot be written.
bool arch_prepare_call(struct registers *registers, uint64_t return_address);
// Undoes the call that has just been made, and gives its return address.
uint64_t arch_return_from_call(struct registers *registers);

// Walking the program's stack. Each step gives false if it cannot be taken.

struct unwound_frame {
    uint64_t pc; // just after a call
    uint64_t stack_pointer;
    uint64_t frame_pointer;
};

// The caller of a function that has just been entered.
bool unwind_from_entry(const struct registers *registers, struct unwound_frame *caller);
struct unwound_frame unwind_from_syscall(const struct registers *registers, uint64_t pc);
// Moves from a frame in `image` to its caller. The caller holds the process lock.
bool unwind_step(const struct image *image, struct unwound_frame *frame);

// Decoding. The caller holds the process lock.

enum decoding {
    DECODED,
    DECODING_CUT_SHORT,
    DECODING_UNKNOWN, // invalid, newer than the decoder, or a transfer that cannot be followed
    DECODING_USES_CONTEXT_REGISTER,
};

bool decoder_load(const char *library_path);
enum decoding decoder_decode(const uint8_t *bytes, size_t available,
                             struct instruction *instruction, uint16_t *class);
// The address to which a direct branch, jump or call leads.
uint64_t branch_target(struct position position);

// Writing code. The caller holds the process lock.

// Decides how each expected target of the hot path that starts at `position` is checked. Gives the
// list of the checks that come early, for `struct hot_path`.
const struct early_check *checks_plan(struct position position, bool may_be_early);
// Writes a new fragment into the code cache. Goes native if there is no room.
struct fragment *translate(struct entrance entrance);

// These change code that other threads may be running, each with one store that they see whole.
bool patch_is_linked(const struct exit *exit);
// False if `target` is far, and the arena has no room for a jump to it.
bool patch_link(struct exit *exit, const uint8_t *target);
// Switches the check at the start of a landing. One that is not enabled never matches.
void patch_check(uint8_t *check, bool enabled);
// Where a jump between distant arenas at `code` goes, or NULL if there is none. Needs no lock.
const uint8_t *patch_far_destination(const uint8_t *code);

// A thread's return cache holds the places in the code cache to which its real calls return.

void return_cache_forget(struct context *context, uint64_t return_address);
void return_cache_forget_all(struct context *context);
// A real return overwrites the word that it has popped. This puts it back.
void return_cache_mend_stack(const struct registers *registers, uint64_t return_address);

// Passing between translated code, the dispatcher and the kernel.

// Translated code jumps to these. They save the registers and call the dispatcher.
void context_leave_by_exit(void);
void context_leave_by_lookup(void);
// Takes a return that the return cache did not foresee to the lookup table. A handler that
// interrupts it sends it to context_leave_by_return, which ends it.
void context_return_by_lookup(void);
void context_leave_by_return(void);

// Calls dispatch_continue on an empty stack.
_Noreturn void context_redispatch(void);
// Loads the registers and jumps, or redispatches if attention is needed. Until its end it changes
// nothing in the context, so a signal handler may send it back.
_Noreturn void context_resume(void);
extern const char context_resume_end[];

// Returns the bytes not copied. A fault in context_copy_step is sent to context_copy_done, and one
// before it to context_copy_step, which finds the very byte.
size_t context_copy(void *to, const void *from, size_t size);
extern const char context_copy_step[], context_copy_done[];

// System calls.

struct syscall {
    long number;
    uint64_t arguments[6];
};

// The call that a program with these registers is about to make.
struct syscall arch_syscall(const struct registers *registers);
// Leaves the registers as the kernel does when it returns `result` to `pc`.
void arch_finish_syscall(struct registers *registers, long result, uint64_t pc);
// Makes a call that the rest of the translator has no rule for. Some exist on one instruction set
// alone, and concern the registers that the translator uses.
long arch_perform_syscall(struct thread *thread, const struct syscall *call);

// For a thread that is about to go native: if it stands before its `paused_call`, it will make only
// the rest of that call.
void arch_resume_call_natively(struct thread *thread);

// Makes the call, unless attention is needed. A handler that interrupts it before the call is done
// sends it to context_syscall_postponed.
long context_syscall(long number, const uint64_t arguments[6]);
extern const char context_syscall_done[], context_syscall_postponed[];
// Makes a clone call whose child shares memory. It continues in clone_child_start on its own stack.
long context_clone(long number, const uint64_t arguments[6], struct context *child);
// Makes the call in a child that is cloned with `flags`, and gives that child's pid. The child uses
// no stack, and its exit status is 0 if the call gave 0.
long context_syscall_in_child(long number, const uint64_t arguments[6], uint64_t flags);
// For the tracer of a process that has just stopped at exec: makes it map `size` bytes of its
// descriptor `fd`, privately and with all rights, and jump to the offset `entry` in them.
void arch_divert_tracee(long pid, int fd, uint64_t size, uint64_t entry);
// Clears `*busy`, after which the stack is another thread's, and ends the thread.
_Noreturn void context_exit(int *busy, long number, long status);

// The state that a signal has interrupted.

// The handler and the restorer that the kernel is given for every signal that we catch.
void context_signal_entry(void);
void context_signal_return(void);

uint64_t interrupted_pc(const struct kernel_ucontext *context);
struct registers interrupted_registers(const struct kernel_ucontext *context);
struct fault_details interrupted_fault(const struct kernel_ucontext *context);
bool arch_fault_is_write(const struct fault_details *details);
// Makes the handler return to `code`, which is ours, and so is never single-stepped.
void interrupted_divert(struct kernel_ucontext *context, const void *code);
// Makes the handler return into `function(thread)`, on the thread's dispatcher stack.
void interrupted_call(struct kernel_ucontext *context, void (*function)(struct thread *),
                      struct thread *thread);
// Whether the signal has made a native system call fail with EINTR.
bool interrupted_call_failed(const struct kernel_ucontext *context);
// That call's number, if the code before it shows it; otherwise -1.
long interrupted_call_number(const struct kernel_ucontext *context);
// Makes the handler return to that call, to make it again.
void interrupted_repeat_call(struct kernel_ucontext *context, long number);
// Undoes that, for a call that the handler has made itself.
void interrupted_finish_call(struct kernel_ucontext *context, long result);

// Signal frames on the program's stack. They are laid out as the kernel's are and have the
// program's own addresses, so that handlers, unwinders and a native sigreturn can all use them.

// Frames are built after the pattern of the last that the kernel gave this thread.
void signal_frame_learn_layout(struct thread *thread, const struct kernel_ucontext *context);
// Leaves the thread at the start of the handler. False if the stack cannot be written.
bool signal_frame_push(struct thread *thread, const siginfo_t *info,
                       const struct kernel_action *action);
// Goes on from the frame at the program's stack pointer. Returns only if that is unreadable.
void signal_frame_pop(struct thread *thread);
// Gives the thread the program's registers, mask and alternate stack in one step.
_Noreturn void signal_frame_jump_native(struct thread *thread);
// The same by way of the program's stack, so that it can unmap `memory`, which may hold our own.
// In between it takes one off the futex `*remaining`, and waits for it to be zero. It returns, with
// nothing done, if the program's stack cannot be written. All signals must be blocked.
void arch_unmap_and_jump_native(struct thread *thread, struct range memory, int *remaining);
