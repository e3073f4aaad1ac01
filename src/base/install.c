#include "base/install.h"

#include <libgen.h>
#include <sys/auxv.h>

#include "base/cleanup.h"
#include "base/memory.h"

char *install_path(const char *relative)
{
    // A chroot may have no /proc.
    const char *as_started = (const char *)getauxval(AT_EXECFN);
    CLEANUP_FREE char *program =
        realpath("/proc/self/exe", NULL) ?: realpath(as_started, NULL) ?: text_copy(as_started);
    return text_format("%s/%s", dirname(dirname(program)), relative);
}
