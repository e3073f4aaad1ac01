#include "runtime/regions/perf_page.h"

#include <errno.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "base/raw_syscall.h"

static size_t page_size;
static long first_seccomp_mode;

__attribute__((constructor(101))) static void start(void)
{
    page_size = getauxval(AT_PAGESZ);
    first_seccomp_mode = raw_syscall(SYS_prctl, PR_GET_SECCOMP);
}

long perf_page_open_event(const struct perf_event_attr *attr)
{
    // A filter of the program's own may answer by killing it.
    if (raw_syscall(SYS_prctl, PR_GET_SECCOMP) != first_seccomp_mode)
        return -EPERM;
    return raw_syscall(SYS_perf_event_open, attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

perf_page *perf_page_map(long fd)
{
    long address = raw_syscall(SYS_mmap, 0, page_size, PROT_READ, MAP_SHARED, fd, 0);
    return raw_failed(address) ? NULL : (perf_page *)address;
}

void perf_page_unmap(perf_page *page)
{
    if (page)
        raw_syscall(SYS_munmap, page, page_size);
}
