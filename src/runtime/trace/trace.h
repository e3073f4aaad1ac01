// Writes the calling thread's trace. Sites and regions come here by themselves; adapters add what a
// call had to do with others, before they end it.
#pragma once

#include <stddef.h>

#include "base/trace_code.h"
#include "ledger/sites.h"
#include "runtime/export.h"

// Whether the run is traced, paused or not. Nothing below may be called otherwise.
extern bool trace_is_on FOR_ADAPTERS(trace_is_on);

#define IF_TRACED(...)                            \
    do {                                          \
        if (__builtin_expect(trace_is_on, false)) \
            __VA_ARGS__;                          \
    } while (0)

// Joins the trace, if the job whose folder this is has one. Call it once, with the monitor's lock.
void trace_start(const char *folder);

// A number for a new site or region, or 0 if it is filtered out. It needs the monitor's lock.
uint32_t trace_name_for(const char *text, size_t length);

// `site` may be NULL.
void trace_item(const struct ledger_site *site, const struct trace_item *item)
    FOR_ADAPTERS(trace_item);
void trace_call(const struct ledger_site *site, uint64_t began, uint64_t ended, uint64_t sent,
                uint64_t received);
// For what happens in no measured call.
void trace_instant(const struct trace_item *item) FOR_ADAPTERS(trace_instant);

// Call the end only if the begin gave true.
bool trace_region_begin(uint32_t name, uint64_t ticks);
void trace_region_end(uint32_t name, uint64_t ticks);

// Adds `step` to the process's count of the items of this kind, peer, tag, group and context, and
// gives the count before. Both ends of a message count alike, recorded or not, so that a pause or a
// filter on one side leaves a gap and no false match. `alone`: no other thread can be in here.
int64_t trace_count(const struct trace_item *item, int step, bool alone) FOR_ADAPTERS(trace_count);

// Tags that are far apart share a count, which bounds the table where every message has its own.
static inline uint32_t trace_tag_key(int64_t tag)
{
    return (uint32_t)tag % 32749;
}

// For a runtime whose collectives have no context but their site's group.
void trace_collective(const struct ledger_site *site) FOR_ADAPTERS(trace_collective);

static inline int64_t trace_group_number(const struct ledger_group *group)
{
    return group ? group->number : 0;
}
