// Contexts are visited with callers first, so each one's path is its caller's, extended by those of
// its frames that are the program's own. Paths form a tree. Each also names the first path that is
// alike for the purpose of comparing: ranks are compared by whole paths, and threads by the last
// step alone, since a team's threads reach the same code from different callers.
#include "analysis/parallel/paths.h"

#include <fnmatch.h>

#include "analysis/source.h"
#include "analysis/stack.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/map.h"

#define KERNEL_TICK_SECONDS 0.004 // no timer on a CPU clock fires more often, at Debian's 250 Hz
#define STANDARD_ERRORS 1.5

enum module_role {
    MODULE_FOREIGN,
    MODULE_PROGRAM,  // it is a process's program, or calls operations
    MODULE_PLUMBING, // the C library, and the rest of fathom
    MODULE_ADAPTER,
};

struct builder {
    const struct profile *profile;
    struct paths *paths;
    enum module_role *roles; // by module id
    struct map children;     // by parent, function and line
    struct map kinds;        // their first paths
    struct map operations;   // the keys of their names
    struct map sites;        // by line and operation
    struct map first_sites;  // by line: the longest there
};

static uint64_t pair_key(uint64_t first, uint64_t second)
{
    return (first + 1) * 0x9e3779b97f4a7c15 + second * 0xc2b2ae3d27d4eb4f;
}

static void know_modules(struct builder *builder, const site_list *sites)
{
    const struct profile *profile = builder->profile;
    CLEANUP(map_deinit) struct map programs = {0};
    for (size_t id = 1; id < profile->processes.count; id++)
        map_insert(&programs, map_key_of_text(basename(profile->processes.items[id].program)),
                   NULL);
    array_for_each (site, sites)
        builder->roles[profile->functions.items[site->function].module] = MODULE_PROGRAM;
    for (size_t id = 1; id < profile->modules.count; id++) {
        const char *name = basename(profile->modules.items[id].path);
        if (fnmatch("adapter-*.so", name, 0) == 0)
            builder->roles[id] = MODULE_ADAPTER;
        else if (fnmatch("*/@(libc.so*|libfathom*|libexec/fathom/*)",
                         profile->modules.items[id].path, FNM_EXTMATCH) == 0)
            builder->roles[id] = MODULE_PLUMBING;
        else if (map_find(&programs, map_key_of_text(name)))
            builder->roles[id] = MODULE_PROGRAM;
    }
}

static void know_sites(struct builder *builder, const site_list *sites)
{
    array_for_each (site, sites) {
        if (site->traits & CLASS_SPAN)
            continue;
        uint64_t name = map_key_of_text(site->operation);
        uint64_t line = line_key(site->function, site->file, site->line);
        map_insert(&builder->operations, name, NULL);
        *map_insert(&builder->sites, pair_key(line, name), NULL) = (uintptr_t)site;
        uint64_t *first = map_insert(&builder->first_sites, line, NULL);
        *first = *first ?: (uintptr_t)site;
    }
}

static enum module_role role_of(const struct builder *builder, const struct profile_location *frame)
{
    return builder->roles[builder->profile->functions.items[frame->function].module];
}

static bool is_own(const struct builder *builder, const struct profile_location *frame)
{
    const struct profile_file *file = &builder->profile->files.items[frame->file];
    if (is_system_header(file->path))
        return false;
    enum module_role role = role_of(builder, frame);
    const char *name = builder->profile->functions.items[frame->function].name;
    if (strstr(name, "@plt") || strcmp(name, "_start") == 0)
        return false;
    return role == MODULE_PROGRAM || (role == MODULE_FOREIGN && file->text);
}

static size_t first_of(struct builder *builder, uint64_t kind, size_t path)
{
    uint64_t *first = map_insert(&builder->kinds, kind, NULL);
    return *first = *first ?: path;
}

