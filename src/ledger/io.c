#include "ledger/io.h"

#include <errno.h>
#include <fcntl.h>

#include "base/raw_syscall.h"
#include "base/raw_text.h"
#include "base/text.h"

// The lines of /proc/PID/io, which are "NAME: NUMBER".
enum {
    LINE_READ,
    LINE_WRITTEN,
    LINE_STORAGE_READ = 4,
    LINE_STORAGE_WRITTEN,
    LINE_COUNT,
};

static long open_io(uint64_t id)
{
    char text[32];
    struct raw_text path = RAW_TEXT(text);
    raw_text_add(&path, id ? "/proc/" : "/proc/self");
    if (id)
        raw_text_add_number(&path, id);
    raw_text_add(&path, "/io");
    return raw_syscall(SYS_openat, AT_FDCWD, text, O_RDONLY | O_CLOEXEC);
}

// The calling thread's id as /proc knows it, which is not gettid's in another PID namespace.
static uint64_t own_id_in_proc(void)
{
    char link[32] = "";
    raw_syscall(SYS_readlinkat, AT_FDCWD, "/proc/thread-self", link, sizeof link - 1);
    const char *id = path_file_name(link);
    return raw_text_read_number(&id, 10);
}

void ledger_io_read(struct ledger_io *io, int32_t pid)
{
    char text[256];
    long fd = open_io((uint64_t)pid);
    // Once the main thread has ended, its files belong to root.
    if (fd == -EACCES && !pid)
        fd = open_io(own_id_in_proc());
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
