#include "analysis/compare/items.h"

#include "analysis/compare/wall_time.h"
#include "analysis/parallel/parallel.h"
#include "analysis/source.h"
#include "analysis/stack.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/map.h"

static bool lookup(const struct subject *subject, const struct quantity *quantity,
                   struct reading *reading)
{
    const struct item *item = (const struct item *)subject;
    const struct analysis *analysis = item->subject.analysis;
    for (size_t i = 0; i < ITEM_MOST_FIGURES && item->figures[i].name; i++) {
        *reading = item->figures[i].reading;
        if (strcmp(quantity->name, item->figures[i].name) == 0)
            return true;
    }
    if (!item->counted || !item->counted->lookup(item->counted, quantity, reading))
        return false;
    if (item->kind == ITEM_TOTALS && code_spin_count(&analysis->code, quantity->id)) {
        reading->value = MAX_OF(reading->value - code_spin_count(&analysis->code, quantity->id), 0);
        reading->estimate |= analysis->code.sources[quantity->id] != READING_EXACT;
    }
    return true;
}

static struct item *add_item(item_list *items, const struct analysis *analysis, enum item_kind kind,
                             const char *name)
{
    struct item *item = array_push(items);
    *item = (struct item){.subject = {analysis, lookup}, .kind = kind, .name = name};
    item->keys[0] = item->keys[1] = map_key_of_text(name);
    return item;
}

static struct item_figure measured(const char *name, long double value)
{
    return (struct item_figure){name, reading_of(value, READING_KERNEL)};
}

static struct item_figure counted(const char *name, uint64_t value)
{
    return (struct item_figure){name, reading_of(value, READING_EXACT)};
}

static struct item_figure sampled(const struct analysis *analysis, const char *name, uint64_t ns)
{
    const char *reason = analysis_why_no_times(analysis);
    return (struct item_figure){name, reason ? reading_absent(reason, NULL)
                                             : reading_of(seconds_from_ns(ns), READING_SAMPLED)};
}

static void add_regions(item_list *items, const struct analysis *analysis)
{
    array_for_each (sum, &analysis->regions) {
        struct item *item = add_item(items, analysis, ITEM_REGION, sum->region->label);
        item->file = analysis->profile->files.items[sum->region->file].path;
        item->line = sum->region->line;
        item->counted = &sum->subject;
        item->figures[0] = counted("calls", sum->calls);
        item->figures[1] = measured("exclusive_seconds", seconds_from_ns(sum->exclusive_ns));
        item->steady_seconds = seconds_from_ns(sum->wall_ns);
        CLEANUP(region_list_deinit) region_list threads = region_by_thread(sum);
        array_for_each (thread, &threads)
            item->path_seconds = fmax(item->path_seconds, seconds_from_ns(thread->wall_ns));
    }
}

// A time that is added thread after thread.
struct thread_sums {
    profile_id thread; // whose time is being summed
    uint64_t thread_ns;
    uint64_t longest_ns;
    uint64_t all_ns;
};

static void thread_sums_add(struct thread_sums *sums, profile_id thread, uint64_t ns)
{
    sums->thread_ns = ns + (sums->thread == thread ? sums->thread_ns : 0);
    sums->thread = thread;
    sums->longest_ns = MAX_OF(sums->longest_ns, sums->thread_ns);
    sums->all_ns += ns;
}

// All functions of one name.
struct namesakes {
    struct code_row row;
    struct thread_sums self_wall, total_wall;
    uint64_t unpreempted_ns; // of `self_wall`
};

// By function id: those of one name share the first one's entry.
static struct namesakes **join_functions(struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct namesakes **all = memory_zeroed(profile->functions.count, sizeof(void *));
    CLEANUP(map_deinit) struct map known = {0};
    array_for_each (row, &analysis->code.functions) {
        const char *name = profile->functions.items[row->function].name;
        uint64_t *first = map_insert(&known, map_key_of_text(name), NULL);
        if (!*first) {
            *first = (uint64_t)row->function;
            all[*first] = arena_zeroed(&analysis->arena, 1, sizeof(struct namesakes));
            all[*first]->row = (struct code_row){.subject = row->subject,
                                                 .function = row->function,
                                                 .module = row->module,
                                                 .file = row->file,
                                                 .line = row->line};
        }
        all[row->function] = all[*first];
        times_add(&all[*first]->row.total, row->total);
    }
    return all;
}

