#include "top/views.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

struct error *file_output_init(struct output *output, const char *path)
{
    struct stat status;
    // Opening a pipe would wait for its reader.
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return error_create("cannot write %s: it is not a regular file", path);
    return output_init(output, path, "");
}

struct error *flush_stdout(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return NULL;
    return error_from_errno(errno, "cannot write the output");
}
