#include "older/report_file.h"

#include <errno.h>
#include <stdbool.h>

struct error *report_file_write(const char *path, report_printer *print, const void *report)
{
    FILE *file = fopen(path, "we");
    if (file) {
        print(report, file);
        bool failed = ferror(file);
        if (fclose(file) == 0 && !failed)
            return NULL;
    }
    struct error *error = error_from_errno(errno, "cannot write %s", path);
    print(report, stderr);
    return error;
}
