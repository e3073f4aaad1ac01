// Sites, workers and transfers.
#include "base/cleanup.h"
#include "render/parallel/fields.h"
#include "render/parallel/records.h"

enum {
    MATRIX_SIDE = 128
};

static json_t *record_site(const struct profile *profile, const struct site *site)
{
    json_t *object = json_pack("{s:o, s:o, s:o}", "operation", value_text(site->operation), "class",
                               value_text(site->class), "function",
                               value_text(profile->functions.items[site->function].name));
    field_place(object, profile, site->file, site->line);
    return object;
}

static json_t *record_whole_site(const struct analysis *analysis, const struct site *site)
{
    json_t *object = record_site(analysis->profile, site);
    field_calls(object, &site->sums);
    field_time(object, analysis->parallel, &site->spread, site->traits);
    return object;
}

static void set_calls_by_rank(json_t *object, const struct team *team, const struct site *site)
{
    static const char *const keys[][2] = {
        {"calls", "calls_by_rank"},
        {"bytes", "bytes_by_rank"},
        {"min_seconds", "min_seconds_by_rank"},
        {"max_seconds", "max_seconds_by_rank"},
    };
    bool is_small = team->rank_count <= MOST_WORKERS_IN_FULL;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set_new(object, keys[i][1], is_small ? json_array() : json_null());
    if (!is_small)
        return;
    struct group ranks = group_of_ranks(team);
    CLEANUP_FREE struct call_sums *sums = site_sums_by_member(site, &ranks);
    const json_t *seconds = json_object_get(object, "seconds_by_rank");
    CLEANUP(value_cleanup) json_t *of_rank = json_object();
    for (size_t rank = 0; rank < team->rank_count; rank++) {
        field_calls(of_rank, json_is_null(json_array_get(seconds, rank)) ? NULL : &sums[rank]);
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            json_array_append(json_object_get(object, keys[i][1]),
                              json_object_get(of_rank, keys[i][0]));
    }
}

void records_of_sites(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (site, &analysis->parallel->sites) {
        json_t *object = record_whole_site(analysis, site);
        field_lists(object, analysis->parallel, &site->spread, true);
        set_calls_by_rank(object, &analysis->parallel->team, site);
        record_emit(sink, object);
    }
}

void records_of_plain_sites(const struct analysis *analysis, struct record_sink *sink)
{
    array_for_each (site, &analysis->parallel->sites)
        record_emit(sink, record_whole_site(analysis, site));
}

static void set_worker(json_t *object, const struct profile *profile, const struct worker *worker)
{
    bool has_rank = profile->processes.items[worker->process].has_rank;
    json_object_set_new(object, "rank", value_integer_if(has_rank, worker->rank));
    json_object_set_new(object, "thread", json_integer(worker->number));
}

void records_of_site_times(const struct analysis *analysis, struct record_sink *sink)
{
    const struct team *team = &analysis->parallel->team;
    struct group workers = group_of_workers(team);
    array_for_each (site, &analysis->parallel->sites) {
        CLEANUP_FREE struct call_sums *sums = site_sums_by_member(site, &workers);
        CLEANUP(value_cleanup) json_t *object = record_site(analysis->profile, site);
        array_for_each (share, &site->spread) {
            set_worker(object, analysis->profile, &team->workers.items[share->worker]);
            field_calls(object, &sums[share->worker]);
            json_object_set_new(object, "seconds", value_seconds(share->ns));
            sink->take(sink, object);
        }
    }
}

static void set_measured(json_t *object, const char *key, const struct worker *worker, uint64_t ns)
{
    json_object_set_new(object, key, worker->operates ? value_seconds(ns) : json_null());
}

void records_of_workers(const struct analysis *analysis, struct record_sink *sink)
{
    const struct profile *profile = analysis->profile;
    array_for_each (worker, &analysis->parallel->team.workers) {
        json_t *object =
            json_pack("{s:i, s:i}", "pid", profile->processes.items[worker->process].pid, "tid",
                      profile->threads.items[worker->thread].tid);
        set_worker(object, profile, worker);
        set_measured(object, "seconds", worker, worker->elapsed_ns);
        set_measured(object, "computation_seconds", worker, worker->computation_ns);
        set_measured(object, "waiting_seconds", worker, worker->waiting_ns);
        set_measured(object, "idle_seconds", worker, worker->idle_ns);
        json_object_set_new(object, "preempted_seconds",
                            worker->operates && !analysis_why_no_times(analysis)
                                ? value_seconds(worker->preempted_ns)
                                : json_null());
        record_emit(sink, object);
    }
}

static void emit_transfers(const traffic_list *traffic, struct record_sink *sink)
{
    array_for_each (pair, traffic)
        record_emit(sink, json_pack("{s:i, s:i, s:I, s:I}", "from", pair->from, "to", pair->to,
                                    "operations", (json_int_t)pair->operations, "bytes",
                                    (json_int_t)pair->bytes));
}

void records_of_transfers(const struct analysis *analysis, struct record_sink *sink)
{
    emit_transfers(&analysis->parallel->traffic, sink);
}

void records_of_largest_transfers(const struct analysis *analysis, struct record_sink *sink)
{
    traffic_list largest =
        traffic_largest(&analysis->parallel->traffic, (size_t)MATRIX_SIDE * MATRIX_SIDE);
    emit_transfers(&largest, sink);
    array_deinit(&largest);
}

json_t *record_matrix(const struct analysis *analysis)
{
    const struct parallel *parallel = analysis->parallel;
    if (!parallel->traffic.count)
        return json_null();
    struct matrix matrix = matrix_of(&parallel->traffic, parallel->team.rank_count, MATRIX_SIDE);
    json_t *rows = json_array();
    for (size_t from = 0; from < matrix.blocks; from++) {
        json_t *row = json_array();
        for (size_t to = 0; to < matrix.blocks; to++) {
            double bytes = matrix.bytes[from * matrix.blocks + to];
            json_array_append_new(
                row, isnan(bytes) ? json_null() : json_integer((json_int_t)fmin(bytes, 0x1p62)));
        }
        json_array_append_new(rows, row);
    }
    free(matrix.bytes);
    return json_pack("{s:I, s:I, s:o}", "ranks_per_block", (json_int_t)matrix.ranks_per_block,
                     "pairs", (json_int_t)parallel->traffic.count, "bytes", rows);
}
