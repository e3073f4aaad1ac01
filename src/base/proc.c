#include "base/proc.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>

#include "base/cleanup.h"

static __thread int failure;

static void note_errno(void)
{
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        failure = errno;
}

int proc_take_failure(void)
{
    int taken = failure;
    failure = 0;
    return taken;
}

bool proc_list(pid_t pid, pid_list *ids)
{
    CLEANUP_FREE char *path = pid ? text_format("/proc/%d/task", pid) : text_copy("/proc");
    DIR *folder = opendir(path);
    if (!folder) {
        note_errno();
        failure = pid ? failure : errno;
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (isdigit((unsigned char)entry->d_name[0]))
            *array_push(ids) = (pid_t)strtol(entry->d_name, NULL, 10);
    closedir(folder);
    return true;
}

int proc_open(pid_t pid, pid_t tid, const char *name)
{
    char path[64];
    if (tid)
        snprintf(path, sizeof path, "/proc/%d/task/%d/%s", pid, tid, name);
    else
        snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        note_errno();
    return fd;
}

FILE *proc_open_stream(pid_t pid, const char *name)
{
    int fd = proc_open(pid, 0, name);
    return fd < 0 ? NULL : memory_checked(fdopen(fd, "r"));
}

bool proc_read(int fd, char *text, size_t size)
{
    ssize_t length = pread(fd, text, size - 1, 0);
    text[MAX_OF(length, 0)] = '\0';
    return length > 0;
}

bool proc_read_file(pid_t pid, pid_t tid, const char *name, char *text, size_t size)
{
    CLEANUP_CLOSE int fd = proc_open(pid, tid, name);
    return proc_read(fd, text, size);
}

bool proc_read_stat(pid_t pid, pid_t tid, struct proc_stat *stat)
{
    char text[1024];
    // The name may hold brackets and line ends, and nothing after it does.
    char *name = proc_read_file(pid, tid, "stat", text, sizeof text) ? strchr(text, '(') : NULL;
    char *at = name ? strrchr(name, ')') : NULL;
    if (!at || strlen(at) < strlen(") S "))
        return false;
    *stat = (struct proc_stat){.state = at[2]};
    memcpy(stat->comm, name + 1, MIN_OF((size_t)(at - name - 1), sizeof stat->comm - 1));
    at += strlen(") S");
    for (int i = STAT_PARENT; i <= STAT_PROCESSOR; i++)
        stat->fields[i] = strtoull(at, &at, 10);
    return true;
}

// A thread gives up its memory a little before it becomes a zombie.
static bool has_memory(pid_t pid, pid_t tid)
{
    struct proc_stat stat;
    return proc_read_stat(pid, tid, &stat) && stat.fields[STAT_MAPPED_BYTES];
}

pid_t proc_live_thread(pid_t pid)
{
    CLEANUP(pid_list_deinit) pid_list tids = {0};
    if (has_memory(pid, pid) || !proc_list(pid, &tids))
        return pid;
    array_for_each (tid, &tids)
        if (has_memory(pid, *tid))
            return *tid;
    return pid;
}

uint64_t proc_ticks_ns(uint64_t ticks)
{
    return ticks * (1000000000 / (uint64_t)sysconf(_SC_CLK_TCK));
}

bool proc_read_schedule(int fd, struct schedule *schedule)
{
    char text[80], *at = text;
    if (!proc_read(fd, text, sizeof text))
        return false;
    schedule->cpu_ns = strtoull(at, &at, 10);
    schedule->preempted_ns = strtoull(at, &at, 10);
    schedule->slices = strtoull(at, &at, 10);
    return schedule->slices > 0; // a kernel that keeps no such figures gives zeros
}

// START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH
struct maps_line proc_parse_maps_line(char *line)
{
    char *at = line;
    line[strcspn(line, "\n")] = '\0';
    struct maps_line mapping = {.start = strtoull(at, &at, 16)};
    mapping.end = strtoull(at + 1, &at, 16);
    mapping.executable = at[strlen(" rw")] == 'x';
    mapping.file_offset = strtoull(at + strlen(" rwxp"), &at, 16);
    mapping.inode = strtoull(strchrnul(at + 1, ' '), &at, 10);
    mapping.path = at + strspn(at, " ");
    return mapping;
}
