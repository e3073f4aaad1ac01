// Finds out, by trying, which sets, events and metrics work on this machine.
#pragma once

#include "catalog/capability.h"
#include "sources/cores.h"

struct survey {
    const struct catalog *catalog;
    struct cores cores;
    struct arena arena; // holds the texts of all capabilities
    ARRAY(struct probed_name) probed;
};

// `survey` needs survey_deinit even after a failure.
MUST_USE struct error *survey_init(struct survey *survey, const struct catalog *catalog);
void survey_deinit(struct survey *survey);

// These add to `capabilities`.
typedef void survey_function(struct survey *survey, capability_list *capabilities);

survey_function survey_sets;
survey_function survey_metrics;
survey_function survey_quantities;
survey_function survey_generic_events;
survey_function survey_power_events;
survey_function survey_papi_presets;
survey_function survey_native_events;

// A count of a quantity or event by perf_event_open: present if it works, and absent with the cause
// if not.
struct reading survey_probe(struct survey *survey, const char *name);
