// Makes PerfSuite's XML report of one thread or process.
//
// Its readers need a number in every hwpcevent, and pass over elements that they do not know. So an
// event that was not counted is an absentevent with a reason, and fathom's notes are note elements.
#pragma once

#include "analysis/analysis.h"
#include "catalog/tool_events.h"
#include "older/perfsuite/xml.h"

#define REPORT_GENERATOR "fathom"

struct report_source {
    const struct analysis *analysis;
    profile_id process;
    const struct subject *subject;
    const struct region_sum *region; // if that is the subject
    const struct tool_events *events;
    const char *collector;  // "libpshwpc" or "psrun"
    const char *annotation; // may be NULL
    bool with_checksum;     // of the program's file
    int thread;
};

xmlDoc *report_create(const struct report_source *source);