static void add_times(struct namesakes **all, struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    wall_share_list shares = wall_shares(analysis);
    location_list stack = {0};
    array_for_each (share, &shares) {
        const struct profile_context_time *time = &profile->times.items[share - shares.items];
        if (all[share->function]) {
            thread_sums_add(&all[share->function]->self_wall, time->thread, share->ns);
            all[share->function]->unpreempted_ns += share->unpreempted_ns;
        }
        stack_of_context(profile, time->context, &stack);
        array_for_each (location, &stack) {
            const struct profile_location *place = &profile->locations.items[*location];
            struct namesakes *function = all[place->function];
            if (!function || function->row.last_row == time)
                continue;
            function->row.last_row = time;
            thread_sums_add(&function->total_wall, time->thread, time->cpu_ns + time->off_cpu_ns);
            if (location == stack.items && !place->spinning)
                times_add(&function->row.self, times_of_row(profile, time));
        }
    }
    array_deinit(&stack);
    array_deinit(&shares);
}

static void add_functions(item_list *items, struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    CLEANUP_FREE struct namesakes **all = join_functions(analysis);
    array_for_each (count, &profile->location_counts) {
        const struct profile_location *place = &profile->locations.items[count->owner];
        if (!place->spinning)
            code_row_count(&all[place->function]->row, analysis, count);
    }
    add_times(all, analysis);
    for (size_t id = 1; id < profile->functions.count; id++) {
        const struct code_row *row = all[id] ? &all[id]->row : NULL;
        if (!row || row->function != (profile_id)id ||
            !(row->values || times_all_ns(&row->total) > row->total.spin_ns))
            continue;
        struct item *item =
            add_item(items, analysis, ITEM_FUNCTION, profile->functions.items[id].name);
        item->file = profile->files.items[row->file].path;
        item->line = row->line;
        item->counted = &row->subject;
        item->path_seconds = seconds_from_ns(all[id]->self_wall.longest_ns);
        item->total_path_seconds = seconds_from_ns(all[id]->total_wall.longest_ns);
        item->steady_seconds = seconds_from_ns(all[id]->unpreempted_ns);
        item->figures[0] = sampled(analysis, "self_seconds", row->self.cpu_ns);
        item->figures[1] = sampled(analysis, "total_seconds", times_work_ns(&row->total));
        item->figures[2] = sampled(analysis, "self_wall_seconds", all[id]->self_wall.all_ns);
        item->figures[3] = sampled(analysis, "total_wall_seconds", all[id]->total_wall.all_ns);
    }
}

static void add_modules(item_list *items, struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    struct code_row *rows = arena_zeroed(&analysis->arena, profile->modules.count, sizeof *rows);
    array_for_each (count, &profile->location_counts) {
        const struct profile_location *place = &profile->locations.items[count->owner];
        if (!place->spinning)
            code_row_count(&rows[profile->functions.items[place->function].module], analysis,
                           count);
    }
    array_for_each (row, &analysis->code.modules) {
        rows[row->module].subject = row->subject;
        rows[row->module].module = row->module;
        const char *name = basename(profile->modules.items[row->module].path);
        add_item(items, analysis, ITEM_MODULE, name)->counted = &rows[row->module].subject;
    }
}

static void set_calls(struct item *item, const struct call_sums *sums)
{
    item->figures[0] = measured("seconds", seconds_from_ns(sums->ns));
    item->figures[1] = counted("calls", sums->calls);
    item->figures[2] = counted("bytes", sums->bytes);
}

static int compare_lines(const void *first, const void *second)
{
    const struct item *a = first, *b = second;
    return COMPARE(a->line, b->line);
}

