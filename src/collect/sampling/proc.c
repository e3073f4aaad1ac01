#include "collect/sampling/proc.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/raw_syscall.h"

// Fields of /proc/PID/stat, as proc(5) numbers them.
enum {
    STAT_STATE = 3,
    STAT_USER_TIME = 14,
    STAT_THREADS = 20,
    STAT_START_TIME = 22,
    STAT_SIZE = 1024,
};

int proc_open(pid_t pid, pid_t tid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    return open(path, O_RDONLY | O_CLOEXEC);
}

bool proc_read(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);
    text[MAX_OF(length, 0)] = '\0';
    return length > 0;
}

bool proc_read_schedule(int fd, struct schedule *schedule)
{
    char text[80], *at = text;
    if (!proc_read(fd, text, sizeof text))
        return false;
    schedule->cpu_ns = strtoull(at, &at, 10);
    schedule->preempted_ns = strtoull(at, &at, 10);
    schedule->turns = strtoull(at, &at, 10);
    return schedule->turns > 0; // a kernel that keeps no such figures gives zeros
}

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

static char *skip_fields(char *text, int count)
{
    while (count-- > 0) {
        text += strspn(text, " ");
        text += strcspn(text, " ");
    }
    return text + strspn(text, " ");
}

bool proc_visit_code(pid_t pid, ino_t inode, code_visitor *visit, void *context)
{
    static char generated[] = "[generated]";
    CLEANUP_FREE char *path = text_format("/proc/%d/maps", pid);
    CLEANUP_FCLOSE FILE *maps = fopen(path, "re");
    CLEANUP_FREE char *line = NULL;
    size_t size = 0;
    bool found = false;
    uint64_t now = clock_monotonic_ns();
    // START-END PERMISSIONS OFFSET DEVICE INODE PATH
    while (maps && getline(&line, &size, maps) > 0) {
        char *at = line;
        line[strcspn(line, "\n")] = '\0';
        struct reader_module mapping = {.start = strtoull(at, &at, 16), .mapped_ns = now};
        mapping.end = strtoull(at + 1, &at, 16);
        mapping.file_offset = strtoull(skip_fields(line, 2), NULL, 16);
        mapping.path = skip_fields(line, 5);
        found |= strtoull(skip_fields(line, 4), NULL, 10) == inode;
        if (mapping.path[0] != '/' && strcmp(mapping.path, "[vdso]") != 0)
            mapping.path = generated;
        if (at[strlen(" rw")] == 'x')
            visit(context, &mapping);
    }
    return found;
}

// The fields from the state on, or NULL. The name before them may hold anything.
static char *read_stat(pid_t pid, pid_t tid, char text[STAT_SIZE])
{
    CLEANUP_CLOSE int fd = proc_open(pid, tid, "stat");
    char *name_end = proc_read(fd, text, STAT_SIZE) ? strrchr(text, ')') : NULL;
    return name_end ? skip_fields(name_end, 1) : NULL;
}

static uint64_t stat_number(char *state, int field)
{
    return strtoull(skip_fields(state, field - STAT_STATE), NULL, 10);
}

static uint64_t stat_ns(char *state, int field)
{
    return stat_number(state, field) * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
}

uint64_t proc_start_ns(pid_t pid)
{
    char text[STAT_SIZE];
    char *state = read_stat(pid, pid, text);
    // A main thread that ends before the others is a zombie too.
    if (!state || (*state == 'Z' && stat_number(state, STAT_THREADS) <= 1))
        return 0;
    uint64_t suspended_ns = raw_clock_ns(CLOCK_BOOTTIME) - clock_monotonic_ns();
    return stat_ns(state, STAT_START_TIME) - suspended_ns;
}

uint64_t proc_user_time_ns(pid_t pid, pid_t tid)
{
    char text[STAT_SIZE];
    char *state = read_stat(pid, tid, text);
    return state ? stat_ns(state, STAT_USER_TIME) : 0;
}
