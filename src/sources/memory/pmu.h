// What sysfs says of one memory controller's PMU. Private to this folder.
#pragma once

#include "sources/memory/controllers.h"

// A PMU exists once on each socket, and is reached through one CPU there.
struct pmu_seat {
    int socket;
    int cpu;
    const char *problem; // or NULL
};

typedef ARRAY(struct pmu_seat) pmu_seat_list;

static inline void pmu_seat_list_deinit(pmu_seat_list *seats)
{
    array_deinit(seats);
}

MUST_USE struct error *pmu_find_seats(const char *pmu, struct arena *arena, pmu_seat_list *seats);

// The kernel's name for an event of the `index`th channel of its PMU, or NULL.
const char *pmu_alias(const struct controller_kind *kind, const struct controller_event *event,
                      unsigned index, struct arena *arena);

// Sets the codes and scales of the channel, which is the `index`th of its PMU, and notes what it
// had to correct.
MUST_USE struct error *pmu_encode_channel(struct controllers *controllers,
                                          const struct controller_kind *kind, unsigned index,
                                          struct controller_channel *channel);
