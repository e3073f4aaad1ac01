// The processes and threads on the CPUs that are being watched, and the kernel's times for them.
#pragma once

#include "base/map.h"
#include "sources/bank.h"
#include "top/watch/address_ring.h"
#include "top/watch/live_ledger.h"
#include "top/watch/script_lines.h"
#include "top/watch/task_times.h"

struct watched_thread {
    pid_t tid;
    struct task_status status;
    struct task_clock clock;
    uint64_t read_ns;
    struct task_times times;
    double load; // the share of a CPU that it had, or is guessed to have had

    struct bank bank;
    struct address_ring ring;
    struct refusal no_pmu; // why it has no bank, once one was asked for
    struct refusal no_ring;
};

struct watched_process {
    pid_t pid;
    struct task_status status;
    struct task_clock clock; // of all its threads, those that have ended included
    uint64_t seen_cpu_ns;    // when its status was read
    uint64_t round;          // the last in which it was there
    bool is_watched;
    bool is_chosen;      // by its pid
    bool shows_children; // they are watched too
    bool ran;            // in the last interval
    bool changed_program;
    struct task_times times;
    struct task_owner owner;
    ARRAY(struct watched_thread) threads; // in the order of their ids

    struct mappings mappings;
    struct watched_script script;
    struct live_ledger *ledger;
    struct refusal no_ledger; // why the ledger that it has cannot be read
};

struct task_choice {
    pid_list pids; // empty: all of this user's, or for root everyone's
    bool with_children;
};

// Starts as {.choice = ...}, which it borrows.
struct tasks {
    const struct task_choice *choice;
    ARRAY(struct watched_process *) processes; // in the order of their pids
    uint64_t round;
    uint64_t round_ns; // when the round before began
    uint64_t round_ticks;
    bool follows_children;
};

typedef void process_visitor(void *context, struct watched_process *process);

void tasks_deinit(struct tasks *tasks);
// Takes the next readings. Each process that is watched is visited right after its own.
void tasks_advance(struct tasks *tasks, process_visitor *visit, void *context);

// Makes the thread's next interval start now, as that of a counter just attached to it does.
void thread_restart_interval(const struct watched_process *process, struct watched_thread *thread);
void thread_detach(struct watched_thread *thread);
void process_detach(struct watched_process *process);
