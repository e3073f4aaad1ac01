// Stack samples, which a thread writes to the ring in its slot and the collector unwinds.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "ledger/writer.h"

// glibc keeps this signal for itself, so programs neither block it, wait for it nor handle it.
enum {
    SAMPLE_SIGNAL = 33
};

// 200 samples a second cost well under 1% of CPU time. The kernel rounds each period to its tick.
enum {
    SAMPLE_DEFAULT_PERIOD_NS = 5000000
};

// In DWARF's numbering. x86-64: rax rdx rcx rbx rsi rdi rbp rsp r8-r15. AArch64: x0-x30 sp.
enum {
    SAMPLE_REGISTER_COUNT = 32
};

enum sample_kind {
    SAMPLE_RUNNING, // the thread's CPU timer expired
    SAMPLE_BLOCKED, // the thread is in, or just out of, a system call in which it waited
};

// The clocks are running totals, so a thread's samples divide all of its time between them.
struct sample {
    uint32_t kind;
    uint32_t thread;          // the number of its record
    uint64_t thread_start_ns; // tells apart the threads that have had that record
    uint64_t time_ns;
    uint64_t cpu_ns;    // since the thread's `start_ns`
    uint64_t waited_ns; // wall time in system calls that can block, since then; 0 if not measured
    uint64_t burst_ns;  // the part of `cpu_ns` in bursts of simulation, which are not sampled
    uint64_t pc;        // of the program's next instruction, never an address in the code cache
    uint64_t registers[SAMPLE_REGISTER_COUNT];
};

// Copies up to `size` bytes of the program's memory, and returns how many could be read.
typedef size_t sample_copy_function(void *to, uint64_t from, size_t size);

struct sample_ring;

// Makes a ring of the area of SAMPLE_AREA_SIZE that is mapped from `offset`, and enters it in
// `slot`. NULL if there is no room.
struct sample_ring *sample_ring_init(struct ledger *ledger, struct ledger_slot *slot, void *area,
                                     uint64_t offset);

// Adds the sample with the top of its stack, or counts it as lost. One writer at a time; needs no
// lock on the ledger, and is safe in a signal handler.
void sample_ring_write(struct sample_ring *ring, struct ledger *ledger, const struct sample *sample,
                       sample_copy_function *copy);
