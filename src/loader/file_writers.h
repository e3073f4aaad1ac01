// The kernel refuses to exec a file that is open for writing. The translator loads programs itself,
// and so has to ask.
#pragma once

#include <stdbool.h>

// Whether an exec of the file would fail with ETXTBSY. `fd` is open for reading.
bool file_has_writer(int fd);
