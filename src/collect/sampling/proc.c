#include "collect/sampling/proc.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/raw_syscall.h"
#include "symbols/process_maps.h"

// The line is "running", or ends in the stack pointer and the program counter.
bool proc_read_blocked_frame(int fd, struct frame *frame)
{
    char text[256];
    char *last = proc_read(fd, text, sizeof text) ? strrchr(text, ' ') : NULL;
    const char *before = last ? memrchr(text, ' ', (size_t)(last - text)) : NULL;
    if (!before)
        return false;
    *frame = (struct frame){.pc = strtoull(last, NULL, 16), .known = 1U << SAMPLE_STACK_POINTER};
    frame->registers[SAMPLE_STACK_POINTER] = strtoull(before, NULL, 16);
    return frame->pc != 0;
}

bool proc_visit_code(pid_t pid, ino_t inode, code_visitor *visit, void *context)
{
    static char generated[] = "[generated]";
    uint64_t now = clock_monotonic_ns();
    CLEANUP(process_maps_deinit) process_maps maps = process_maps_read(pid);
    bool found = false;
    array_for_each (mapping, &maps) {
        bool is_named = mapping->path[0] == '/' || strcmp(mapping->path, "[vdso]") == 0;
        found |= mapping->inode == inode;
        if (mapping->executable)
            visit(context, &(struct reader_module){
                               .start = mapping->start,
                               .end = mapping->end,
                               .file_offset = mapping->file_offset,
                               .path = is_named ? mapping->path : generated,
                               .mapped_ns = now,
                           });
    }
    return found;
}

uint64_t proc_start_ns(pid_t pid)
{
    struct proc_stat stat;
    // A main thread that ends before the others is a zombie too.
    if (!proc_read_stat(pid, pid, &stat) || (stat.state == 'Z' && stat.fields[STAT_THREADS] <= 1))
        return 0;
    uint64_t suspended_ns = raw_clock_ns(CLOCK_BOOTTIME) - clock_monotonic_ns();
    return proc_ticks_ns(stat.fields[STAT_START_TIME]) - suspended_ns;
}

uint64_t proc_user_time_ns(pid_t pid, pid_t tid)
{
    struct proc_stat stat;
    return proc_read_stat(pid, tid, &stat) ? proc_ticks_ns(stat.fields[STAT_USER_TIME]) : 0;
}
