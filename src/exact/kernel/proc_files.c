#include "exact/kernel/proc_files.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "base/raw_lines.h"
#include "base/raw_syscall.h"
#include "base/raw_text.h"
#include "ledger/channel.h"

// The mapping's range starts as the address that is sought.
static bool read_mapping(const char *line, void *state)
{
    struct proc_mapping *mapping = state;
    struct range range = {.start = raw_text_read_number(&line, 16)};
    if (*line++ != '-')
        return false;
    range.end = raw_text_read_number(&line, 16);
    if (!range_holds(range, mapping->range.start))
        return range.start > mapping->range.start;
    const char *access = raw_after_field(line);
    line = raw_after_field(access);
    mapping->range = range;
    mapping->protection = (access[0] == 'r' ? PROT_READ : 0) | (access[1] == 'w' ? PROT_WRITE : 0) |
                          (access[2] == 'x' ? PROT_EXEC : 0);
    mapping->shared = access[3] == 's';
    mapping->file_offset = raw_text_read_number(&line, 16);
    raw_text_add(&RAW_TEXT(mapping->path), raw_after_field(raw_after_field(raw_after_field(line))));
    return true;
}

bool proc_find_mapping(uint64_t address, struct proc_mapping *mapping)
{
    mapping->range.start = address;
    mapping->protection = 0;
    return raw_each_line("/proc/thread-self/maps", read_mapping, mapping) ||
           raw_each_line_of(channel_ask(CHANNEL_OPEN_MAPS, -1), read_mapping, mapping);
}

int proc_open_mapping(const struct proc_mapping *mapping)
{
    // Opening a device could have effects.
    if (mapping->path[0] != '/' || starts_with(mapping->path, "/dev/"))
        return -1;
    return (int)raw_syscall(SYS_openat, AT_FDCWD, mapping->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

bool proc_differs_from_file(uint64_t address)
{
    struct proc_mapping mapping;
    int fd = proc_find_mapping(address, &mapping) && mapping.protection
                 ? proc_open_mapping(&mapping)
                 : -1;
    if (fd < 0)
        return false;
    uint8_t in_memory = *(const uint8_t *)address, in_file = in_memory;
    raw_syscall(SYS_pread64, fd, &in_file, 1, mapping.file_offset + address - mapping.range.start);
    raw_syscall(SYS_close, fd);
    return in_file != in_memory;
}

bool proc_path_of_descriptor(int fd, char path[PATH_MAX])
{
    char link[64];
    struct raw_text text = RAW_TEXT(link);
    raw_text_add(&text, "/proc/thread-self/fd/");
    raw_text_add_number(&text, (uint64_t)fd);
    long length = raw_syscall(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    path[length > 0 ? length : 0] = '\0';
    if (length <= 0 && !channel_name_file(fd, path))
        return false;
    channel_restore_path(path);
    return true;
}

static bool each_line_of_thread(int32_t tid, const char *name,
                                bool (*visit)(const char *line, void *state), void *state)
{
    char path[64];
    struct raw_text text = RAW_TEXT(path);
    raw_text_add(&text, "/proc/self/task/");
    raw_text_add_number(&text, (uint64_t)tid);
    raw_text_add(&text, name);
    return raw_each_line(path, visit, state);
}

static bool read_state(const char *line, void *ended)
{
    if (!starts_with(line, "State:"))
        return false;
    *(bool *)ended = starts_with(line, "State:\tZ") || starts_with(line, "State:\tX");
    return true;
}

bool proc_has_ended(int32_t tid)
{
    bool ended = false;
    each_line_of_thread(tid, "/status", read_state, &ended);
    return ended;
}

static uint64_t next_hexadecimal(const char **line)
{
    *line = raw_after_field(*line) + strlen("0x");
    return raw_text_read_number(line, 16);
}

// The line is "running", or starts with -1, unless the thread is blocked in a call.
static bool read_call(const char *line, void *state)
{
    struct proc_blocked_call *call = state;
    *call = (struct proc_blocked_call){.number = -1};
    if (*line < '0' || *line > '9')
        return true;
    call->number = (long)raw_text_read_number(&line, 10);
    for (size_t i = 0; i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = next_hexadecimal(&line);
    call->stack_pointer = next_hexadecimal(&line);
    call->pc = next_hexadecimal(&line);
    return true;
}

bool proc_read_blocked_call(int32_t tid, struct proc_blocked_call *call)
{
    return each_line_of_thread(tid, "/syscall", read_call, call);
}

// The line has the name, a colon, and milliseconds with six decimals.
static bool read_last_run(const char *line, void *ns)
{
    if (!starts_with(line, "se.exec_start"))
        return false;
    line = raw_after_field(raw_after_field(line));
    *(uint64_t *)ns = raw_text_read_number(&line, 10) * 1000000;
    line++;
    *(uint64_t *)ns += raw_text_read_number(&line, 10);
    return true;
}

// The thread's name may hold anything, so fields are counted from its last parenthesis.
static bool read_cpu(const char *line, void *cpu)
{
    enum {
        FIELDS_AFTER_NAME = 37
    };
    const char *field = line + strlen(line);
    while (field > line && *field != ')')
        field--;
    for (int i = 0; i < FIELDS_AFTER_NAME; i++)
        field = raw_after_field(field);
    *(uint64_t *)cpu = raw_text_read_number(&field, 10);
    return false;
}

// The scheduler notes when each thread last ran, by a clock that is each CPU's own. To read the
// present time on that clock, we run on the same CPU for a moment.
uint64_t proc_time_asleep_ns(int32_t tid)
{
    enum {
        MOST_CPUS = 8192
    };
    uint64_t usual[MOST_CPUS / 64] = {0}, only[MOST_CPUS / 64] = {0};
    uint64_t cpu = MOST_CPUS, then_ns = 0, now_ns = 0;
    each_line_of_thread(tid, "/stat", read_cpu, &cpu);
    each_line_of_thread(tid, "/sched", read_last_run, &then_ns);
    if (cpu >= MOST_CPUS || !then_ns ||
        raw_syscall(SYS_sched_getaffinity, 0, sizeof usual, usual) < 0)
        return 0;
    only[cpu / 64] = UINT64_C(1) << cpu % 64;
    if (raw_syscall(SYS_sched_setaffinity, 0, sizeof only, only) != 0)
        return 0;
    // Reading the thread's CPU clock brings the scheduler's note up to date.
    raw_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    raw_each_line("/proc/thread-self/sched", read_last_run, &now_ns);
    raw_syscall(SYS_sched_setaffinity, 0, sizeof usual, usual);
    return now_ns - MIN_OF(now_ns, then_ns);
}

bool proc_is_mounted(void)
{
    return raw_syscall(SYS_faccessat, AT_FDCWD, "/proc/self", F_OK) == 0;
}

const char *proc_own_entry(const char *path)
{
    if (starts_with(path, "/proc/self/"))
        return path + strlen("/proc/self/");
    if (starts_with(path, "/proc/thread-self/"))
        return path + strlen("/proc/thread-self/");
    if (!starts_with(path, "/proc/"))
        return NULL;
    path += strlen("/proc/");
    uint64_t pid = raw_text_read_number(&path, 10);
    if (*path++ != '/' || pid != (uint64_t)raw_syscall(SYS_getpid))
        return NULL;
    if (!starts_with(path, "task/"))
        return path;
    path += strlen("task/");
    raw_text_read_number(&path, 10);
    return *path == '/' ? path + 1 : NULL;
}
