// What a process image tells the next one across exec.
//
// To start a program under the translator, exec libexec/fathom/fathom-exact by its absolute path,
// with the program's own arguments, and its environment followed by one more entry: the handoff.
// The translator removes that entry before the program starts.
#pragma once

#include <linux/limits.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/raw_text.h"

#define HANDOFF_PREFIX "FATHOM_HANDOFF="

enum {
    HANDOFF_CAPACITY = 3 * PATH_MAX + 256
};

struct handoff {
    const char *folder;        // the job's ledger folder, absolute
    const char *library;       // the absolute path of Zydis, the decoder
    const char *program;       // as given to execve: found on the PATH already, maybe a script
    uint64_t sample_period_ns; // 0: no sampling
    uint64_t collector_pid;
    // The launcher leaves the rest zero.
    uint64_t start_ns;
    uint64_t generation;
    // The ELF file to load, which the previous image has checked: for the translator the program,
    // and in a container the agent itself.
    uint64_t checked_fd_plus_1;
    uint64_t channel;   // the descriptor of ledger/channel.h, or 0
    uint64_t is_escort; // see starters.h
};

// Writes the whole environment entry; see `entry->truncated`.
void handoff_write(const struct handoff *handoff, struct raw_text *entry);
// Splits `entry` in place; the handoff's strings point into it. False if it is no handoff.
bool handoff_read(struct handoff *handoff, char *entry);
