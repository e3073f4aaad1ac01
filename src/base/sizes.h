// Sizes as users write them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// From text such as 4096, 48K, 500MB or 1.5GiB. The prefixes are powers of 1024.
bool size_parse(const char *text, uint64_t *bytes);
