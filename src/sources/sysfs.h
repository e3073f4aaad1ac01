// Reads /sys, or the tree that FATHOM_SYSFS_ROOT names in its place. Paths are relative to it, and
// results belong to the arena.
#pragma once

#include "catalog/names.h"

#define SYSFS_PMUS "bus/event_source/devices"

const char *sysfs_path(struct arena *arena, const char *relative);
// The file's first line, or NULL if it cannot be read.
const char *sysfs_read(struct arena *arena, const char *format, ...) PRINTF_LIKE(2);
// Adds the folder's entries in order. False if it cannot be read.
bool sysfs_list(struct arena *arena, const char *folder, name_list *names);

// Reads the next "N" or "N-M" of a list such as "0-7,16" and moves past it. False at the end.
bool sysfs_next_range(const char **list, unsigned long *first, unsigned long *last);
