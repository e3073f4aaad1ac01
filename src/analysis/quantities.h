// What a name stands for in one profile. A report asks each of its rows for a hundred readings, so
// the catalog's names are looked up once for all rows.
#pragma once

#include "catalog/catalog.h"
#include "profile/reader.h"

// These are not only read from the profile's counts, but also worked out from its times.
enum quantity_kind {
    QUANTITY_PLAIN,
    QUANTITY_WALL_SECONDS,
    QUANTITY_CPU_SECONDS,
    QUANTITY_SIMULATION_SECONDS,
    QUANTITY_CYCLES,
    QUANTITY_CLOCK_HZ,
};

struct quantity {
    const char *name;
    profile_id id; // 0 if the profile has not recorded it
    enum quantity_kind kind;
};

struct quantities {
    struct quantity *by_definition;
    profile_id instructions;
};

void quantities_init(struct quantities *quantities, const struct profile *profile,
                     const struct catalog *catalog, struct arena *arena);

struct quantity quantity_named(const struct profile *profile, const char *name);
// The id of a quantity that the profile has recorded, or 0.
profile_id quantity_find(const struct profile *profile, const char *name);
