#include "analysis/parallel/breakdown.h"

#include "analysis/analysis.h"
#include "analysis/parallel/operation_tree.h"
#include "analysis/stack.h"
#include "base/cleanup.h"

static struct breakdown *add(struct breakdowns *found, const char *title, const char *time_kind,
                             const share_list *spread)
{
    struct breakdown *breakdown = array_push(&found->all);
    *breakdown = (struct breakdown){.title = title, .time_kind = time_kind};
    array_for_each (share, spread)
        *array_push(&breakdown->spread) = *share;
    return breakdown;
}

static void find_activities(struct breakdowns *found, const activity_list *list, const char *name)
{
    array_for_each (activity, list) {
        if (strcmp(activity->name, name) != 0)
            continue;
        struct breakdown *breakdown = add(found, name, "measured seconds", &activity->spread);
        array_for_each (site, &activity->sites)
            *array_push(&breakdown->sites) = *site;
    }
}

// A file is named by its path, or by any end of that which starts a component.
static bool is_line(const struct profile *profile, profile_id file, unsigned line, const char *name)
{
    if (!file || !line)
        return false;
    CLEANUP_FREE char *whole = text_format("/%s:%u", profile->files.items[file].path, line);
    size_t length = strlen(name), whole_length = strlen(whole);
    return length < whole_length && whole[whole_length - length - 1] == '/' &&
           strcmp(whole + whole_length - length, name) == 0;
}

static void find_sites(struct breakdowns *found, const struct analysis *analysis, const char *name)
{
    array_for_each (site, &analysis->parallel->sites) {
        if (!is_line(analysis->profile, site->file, site->line, name))
            continue;
        const char *title = code_in_words(&found->arena, analysis->profile, site->operation,
                                          site->file, site->line);
        *array_push(&add(found, title, "measured seconds", &site->spread)->sites) = site;
    }
}

static bool ends_path(const operation_tree *tree, const struct operation_node *node,
                      const char *path)
{
    for (size_t end = strlen(path);; node = &tree->items[node->parent]) {
        size_t length = strlen(node->name);
        if (length > end || strncmp(path + end - length, node->name, length) != 0)
            return false;
        end -= length;
        if (!end)
            return true;
        if (path[--end] != '/' || !node->depth)
            return false;
    }
}

static void find_nodes(struct breakdowns *found, const struct analysis *analysis, const char *name)
{
    CLEANUP(operation_tree_deinit)
    operation_tree tree = operation_tree_build(analysis->profile, analysis->parallel);
    array_for_each (node, &tree) {
        if (!ends_path(&tree, node, name))
            continue;
        const struct site *site = node->site;
        const char *title =
            site ? code_in_words(&found->arena, analysis->profile, name, site->file, site->line)
                 : name;
        struct breakdown *breakdown =
            add(found, title, site ? "measured seconds" : "partly sampled seconds", &node->spread);
        if (site && node->sums.calls == site->sums.calls)
            *array_push(&breakdown->sites) = site;
    }
}

static void find_code(struct breakdowns *found, const struct analysis *analysis, const char *name)
{
    const struct profile *profile = analysis->profile;
    CLEANUP_FREE bool *is_named = memory_zeroed(profile->locations.count, sizeof *is_named);
    for (size_t id = 1; id < profile->locations.count; id++) {
        const struct profile_location *place = &profile->locations.items[id];
        is_named[id] = strcmp(profile->functions.items[place->function].name, name) == 0 ||
                       is_line(profile, place->file, place->line, name);
    }
    share_list self = {0}, total = {0};
    location_list stack = {0};
    array_for_each (time, &profile->times) {
        stack_of_context(profile, time->context, &stack);
        size_t depth = 0;
        while (depth < stack.count && !is_named[stack.items[depth]])
            depth++;
        uint64_t ns = time->cpu_ns + time->off_cpu_ns;
        if (depth < stack.count)
            spread_add(&total, &analysis->parallel->team, time->thread, ns);
        if (stack.count && !depth)
            spread_add(&self, &analysis->parallel->team, time->thread, ns);
    }
    spread_settle(&self);
    spread_settle(&total);
    if (total.count)
        add(found, name, "sampled seconds, with what it calls", &total);
    if (self.count && spread_sum(&self) < spread_sum(&total))
        add(found, name, "sampled seconds, in itself", &self);
    array_deinit(&stack);
    array_deinit(&self);
    array_deinit(&total);
}

static struct error *unknown_row(const struct analysis *analysis, const char *name)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(name_list_deinit) name_list known = {0};
    const struct profile *profile = analysis->profile;
    array_for_each (activity, &analysis->parallel->activities.classes)
        *array_push(&known) = activity->name;
    array_for_each (activity, &analysis->parallel->activities.operations)
        *array_push(&known) = activity->name;
    array_for_each (site, &analysis->parallel->sites)
        if (site->file)
            name_list_add(&known, arena_format(&arena, "%s:%u",
                                               basename(profile->files.items[site->file].path),
                                               site->line));
    array_for_each (row, &analysis->code.functions)
        if (times_all_ns(&row->total))
            *array_push(&known) = profile->functions.items[row->function].name;
    if (name_list_contains(&known, name) || !known.count)
        return error_create("no rank or busy thread has time in '%s'", name);
    return name_unknown("class, operation, function or line", name, &known);
}

struct error *breakdowns_find(const struct analysis *analysis, const char *name,
                              struct breakdowns *found)
{
    find_activities(found, &analysis->parallel->activities.classes, name);
    find_activities(found, &analysis->parallel->activities.operations, name);
    find_sites(found, analysis, name);
    if (!found->all.count)
        find_code(found, analysis, name);
    if (!found->all.count)
        find_nodes(found, analysis, name);
    return found->all.count ? NULL : unknown_row(analysis, name);
}

void breakdowns_deinit(struct breakdowns *breakdowns)
{
    array_for_each (breakdown, &breakdowns->all) {
        array_deinit(&breakdown->spread);
        array_deinit(&breakdown->sites);
    }
    array_deinit(&breakdowns->all);
    arena_deinit(&breakdowns->arena);
}

struct call_sums *breakdown_sums(const struct breakdown *breakdown, const struct group *group)
{
    if (!breakdown->sites.count)
        return NULL;
    struct call_sums *sums = site_sums_by_member(breakdown->sites.items[0], group);
    for (size_t i = 1; i < breakdown->sites.count; i++) {
        CLEANUP_FREE struct call_sums *more = site_sums_by_member(breakdown->sites.items[i], group);
        for (size_t member = 0; member < group_size(group); member++)
            call_sums_add(&sums[member], more[member]);
    }
    return sums;
}
