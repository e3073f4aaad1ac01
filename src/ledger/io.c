#include "ledger/io.h"

#include <fcntl.h>

#include "base/raw_syscall.h"
#include "base/raw_text.h"

// The lines of /proc/PID/io, which are "NAME: NUMBER".
enum {
    LINE_READ,
    LINE_WRITTEN,
    LINE_STORAGE_READ = 4,
    LINE_STORAGE_WRITTEN,
    LINE_COUNT,
};

void ledger_io_read(struct ledger_io *io, int32_t pid)
{
    char text[256];
    struct raw_text path = RAW_TEXT(text);
    raw_text_add(&path, pid ? "/proc/" : "/proc/self");
    if (pid)
        raw_text_add_number(&path, (uint64_t)pid);
    raw_text_add(&path, "/io");
    long fd = raw_syscall(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    long size = raw_syscall(SYS_read, fd, text, sizeof text - 1);
    raw_syscall(SYS_close, fd);
    text[size > 0 ? size : 0] = '\0';
    uint64_t numbers[LINE_COUNT];
    const char *at = text;
    for (int line = 0; line < LINE_COUNT; line++) {
        while (*at && *at != ' ')
            at++;
        if (!*at++)
            return;
        numbers[line] = raw_text_read_number(&at, 10);
    }
    *io = (struct ledger_io){true, numbers[LINE_READ], numbers[LINE_WRITTEN],
                             numbers[LINE_STORAGE_READ], numbers[LINE_STORAGE_WRITTEN]};
}
