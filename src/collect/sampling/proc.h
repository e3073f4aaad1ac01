// What sampling takes from /proc.
#pragma once

#include "base/proc.h"
#include "ledger/reader/reader.h"
#include "symbols/unwind/frame_rules.h"

// From a thread's `syscall` file. False unless the thread is blocked.
bool proc_read_blocked_frame(int fd, struct frame *frame);

typedef void code_visitor(void *context, struct reader_module *mapping);

// Visits the executable mappings, which lack build ids. Returns whether the process also maps the
// file with that inode.
bool proc_visit_code(pid_t pid, ino_t inode, code_visitor *visit, void *context);

// When the process was forked, to the kernel's tick; 0 if it has ended.
uint64_t proc_start_ns(pid_t pid);
// To the kernel's tick.
uint64_t proc_user_time_ns(pid_t pid, pid_t tid);