static size_t child_path(struct builder *builder, struct path child)
{
    struct paths *paths = builder->paths;
    uint64_t callee = child.site ? (uintptr_t)child.site : (uint64_t)child.function;
    uint64_t call = pair_key(child.parent, callee),
             line = line_key(child.function, child.file, child.line);
    uint64_t key = pair_key(call, line);
    uint64_t *index = map_insert(&builder->children, key, NULL);
    if (!*index) {
        *index = paths->all.count;
        child.among_ranks = (struct path_kinds){*index, first_of(builder, call, *index)};
        child.among_threads = (struct path_kinds){
            first_of(builder, pair_key(pair_key(SIZE_MAX - 1, callee), line), *index),
            first_of(builder, pair_key(SIZE_MAX - 2, callee), *index)};
        child.depth = paths->all.items[child.parent].depth + 1;
        *array_push(&paths->all) = child;
    }
    return *index;
}

// A site may lie further out than the innermost own frame: users can skip their wrappers.
static const struct site *site_above(const struct builder *builder, size_t index, uint64_t name,
                                     bool is_named)
{
    for (; index; index = builder->paths->all.items[index].parent) {
        const struct path *path = &builder->paths->all.items[index];
        uint64_t line = line_key(path->function, path->file, path->line);
        const uint64_t *site = is_named ? map_find(&builder->sites, pair_key(line, name))
                                        : map_find(&builder->first_sites, line);
        if (site)
            return (const struct site *)*site;
    }
    return NULL;
}

// Wrappers are in adapters. OMPT has none, so there it is the line that tells.
static bool enters_operation(const struct builder *builder, const struct path *caller,
                             const struct profile_location *frame, bool is_called_directly)
{
    enum module_role role = role_of(builder, frame);
    return role == MODULE_ADAPTER ||
           (is_called_directly && role == MODULE_FOREIGN && caller->line &&
            map_find(&builder->first_sites, line_key(0, caller->file, caller->line)));
}

static void enter_frame(struct builder *builder, struct context_place *place, profile_id context,
                        const struct profile_location *frame)
{
    const struct profile *profile = builder->profile;
    struct path path = builder->paths->all.items[place->path];
    if (is_own(builder, frame)) {
        // Tasks and reductions are run from within an operation.
        struct path child = {.parent = path.site ? path.parent : place->path,
                             .function = frame->function,
                             .file = frame->file,
                             .line = frame->line};
        *place = (struct context_place){.path = child_path(builder, child), .caller = context};
        return;
    }
    uint64_t name = map_key_of_text(profile->functions.items[frame->function].name);
    bool is_named = map_find(&builder->operations, name);
    bool is_direct = place->caller == profile->contexts.items[context].parent;
    if (!is_named && (place->in_runtime || !enters_operation(builder, &path, frame, is_direct)))
        return;
    place->in_runtime = true;
    const struct site *site = site_above(builder, place->path, name, is_named);
    if (site) {
        path.parent = path.site ? path.parent : place->path;
        path.site = site;
        place->path = child_path(builder, path);
    }
}

static void place_contexts(struct builder *builder)
{
    const struct profile *profile = builder->profile;
    struct context_place *places = builder->paths->places;
    location_list frames = {0};
    for (size_t id = 1; id < profile->contexts.count; id++) {
        const struct profile_context *context = &profile->contexts.items[id];
        places[id] = places[context->parent];
        frames.count = 0;
        for (profile_id at = context->location; at; at = profile->locations.items[at].inlined_at)
            *array_push(&frames) = at;
        for (size_t i = frames.count; i-- > 0;)
            enter_frame(builder, &places[id], (profile_id)id,
                        &profile->locations.items[frames.items[i]]);
    }
    array_deinit(&frames);
}

