// When a file was last written, by its file server's clock.
#pragma once

#include <stdint.h>

// In nanoseconds since 1970; 0 if the file cannot be opened.
int64_t file_time_ns(const char *path);
void file_time_set(const char *path, int64_t time_ns);
