// What a running process has mapped, as /proc tells it.
#pragma once

#include "base/proc.h"

// In order of address. It owns the paths.
typedef ARRAY(struct maps_line) process_maps;

// Empty if the process has ended, or is hidden from us. Code that the program has moved into huge
// pages is given as a mapping of the file that it came from.
process_maps process_maps_read(pid_t pid);
void process_maps_deinit(process_maps *maps);

// An O_PATH descriptor of the very file that is mapped, as the process sees its file systems; or
// -1. The path may be another user's to choose, so it opens nothing that might be a device.
int process_maps_locate(pid_t pid, const struct maps_line *mapping);
