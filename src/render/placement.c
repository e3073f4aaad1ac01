#include "render/placement.h"

#include "analysis/placement.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "render/grid.h"
#include "render/words.h"

enum {
    MOST_THREADS = 8,
    LIST_COLUMNS = 16,
};

static const struct profile_process_placement no_memory;

static const char *bytes_cell(struct page *page, bool known, uint64_t bytes, bool partial)
{
    return known ? page_text(page, "%s%s", words_short(page, bytes), partial ? "+" : "") : "n/a";
}

static const char *list_cell(struct page *page, const char *list)
{
    return list && page->width ? page_cut_end(page, page_printable(page, list), LIST_COLUMNS)
                               : list ?: "n/a";
}

static void add_memory(struct grid *grid, const struct placed *place)
{
    struct page *page = grid->page;
    const struct profile_process_placement *memory = place->memory ?: &no_memory;
    const char *cells[] = {
        bytes_cell(page, place->memory, memory->peak_bytes, memory->partial),
        memory->located_bytes ? bytes_cell(page, true, memory->remote_bytes, false) : "",
        bytes_cell(page, memory->has_io, memory->read_bytes, memory->partial),
        bytes_cell(page, memory->has_io, memory->written_bytes, memory->partial),
    };
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        grid_add(grid, place->thread ? "" : cells[i]);
}

static void add_place(struct grid *grid, const struct profile *profile, const struct placed *place)
{
    struct page *page = grid->page;
    const struct profile_process *process = place->process;
    const struct profile_thread_placement *cpus = &place->cpus;
    grid_add(grid, place->thread       ? page_text(page, "  thread %d", place->thread->tid)
                   : process->has_rank ? page_text(page, "rank %d", process->rank)
                                       : words_process(page, process));
    grid_add(grid, place->thread || profile->hosts.count <= 2
                       ? ""
                       : profile->hosts.items[process->host].name);
    grid_add(grid, list_cell(page, cpus->binding));
    grid_add(grid, list_cell(page, cpus->seen_on));
    grid_add(grid, place->was_seen && cpus->migrations >= 0 ? words_whole(page, cpus->migrations)
                                                            : "n/a");
    long double crowded = seconds_from_ns(cpus->crowded_ns);
    grid_add(grid, crowded >= 0.005L ? page_text(page, "%.2Lf", crowded) : "");
    add_memory(grid, place);
}

void section_placement(struct page *page, const struct analysis *analysis, size_t rows)
{
    static const struct grid_column columns[] = {
        {.heading = "", .left = true, .shrinks = true},
        {.heading = "host", .left = true, .optional = true},
        {.heading = "bound to", .left = true},
        {.heading = "seen on", .left = true, .dispensable = true},
        {.heading = "moves"},
        {.heading = "crowded s", .optional = true},
        {.heading = "peak"},
        {.heading = "remote", .optional = true},
        {.heading = "read"},
        {.heading = "written"},
    };
    CLEANUP(placements_deinit) struct placements places;
    placements_init(&places, analysis);
    page_heading(page, "Placement", "CPUs, migrations and bytes, from the kernel");
    struct grid grid = GRID(page, columns);
    const char *reason = NULL;
    size_t processes = 0, threads = 0, hidden = 0;
    array_for_each (place, &places.all) {
        processes += !place->thread;
        threads = place->thread ? threads + 1 : 0;
        bool is_last = place + 1 == places.all.items + places.all.count || !place[1].thread;
        if (threads == 1 && is_last)
            continue;
        if (processes > rows || (threads > MOST_THREADS && rows < SIZE_MAX)) {
            hidden++;
            continue;
        }
        add_place(&grid, analysis->profile, place);
        reason = reason ?: placed_why_unknown(place);
    }
    grid_finish(&grid);
    page_rest(page, hidden);
    if (reason)
        page_prose(page, 2, 4, "n/a: %s", reason);
}

static void set_bytes(json_t *object, const char *key, bool known, uint64_t bytes)
{
    value_set(object, key, value_integer_if(known, (long long)bytes));
}

static json_t *record_place(const struct profile *profile, const struct placed *place)
{
    const struct profile_process *process = place->process;
    const struct profile_process_placement *memory = place->memory ?: &no_memory;
    json_t *object = json_object();
    value_set(object, "host", value_text(profile->hosts.items[process->host].name));
    value_set(object, "rank", value_integer_if(process->has_rank, process->rank));
    value_set(object, "pid", json_integer(process->pid));
    value_set(object, "tid", place->thread ? json_integer(place->thread->tid) : json_null());
    value_set(object, "binding", value_text(place->cpus.binding));
    value_set(object, "seen_on", value_text(place->cpus.seen_on));
    value_set(
        object, "migrations",
        value_integer_if(place->was_seen && place->cpus.migrations >= 0, place->cpus.migrations));
    value_set(object, "crowded_seconds",
              place->was_seen ? value_seconds(place->cpus.crowded_ns) : json_null());
    value_set(object, "reason", value_text(placed_why_unknown(place)));
    if (place->thread)
        return object;
    set_bytes(object, "peak_memory_bytes", place->memory, memory->peak_bytes);
    set_bytes(object, "read_bytes", memory->has_io, memory->read_bytes);
    set_bytes(object, "written_bytes", memory->has_io, memory->written_bytes);
    set_bytes(object, "storage_read_bytes", memory->has_io, memory->storage_read_bytes);
    set_bytes(object, "storage_written_bytes", memory->has_io, memory->storage_written_bytes);
    value_set(object, "partial", json_boolean(memory->partial));
    value_set(object, "cpu_nodes", value_text(memory->cpu_nodes));
    value_set(object, "memory_nodes", value_text(memory->memory_nodes));
    set_bytes(object, "remote_bytes", memory->located_bytes, memory->remote_bytes);
    return object;
}

void records_of_placement(const struct analysis *analysis, struct record_sink *sink)
{
    CLEANUP(placements_deinit) struct placements places;
    placements_init(&places, analysis);
    array_for_each (place, &places.all)
        record_emit(sink, record_place(analysis->profile, place));
}
