// Turns a site's frames into its location and calling context in the profile.
#pragma once

#include "base/map.h"
#include "collect/sites/kept.h"
#include "collect/sites/wrappers.h"
#include "symbols/symbolizer.h"

struct callers {
    struct profile_writer *writer;
    struct symbolizer *symbolizer;
    wrapper_list wrappers;
    struct map wrapper_depth; // how many of a place's frames are wrappers
};

struct call_place {
    profile_id location; // 0 if unknown
    profile_id context;  // 0 if there are no frames
};

void callers_deinit(struct callers *callers);

// Call it for every image before any module_place.
void callers_want_lines(struct callers *callers, const struct kept_sites *kept);

// The caller frees the array, which has an item for each of `kept->modules`.
struct module **callers_modules(const struct callers *callers, const struct kept_sites *kept);
struct call_place callers_place(struct callers *callers, struct module *const *modules,
                                const struct kept_site *site, uint64_t image_start_ns);
