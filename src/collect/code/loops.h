// Finds the loops that did a noticeable part of a run's floating-point work.
#pragma once

#include "collect/code/module_counts.h"
#include "profile/writer.h"

void loops_write(const struct module_counts *executed, uint64_t superblock_flops,
                 struct profile_writer *writer);
