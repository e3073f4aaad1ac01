// What the translator reads from /proc/self.
#pragma once

#include "exact/process.h"

struct proc_mapping {
    struct range range;
    uint64_t file_offset;
    int protection; // 0 if nothing is mapped there
    bool shared;
    char path[PATH_MAX];
};

// False if the list of mappings cannot be read.
bool proc_find_mapping(uint64_t address, struct proc_mapping *mapping);
// The mapped file, for the caller to close, or a negative number.
int proc_open_mapping(const struct proc_mapping *mapping);
// Whether a file is mapped at `address`, and has another byte there than memory has.
bool proc_differs_from_file(uint64_t address);
bool proc_path_of_descriptor(int fd, char path[PATH_MAX]);

struct proc_blocked_call {
    long number; // -1 if the thread is in none
    uint64_t arguments[6];
    uint64_t stack_pointer;
    uint64_t pc;
};

// Of a thread of this process.
bool proc_read_blocked_call(int32_t tid, struct proc_blocked_call *call);
bool proc_has_ended(int32_t tid);
// How long ago it last ran, or a little less; 0 if the kernel does not tell.
uint64_t proc_time_asleep_ns(int32_t tid);

// The rest of `path` if it is in this process's own folder, or else NULL.
const char *proc_own_entry(const char *path);

// A container may have no /proc.
bool proc_is_mounted(void);