static void add_efforts(struct paths *paths, const struct profile *profile, const struct team *team)
{
    array_for_each (time, &profile->times) {
        const struct context_place *place = &paths->places[time->context];
        const struct site *site = paths->all.items[place->path].site;
        size_t number = team->worker_numbers[time->thread];
        if (!number || !place->path ||
            (place->in_runtime && !(site && site->traits & CLASS_DELAYS)))
            continue;
        struct times times = times_of_row(profile, time);
        *array_push(&paths->efforts[number - 1]) = (struct effort){
            .path = place->path,
            .samples = (double)time->samples,
            .cpu_seconds = seconds_from_ns(times_work_ns(&times)),
            .blocked_seconds = seconds_from_ns(row_blocked_ns(time)),
            .computation_ns = site ? 0 : times_work_ns(&times) + time->off_cpu_ns,
        };
    }
}

// Samples also cover the time before start-up and after the end.
static void fit_efforts(effort_list *efforts, uint64_t measured_ns)
{
    double sampled_ns = 0;
    array_for_each (effort, efforts)
        sampled_ns += (double)effort->computation_ns;
    double scale = fmin(1, (double)measured_ns / sampled_ns);
    array_for_each (effort, efforts) {
        uint64_t ns = ns_from_double((double)effort->computation_ns * scale);
        effort->computation_ns = MIN_OF(ns, measured_ns);
        measured_ns -= effort->computation_ns;
    }
}

void paths_init(struct paths *paths, const struct profile *profile, const struct team *team,
                const site_list *sites)
{
    *paths = (struct paths){
        .places = memory_zeroed(profile->contexts.count, sizeof *paths->places),
        .efforts = memory_zeroed(team->workers.count + 1, sizeof *paths->efforts),
        .worker_count = team->workers.count,
    };
    array_push(&paths->all);
    CLEANUP_FREE enum module_role *roles = memory_zeroed(profile->modules.count, sizeof *roles);
    struct builder builder = {.profile = profile, .paths = paths, .roles = roles};
    know_modules(&builder, sites);
    know_sites(&builder, sites);
    place_contexts(&builder);
    add_efforts(paths, profile, team);
    for (size_t i = 0; i < team->workers.count; i++)
        if (team->workers.items[i].operates)
            fit_efforts(&paths->efforts[i], team->workers.items[i].computation_ns);
    map_deinit(&builder.children);
    map_deinit(&builder.kinds);
    map_deinit(&builder.operations);
    map_deinit(&builder.sites);
    map_deinit(&builder.first_sites);
}

void paths_deinit(struct paths *paths)
{
    for (size_t i = 0; i < paths->worker_count; i++)
        array_deinit(&paths->efforts[i]);
    free(paths->efforts);
    free(paths->places);
    array_deinit(&paths->all);
}

unsigned paths_lines_before(const struct paths *paths, size_t first, size_t second, size_t *depth)
{
    const struct path *a = &paths->all.items[first], *b = &paths->all.items[second];
    while (a->parent != b->parent || a->depth != b->depth) {
        if (a->depth >= b->depth)
            a = &paths->all.items[a->parent];
        else
            b = &paths->all.items[b->parent];
    }
    *depth = a->depth;
    return a->among_ranks.call == b->among_ranks.call && a->line < b->line ? b->line - a->line : 0;
}

double sample_seconds(const struct profile *profile, double cpu_seconds, double samples)
{
    double period = fmax(seconds_from_ns(profile->run.sample_period_ns), KERNEL_TICK_SECONDS);
    return fmax(period, cpu_seconds / fmax(samples, 1));
}

bool exceeds_chance(double seconds, double mean, double sample, size_t tried, size_t others)
{
    // Samples are counted like rare events, and a likelihood ratio holds for a handful of those
    // too.
    double of_others = mean * (double)others, pooled = (seconds + of_others) / ((double)others + 1);
    double ratio =
        seconds * log(seconds / pooled) + (mean > 0 ? of_others * log(mean / pooled) : 0);
    double errors = sqrt(2 * log((double)tried + 1)) + STANDARD_ERRORS;
    return seconds > mean && 2 * ratio / sample > errors * errors;
}
