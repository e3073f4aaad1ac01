#include "analysis/compare/comparison.h"

#include "base/cleanup.h"
#include "base/map.h"

void comparison_add_run(struct comparison *comparison, struct analysis *analysis)
{
    struct compared_run run = {.analysis = analysis};
    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++)
        run.items[kind] = items_of(run.analysis, kind);
    *array_push(&comparison->runs) = run;
}

// The key, made different for each time that it has come up.
static uint64_t numbered(struct map *seen, uint64_t key)
{
    return key + 0x9e3779b97f4a7c15 * (*map_insert(seen, key, NULL))++;
}

static void match_by_key(matched_row_list *rows, const item_list *items, size_t run, size_t key,
                         bool *is_matched)
{
    CLEANUP(map_deinit) struct map open_rows = {0}, of_rows = {0}, of_items = {0};
    array_for_each (row, rows)
        if (!row->items[run])
            *map_insert(&open_rows, numbered(&of_rows, row->latest->keys[key]), NULL) =
                (uint64_t)(row - rows->items);
    for (size_t i = 0; i < items->count; i++) {
        const struct item *item = &items->items[i];
        const uint64_t *index =
            is_matched[i] ? NULL : map_find(&open_rows, numbered(&of_items, item->keys[key]));
        if (index) {
            rows->items[*index].items[run] = rows->items[*index].latest = item;
            is_matched[i] = true;
        }
    }
}

static void match_run(struct comparison *comparison, enum item_kind kind, size_t run)
{
    matched_row_list *rows = &comparison->rows[kind];
    const item_list *items = &comparison->runs.items[run].items[kind];
    CLEANUP_FREE bool *is_matched = memory_zeroed(items->count + 1, sizeof *is_matched);
    for (size_t key = 0; key < ITEM_KEYS; key++)
        match_by_key(rows, items, run, key, is_matched);
    for (size_t i = 0; i < items->count; i++) {
        if (is_matched[i])
            continue;
        struct matched_row *row = array_push(rows);
        row->items = arena_zeroed(&comparison->arena, comparison->runs.count, sizeof(void *));
        row->items[run] = row->latest = &items->items[i];
    }
}

const char *compared_run_fault(struct comparison *comparison, const struct compared_run *run)
{
    const struct profile_run *record = &run->analysis->profile->run;
    if (record->signal)
        return arena_format(&comparison->arena, "was killed by signal %d", record->signal);
    return record->complete ? NULL : "is incomplete";
}

static const char *mode_of(struct arena *arena, const struct analysis *analysis)
{
    return arena_format(arena, "--counters=%s%s", analysis->profile->run.counters,
                        analysis->translated ? " (translated)" : "");
}

static const char *machine_of(struct arena *arena, const struct profile *profile)
{
    const struct profile_host *host = &profile->hosts.items[profile->hosts.count > 1];
    return arena_format(arena, "%s (%s, %u CPUs)", host->name ?: "an unknown host",
                        host->cpu ?: "unknown CPU", host->cpus);
}

static void warn_of_unlikeness(struct comparison *comparison, const struct compared_run *run)
{
    struct arena *arena = &comparison->arena;
    const struct compared_run *first = comparison->runs.items;
    const char *modes[] = {mode_of(arena, first->analysis), mode_of(arena, run->analysis)};
    if (strcmp(modes[0], modes[1]) != 0)
        *array_push(&comparison->warnings) = arena_format(
            arena, "Times from different modes are not comparable: %s has %s, and %s has %s.",
            first->analysis->path, modes[0], run->analysis->path, modes[1]);
    const char *machines[] = {machine_of(arena, first->analysis->profile),
                              machine_of(arena, run->analysis->profile)};
    if (strcmp(machines[0], machines[1]) != 0)
        *array_push(&comparison->warnings) = arena_format(
            arena,
            "Times from different machines may not be comparable: %s ran on %s, and %s on %s.",
            first->analysis->path, machines[0], run->analysis->path, machines[1]);
}

void comparison_match(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->runs.count; i++) {
        const struct compared_run *run = &comparison->runs.items[i];
        for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++)
            match_run(comparison, kind, i);
        warn_of_unlikeness(comparison, run);
        const char *fault = compared_run_fault(comparison, run);
        int status = run->analysis->profile->run.exit_status;
        if (!fault && status > 0)
            fault = arena_format(&comparison->arena, "ended with status %d", status);
        if (fault)
            *array_push(&comparison->warnings) =
                arena_format(&comparison->arena, "The run of %s %s.", run->analysis->path, fault);
    }
}

void comparison_deinit(struct comparison *comparison)
{
    for (enum item_kind kind = 0; kind < ITEM_KIND_COUNT; kind++) {
        array_deinit(&comparison->rows[kind]);
        array_for_each (run, &comparison->runs)
            array_deinit(&run->items[kind]);
    }
    array_deinit(&comparison->runs);
    array_deinit(&comparison->warnings);
    arena_deinit(&comparison->arena);
}

static int compare_rows(const void *first, const void *second)
{
    const struct matched_row *a = first, *b = second;
    return COMPARE(b->weight, a->weight)
               ?: strcmp(a->latest->name, b->latest->name) ?: COMPARE(a->latest->line, b->latest->line);
}

void matched_rows_sort(matched_row_list *rows)
{
    array_sort(rows, compare_rows);
}