// Lines move when code is edited, so a site is known by its function and its text. Sites that are
// alike are told apart by their order.
static void add_sites(item_list *items, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    CLEANUP(sources_deinit) struct sources sources = {.profile = profile};
    array_for_each (site, &analysis->parallel->sites) {
        struct item *item = add_item(items, analysis, ITEM_SITE, site->operation);
        item->function = profile->functions.items[site->function].name;
        item->file = profile->files.items[site->file].path;
        item->line = site->line;
        const char *text = sources_line(&sources, site->file, site->line) ?: "";
        item->keys[1] = item->keys[1] * 31 + map_key_of_text(item->function ?: "");
        item->keys[0] = item->keys[1] * 31 + map_key_of_text(text + strspn(text, " "));
        set_calls(item, &site->sums);
        // Start-up is not a part of the time that runs are compared by.
        if (site->traits & CLASS_STARTUP)
            continue;
        array_for_each (share, &site->spread)
            item->path_seconds = fmax(item->path_seconds, seconds_from_ns(share->ns));
    }
    array_sort(items, compare_lines);
}

item_list items_of(struct analysis *analysis, enum item_kind kind)
{
    item_list items = {0};
    if (kind == ITEM_TOTALS)
        add_item(&items, analysis, kind, "")->counted = &analysis->run.subject;
    else if (kind == ITEM_REGION)
        add_regions(&items, analysis);
    else if (kind == ITEM_FUNCTION)
        add_functions(&items, analysis);
    else if (kind == ITEM_MODULE)
        add_modules(&items, analysis);
    else if (kind == ITEM_SITE)
        add_sites(&items, analysis);
    else if (kind == ITEM_OPERATION)
        array_for_each (operation, &analysis->parallel->activities.operations)
            set_calls(add_item(&items, analysis, kind, operation->name), &operation->sums);
    return items;
}

const char *item_kind_name(enum item_kind kind)
{
    static const char *const names[] = {"run", "region", "function", "site", "operation", "module"};
    return names[kind];
}

static void add_label(label_list *labels, struct label label)
{
    array_for_each (known, labels)
        if (strcmp(known->name, label.name) == 0)
            return;
    *array_push(labels) = label;
}

static void add_present(label_list *labels, const struct analysis *analysis, const label_list *more)
{
    array_for_each (label, more)
        if (reading_is_present(subject_reading(&analysis->run.subject, label->name)))
            add_label(labels, *label);
}

#define TIME_LABEL(its_name, its_title)                                                            \
    {                                                                                              \
        .name = (its_name), .title = (its_title), .unit = "s", .is_metric = true, .is_timed = true \
    }

void item_labels_add(label_list *labels, const struct analysis *analysis, enum item_kind kind)
{
    static const struct label calls = {.name = "calls", .title = "Calls", .unit = ""};
    const struct label own[ITEM_KIND_COUNT][ITEM_MOST_FIGURES] = {
        [ITEM_TOTALS] = {TIME_LABEL("wall_seconds", "Wall time"),
                         TIME_LABEL("cpu_seconds", "CPU time")},
        [ITEM_REGION] = {TIME_LABEL("wall_seconds", "Wall time"),
                         TIME_LABEL("exclusive_seconds", "Exclusive time"),
                         TIME_LABEL("cpu_seconds", "CPU time"), calls},
        [ITEM_FUNCTION] = {TIME_LABEL("self_wall_seconds", "Self wall time"),
                           TIME_LABEL("total_wall_seconds", "Total wall time"),
                           TIME_LABEL("self_seconds", "Self time"),
                           TIME_LABEL("total_seconds", "Total time")},
        [ITEM_SITE] = {TIME_LABEL("seconds", "Time"),
                       calls,
                       {.name = "bytes", .title = "Bytes", .unit = ""}},
    };
    kind = kind == ITEM_OPERATION ? ITEM_SITE : kind;
    for (size_t i = 0; i < ITEM_MOST_FIGURES && own[kind][i].name; i++)
        add_label(labels, own[kind][i]);
    const struct labels *all = &analysis->labels;
    if (kind != ITEM_SITE)
        add_present(labels, analysis,
                    kind == ITEM_FUNCTION || kind == ITEM_MODULE ? &all->code_counts
                                                                 : &all->counts);
    if (kind == ITEM_TOTALS || kind == ITEM_REGION)
        add_present(labels, analysis, &all->metrics);
    if (kind == ITEM_TOTALS)
        add_present(labels, analysis, &all->resources);
}
