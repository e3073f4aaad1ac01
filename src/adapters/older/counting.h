// PerfSuite's calls as one region for each thread, for the entry points of both languages. They
// return the codes of perfsuite.h.
#pragma once

#include "adapters/older/tool.h"

int counting_init(const struct region_place *place);
int counting_shutdown(void);
int counting_start(const struct region_place *place);
int counting_suspend(const struct region_place *place);
int counting_reset(const struct region_place *place);
int counting_stop(struct given_text prefix, const struct region_place *place);
int counting_write(struct given_text prefix, const struct region_place *place);
// Initializes and starts, with no stop expected.
int counting_run_to_exit(const struct region_place *place);

// It has no events if the process is not measured.
const struct tool *counting_tool(const struct region_place *place);
