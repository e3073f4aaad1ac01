// The events that regions count inside the process: they are resolved here, and handed in encoded.
#pragma once

#include "collect/job_folder.h"
#include "ledger/reader/regions.h"
#include "sources/counters.h"

// Call it before the program's first region. If the folder is full, regions say that they lack
// their events.
void region_events_announce(const struct job_folder *folder, const struct counter_session *session,
                            bool precise_cpu);

// Visits the session's measures, as counted in a region.
void region_events_read(const struct counter_session *session, const struct region_event *events,
                        size_t event_count, const struct region_figures *figures,
                        counter_visitor *visit, void *context);
