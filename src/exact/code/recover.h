// Turns the state at any point in the code cache back into the program's own.
#pragma once

#include "exact/code/superblocks.h"
#include "exact/thread.h"

enum place {
    PLACE_FRAGMENT,
    PLACE_STUB,    // on its way to the dispatcher
    PLACE_OUTSIDE, // not in the code cache
};

// These two need no lock. A jump between distant fragments counts as its destination.
enum place recover_place(const uint8_t **code);
// Corrects `registers` and gives the program counter. The flags may be wrong.
uint64_t recover_registers(const struct thread *thread, const uint8_t *code,
                           struct registers *registers);

struct position recover_position(const uint8_t *code);

// Takes the thread out of the code cache, so that `pc`, the registers and its counters are those
// of a program that has stopped there.
void recover_program_counter(struct thread *thread);
// The hot path in one of whose early checks the thread has stopped, or NULL.
struct hot_path *recover_checking_path(const struct thread *thread);
// If the flags are lost at the thread's point, sends it through one instruction and back instead.
bool recover_by_step(struct thread *thread);
void recover_uncounted_branch(struct thread *thread);
// Lets a thread that is in a system call still be taken back to before it once the cache is
// flushed.
void recover_before_flush(struct thread *thread);
