// Keeps what is slow to measure, the calibration, the peaks and the background, for each kind of
// machine. Nodes that are alike and share a home share it too. Texts that are read belong to the
// arena, and a file that is missing or damaged gives an empty list.
#pragma once

#include "base/calibration.h"
#include "base/machine_figures.h"
#include "sources/memory/controllers.h"

// Those measured on `cores`, or with 0 on the most cores.
void machine_cache_read_roofs(unsigned cores, struct arena *arena, roof_list *roofs);
MUST_USE struct error *machine_cache_write_roofs(const roof_list *roofs);

// A calibration, with what is needed to tell when it should be measured again.
struct cached_calibration {
    struct calibration figures;
    int64_t measured_unix;
    int attempts;  // measurements that it is the best of
    bool finished; // one of them got through, with room to measure memory
};

// False if there is none, or it is damaged.
bool machine_cache_read_calibration(struct cached_calibration *cached);
// Every long run needs it, so where the cache cannot be written it goes to the temporary folder.
MUST_USE struct error *machine_cache_write_calibration(const struct cached_calibration *cached);
// A folder to lock while measuring, or -1.
int machine_cache_open_for_calibration(void);

void machine_cache_read_background(const struct controllers *controllers, background *points);
MUST_USE struct error *machine_cache_write_background(const struct controllers *controllers,
                                                      const background *points);
