// Writes an older tool's report.
#pragma once

#include <stdio.h>

#include "base/error.h"

typedef void report_printer(const void *report, FILE *out);

// If the file cannot be written, the report goes to standard error: the run may have taken days.
MUST_USE struct error *report_file_write(const char *path, report_printer *print,
                                         const void *report);
