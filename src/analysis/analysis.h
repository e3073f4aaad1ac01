// All that is derived from one profile. Every report is a rendering of this.
#pragma once

#include "analysis/accesses.h"
#include "analysis/code.h"
#include "analysis/coverage.h"
#include "analysis/data_objects.h"
#include "analysis/diagnosis/library_names.h"
#include "analysis/figures.h"
#include "analysis/findings.h"
#include "analysis/labels.h"
#include "analysis/loops.h"
#include "analysis/memory.h"
#include "analysis/phases.h"
#include "analysis/regions.h"
#include "analysis/roofline.h"
#include "analysis/scope.h"
#include "analysis/scripts.h"
#include "analysis/simulation.h"
#include "analysis/trace/waits.h"

struct analysis {
    struct arena arena;
    const char *path; // of the profile
    struct profile *profile;
    struct catalog *catalog;
    struct quantities quantities;
    enum library_module *library_modules; // by id
    struct labels labels;
    bool translated; // some process was, so its times include the cost of that
    struct scope run;
    struct scope *processes; // by id
    struct scope *threads;   // by id
    struct simulation simulation;
    struct code code;
    struct scripts scripts;
    struct coverage coverage;
    struct loops loops;
    struct accesses accesses;
    struct data_objects data_objects;
    struct parallel *parallel; // in parallel/parallel.h
    region_list regions;
    struct memory memory;
    struct roofline roofline;
    struct phases phases;
    struct trace *trace; // NULL if the run was not traced
    struct waits waits;
    finding_list findings;
};

MUST_USE struct error *analysis_create(const char *path, struct analysis **analysis);
void analysis_destroy(struct analysis *analysis);

// For CLEANUP(analysis_cleanup).
static inline void analysis_cleanup(struct analysis **analysis)
{
    analysis_destroy(*analysis);
}

typedef ARRAY(struct analysis *) analysis_list;

// Adds one for each path. The list must be deinited even after a failure.
MUST_USE struct error *analysis_list_read(analysis_list *list, char *const *paths, size_t count);
void analysis_list_deinit(analysis_list *list);

// Why the profile has no time by function, or NULL if it has.
const char *analysis_why_no_times(const struct analysis *analysis);
