#include "runtime/agent/environment.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

#include "base/raw_syscall.h"
#include "loader/native_exec.h"

// Fields of /proc/self/stat, as proc(5) numbers them.
enum stat_field {
    STAT_STATE = 3,
    STAT_START_CODE = 26,
    STAT_END_CODE,
    STAT_START_STACK,
    STAT_START_DATA = 45,
    STAT_END_DATA,
    STAT_START_BRK,
    STAT_ARG_START,
    STAT_ARG_END,
    STAT_ENV_START,
    STAT_FIELD_COUNT,
};

static bool read_stat(uint64_t fields[STAT_FIELD_COUNT])
{
    char text[1280] = "";
    long fd = raw_syscall(SYS_openat, AT_FDCWD, "/proc/self/stat", O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    raw_syscall(SYS_read, fd, text, sizeof text - 1);
    raw_syscall(SYS_close, fd);
    const char *at = strrchr(text, ')');
    for (int i = STAT_STATE; at && i < STAT_FIELD_COUNT; i++) {
        at = strchr(at, ' ');
        if (at++)
            fields[i] = raw_text_read_number(&at, 10);
        else
            return false;
    }
    return at != NULL;
}

// Shortens /proc/PID/environ. Where the kernel refuses, that file ends in empty entries.
static void set_environment_end(const char *end)
{
    uint64_t stat[STAT_FIELD_COUNT];
    if (!read_stat(stat))
        return;
    struct prctl_mm_map map = {
        .start_code = stat[STAT_START_CODE],
        .end_code = stat[STAT_END_CODE],
        .start_data = stat[STAT_START_DATA],
        .end_data = stat[STAT_END_DATA],
        .start_brk = stat[STAT_START_BRK],
        .brk = (uint64_t)raw_syscall(SYS_brk, 0),
        .start_stack = stat[STAT_START_STACK],
        .arg_start = stat[STAT_ARG_START],
        .arg_end = stat[STAT_ARG_END],
        .env_start = stat[STAT_ENV_START],
        .env_end = (uintptr_t)end,
        .exe_fd = UINT32_MAX,
    };
    raw_syscall(SYS_prctl, PR_SET_MM, PR_SET_MM_MAP, &map, sizeof map);
}

bool environment_take_handoff(char **envp, struct handoff *handoff)
{
    static char copy[HANDOFF_CAPACITY];
    size_t count = 0;
    while (envp[count])
        count++;
    if (count < 2)
        return false;
    char **ours = &envp[count - 2];
    raw_text_add(&RAW_TEXT(copy), ours[1]);
    if (strncmp(ours[0], NATIVE_PRELOAD_PREFIX, strlen(NATIVE_PRELOAD_PREFIX)) != 0 ||
        !handoff_read(handoff, copy))
        return false;
    set_environment_end(ours[0]);
    memset(ours[0], 0, strlen(ours[0]));
    memset(ours[1], 0, strlen(ours[1]));
    // Some runtimes look for the auxiliary vector just past the environment. The two words that
    // fall free become an entry of it that means nothing.
    ours[0] = NULL;
    ours[1] = (char *)AT_IGNORE;
    return true;
}
