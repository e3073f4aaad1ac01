// Writes a counting report as PS_HWPC_FORMAT and PS_HWPC_ANNOTATION ask.
#pragma once

#include "older/perfsuite/report.h"

// To PREFIX.PID.xml, or for a thread after the first PREFIX.THREAD.PID.xml; text ends in .txt. With
// no prefix it takes PS_HWPC_FILE, or else the program's name.
MUST_USE struct error *perfsuite_file_write(struct report_source source, const char *prefix);
