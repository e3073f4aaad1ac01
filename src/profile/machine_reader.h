// The reader's queries for profile/machine.h. Private to this folder.
#pragma once

#include "profile/cursor.h"
#include "profile/reader.h"

void read_memory_meter(struct profile *profile, struct row *row);
void read_memory_note(struct profile *profile, struct row *row);
void read_channel(struct profile *profile, struct row *row);
void read_background(struct profile *profile, struct row *row);
void read_roof(struct profile *profile, struct row *row);

#define MACHINE_QUERIES                                                                          \
    {"SELECT host, controllers, lacks_channels, reason, remedy FROM memory_meter",               \
     read_memory_meter},                                                                         \
        {"SELECT host, message FROM memory_note", read_memory_note},                             \
        {"SELECT host, socket, number, seconds, total_bytes, read_bytes, write_bytes, estimate," \
         " partial, reason FROM channel ORDER BY host, socket, number",                          \
         read_channel},                                                                          \
        {"SELECT host, cpus, seconds, least, most, most_in_a_channel, busy FROM background",     \
         read_background},                                                                       \
    {                                                                                            \
        "SELECT host, name, vector_bits, fma, cache_bytes, data_bytes, kernel, one_core, "       \
        "all_cores,"                                                                             \
        " cores, cpus, busy FROM roof",                                                          \
            read_roof                                                                            \
    }

void machines_deinit(struct profile *profile);
