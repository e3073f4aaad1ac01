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
    // The accesses that those bursts have filtered, and their misses of the last level.
    uint64_t filtered_accesses;
    uint64_t filtered_misses;
    // These three are 0 unless the thread is running Python code.
    uint64_t page_faults;
    uint64_t system_ns;
    uint64_t peak_kb; // the process's
    uint64_t pc;      // of the program's next instruction, never an address in the code cache
    uint64_t registers[SAMPLE_REGISTER_COUNT];
};

// Fills in the calling thread's faults, system time and peak size.
void sample_read_usage(struct sample *sample);

// Copies up to `size` bytes of the program's memory, and returns how many could be read.
typedef size_t sample_copy_function(void *to, uint64_t from, size_t size);

// What a sample may hold besides its registers and its stack.
enum sample_annex_kind {
    SAMPLE_ANNEX_PYTHON, // a struct python_stack
    SAMPLE_ANNEX_FLOPS,  // a list of struct flop_gain
    SAMPLE_ANNEX_KINDS
};

struct sample_annex {
    enum sample_annex_kind kind;
    size_t most_bytes;
    // Returns how much it wrote, which is a multiple of 8.
    size_t (*write)(void *context, void *to, size_t capacity);
    void *context;
};

// The FLOPs of one superblock since the thread last reported it.
struct flop_gain {
    uint64_t address;
    uint64_t flops;
    uint64_t is_running; // the sample found the thread in it
};

struct sample_ring;

// Makes a ring of the area of SAMPLE_AREA_SIZE that is mapped from `offset`, and enters it in
// `slot`. NULL if there is no room.
struct sample_ring *sample_ring_init(struct ledger *ledger, struct ledger_slot *slot, void *area,
                                     uint64_t offset);

// Adds the sample with the top of its stack, or counts it as lost. One writer at a time; needs no
// lock on the ledger, and is safe in a signal handler.
void sample_ring_write(struct sample_ring *ring, struct ledger *ledger, const struct sample *sample,
                       sample_copy_function *copy, const struct sample_annex *annexes,
                       size_t annex_count);
