#include "loader/program_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/raw_syscall.h"
#include "base/raw_text.h"
#include "base/text.h"
#include "loader/elf_file.h"
#include "loader/file_writers.h"

// What open_executable gives for a file that the kernel can run, but that we cannot open.
enum {
    CANNOT_READ = INT_MIN
};

// Opening a device or a pipe could block or have effects, so only a regular file is opened.
static long open_executable(int folder, const char *path, int flags, struct stat *status)
{
    char link[64];
    long result = raw_syscall(SYS_newfstatat, folder, path, status, flags);
    if (result < 0 || !S_ISREG(status->st_mode))
        return result < 0 ? result : -EACCES;
    if (!path[0]) {
        struct raw_text text = RAW_TEXT(link);
        raw_text_add(&text, "/proc/thread-self/fd/");
        raw_text_add_number(&text, (uint64_t)folder);
        path = link;
    }
    if (raw_syscall(SYS_faccessat, folder, path, X_OK) < 0)
        return -EACCES;
    long fd = raw_syscall(SYS_openat, folder, path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? CANNOT_READ : fd;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

// As the kernel reads it: the interpreter, and the rest of the line as one argument.
static bool parse_script(struct script *script)
{
    char *end = script->line + 2;
    while (end < script->line + SCRIPT_LINE_SIZE - 1 && *end && *end != '\n')
        end++;
    bool is_cut = *end && *end != '\n';
    *end = '\0';
    char *at = script->line + 2;
    while (is_blank(*at))
        at++;
    script->interpreter = at;
    while (*at && !is_blank(*at))
        at++;
    if (at == script->interpreter || (is_cut && at == end))
        return false;
    while (end > at && is_blank(end[-1]))
        *--end = '\0';
    while (is_blank(*at))
        *at++ = '\0';
    script->argument = *at ? at : NULL;
    return true;
}

static bool read_script(struct script *script, int fd, bool like_shell)
{
    memset(script, 0, sizeof *script);
    long size = raw_syscall(SYS_pread64, fd, script->line, SCRIPT_LINE_SIZE, 0);
    if (starts_with(script->line, "#!"))
        return parse_script(script);
    script->interpreter = "/bin/sh";
    return like_shell && (long)strlen(script->line) == size;
}

void program_file_open(struct program_file *file, enum monitor_kind monitor, int folder,
                       const char *path, int flags, bool like_shell)
{
    file->fd = -1;
    file->error = 0;
    // The kernel refuses a script that its interpreter could not open by that name.
    bool may_be_script =
        folder == AT_FDCWD || path[0] == '/' || raw_syscall(SYS_fcntl, folder, F_GETFD) == 0;
    for (file->script_count = 0;; file->script_count++) {
        struct stat status = {0};
        long fd = open_executable(folder, path, flags, &status);
        if (fd >= 0 && monitor == MONITOR_TRANSLATOR && file_has_writer((int)fd)) {
            raw_syscall(SYS_close, fd);
            fd = -ETXTBSY;
        }
        if (fd < 0) {
            file->error = fd == CANNOT_READ ? 0 : (int)-fd;
            file->obstacle = LEDGER_NOTE_UNREADABLE;
            return;
        }
        if (is_measurable((int)fd, &status, monitor, &file->obstacle)) {
            file->fd = (int)fd;
            return;
        }
        struct script *script = &file->scripts[file->script_count];
        bool is_script = may_be_script && file->script_count < PROGRAM_MOST_SCRIPTS &&
                         read_script(script, (int)fd, like_shell && !file->script_count);
        if (!is_script && !elf_starts_file((int)fd))
            file->error = ENOEXEC;
        raw_syscall(SYS_close, fd);
        if (!is_script)
            return;
        folder = AT_FDCWD;
        path = script->interpreter;
        flags = 0;
    }
}

const char **program_file_arguments(const struct program_file *file, const char *name,
                                    const char **arguments)
{
    if (file->script_count)
        arguments[0] = name;
    for (unsigned i = 0; i < file->script_count; i++) {
        if (file->scripts[i].argument)
            *--arguments = file->scripts[i].argument;
        *--arguments = file->scripts[i].interpreter;
    }
    return arguments;
}
