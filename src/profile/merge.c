// Parts are read one at a time, and their rows are written straight to the new profile
// (merge_rows.c). This file works out the one row that describes the whole run. Rows that are
// written cannot be taken back, so if a part proves to be damaged halfway, the merge starts again
// without it, and the profile says what was left out.
#include "profile/merge.h"

#include <inttypes.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "base/ranges.h"
#include "profile/lists.h"
#include "profile/merge_rows.h"
#include "profile/store.h"

struct span {
    uint64_t start_ns;
    uint64_t end_ns;
};

// What the parts' runs add up to.
struct whole {
    struct arena arena;
    struct profile first;
    struct profile_run run;
    size_t parts;
    bool mixes_jobs;
    bool is_led;
    bool mixes_sources;
    number_list ranks;
    struct map processes;
    struct map hosts; // indexes of `spans`
    ARRAY(struct span) spans;
};

static void whole_deinit(struct whole *whole)
{
    arena_deinit(&whole->arena);
    profile_deinit(&whole->first);
    array_deinit(&whole->ranks);
    array_deinit(&whole->spans);
    map_deinit(&whole->processes);
    map_deinit(&whole->hosts);
}

// The first tables of a part, which say what ran.
static struct error *open_part(const char *path, struct profile_input *input, struct profile *head)
{
    TRY(input_open(input, path));
    return profile_read_lists(head, input, PROFILE_TABLE_process);
}

char *profile_job_of(const char *path)
{
    CLEANUP(input_close) struct profile_input input = {0};
    CLEANUP(profile_deinit) struct profile head = {0};
    error_destroy(open_part(path, &input, &head));
    return head.runs.count && head.runs.items[0].job ? text_copy(head.runs.items[0].job) : NULL;
}

// Only one host's clock is compared with itself, so the job lasts as long as its longest host.
static void add_span(struct whole *whole, const char *host, const struct profile_run *run)
{
    bool added;
    uint64_t *index = map_insert(&whole->hosts, map_key_of_text(host), &added);
    if (added) {
        *index = whole->spans.count;
        array_push(&whole->spans)->start_ns = run->start_ns;
    }
    struct span *span = &whole->spans.items[*index];
    span->start_ns = MIN_OF(span->start_ns, run->start_ns);
    span->end_ns = MAX_OF(span->end_ns, run->start_ns + run->wall_ns);
    whole->run.start_ns = whole->spans.items[0].start_ns;
    whole->run.wall_ns = MAX_OF(whole->run.wall_ns, span->end_ns - span->start_ns);
}

static struct error *add_processes(struct whole *whole, const struct profile *part)
{
    array_for_each (process, &part->processes) {
        if (!process->has_rank)
            continue;
        int rank = *array_push(&whole->ranks) = process->rank;
        CLEANUP_FREE char *name =
            text_format("%s %d %" PRIu64, part->hosts.items[process->host].name, process->pid,
                        process->start_ns);
        uint64_t *first_part = map_insert(&whole->processes, map_key_of_text(name), NULL);
        if (*first_part && *first_part != whole->parts + 1)
            return error_create("it holds the same run of rank %d as an earlier part", rank);
        *first_part = whole->parts + 1;
    }
    return NULL;
}

static struct error *add_run(struct whole *whole, const struct profile *part)
{
    const struct profile_run *run = &part->run;
    struct profile_run *sum = &whole->run;
    if (!whole->parts)
        *sum = *run;
    else if (!whole->mixes_jobs && (!sum->job || !run->job || strcmp(sum->job, run->job) != 0))
        return error_create("it is not of the same job as the parts before it");
    // The launcher may run on a node unlike those of the ranks.
    if (whole->ranks.count)
        whole->mixes_sources |= strcmp(sum->counters, run->counters) != 0;
    else
        sum->counters = arena_format(&whole->arena, "%s", run->counters);
    if (!whole->is_led && sum->exit_status <= 0 && run->exit_status) {
        sum->exit_status = run->exit_status;
        sum->signal = run->signal;
    }
    sum->started_unix = MIN_OF(sum->started_unix, run->started_unix);
    sum->ranks = MAX_OF(sum->ranks, run->ranks);
    sum->complete &= run->complete;
    add_span(whole, part->hosts.count > 1 ? part->hosts.items[1].name : "", run);
    TRY(add_processes(whole, part));
    whole->parts++;
    return NULL;
}

// One try at writing the profile. Damage that shows only in the middle of a part takes another.
struct attempt {
    struct profile_merge *merge;
    struct error **damage; // by part
    struct profile_writer *writer;
    struct row_merger *rows;
    struct whole whole;
    bool spoiled;
};

static struct error *add_part(struct attempt *attempt, size_t index)
{
    const char *path = attempt->merge->parts[index];
    struct error **damage = &attempt->damage[index];
    CLEANUP(input_close) struct profile_input input = {0};
    CLEANUP(profile_deinit) struct profile later = {0};
    // The first part lends its command and other texts to the whole.
    struct profile *head = attempt->whole.parts ? &later : &attempt->whole.first;
    profile_deinit(head);
    if (*damage || (*damage = open_part(path, &input, head)))
        return NULL;
    attempt->whole.mixes_jobs = attempt->merge->mixes_jobs;
    attempt->whole.is_led |= index == 0 && attempt->merge->first_leads;
    TRY(error_wrap(add_run(&attempt->whole, head), "cannot merge %s", path));
    attempt->spoiled = (*damage = row_merger_add(attempt->rows, &input));
    return NULL;
}

static void conclude(struct attempt *attempt)
{
    struct profile_merge *merge = attempt->merge;
    struct whole *whole = &attempt->whole;
    struct profile_run *run = &whole->run;
    for (size_t i = 0; i < merge->part_count; i++) {
        if (!attempt->damage[i])
            continue;
        merge->left_out++;
        profile_add_note(attempt->writer, 0, PROFILE_NOTE_PARTIAL,
                         arena_format(&whole->arena, "the part %s is left out: %s", merge->parts[i],
                                      attempt->damage[i]->message),
                         NULL);
    }
    if (whole->mixes_sources)
        profile_add_note(attempt->writer, 0, PROFILE_NOTE_WARNING,
                         "the nodes did not all count in the same way",
                         "choose one with --counters");
    number_list_settle(&whole->ranks);
    merge->has_all_ranks = whole->ranks.count >= (size_t)run->ranks;
    run->complete &= !merge->left_out;
    profile_set_run(attempt->writer, run);
    row_merger_finish(attempt->rows);
    // As well as the hosts agree on the time of day.
    store_execute(attempt->writer,
                  "UPDATE host SET clock_offset_ns = coalesce(booted_unix_ns -"
                  " (SELECT booted_unix_ns FROM host WHERE id = 1), clock_offset_ns)",
                  NULL, 0);
}

static struct error *add_parts(struct attempt *attempt)
{
    const struct profile_merge *merge = attempt->merge;
    for (size_t i = 0; i < merge->part_count && !attempt->spoiled; i++)
        TRY(add_part(attempt, i));
    if (attempt->spoiled)
        return NULL;
    if (!attempt->whole.parts)
        return error_create("cannot read %s: %s", merge->parts[0], attempt->damage[0]->message);
    conclude(attempt);
    return profile_writer_finish(TAKE(attempt->writer));
}

static struct error *make_attempt(struct attempt *attempt, const char *path)
{
    TRY(profile_writer_create(path, &attempt->writer));
    attempt->rows = row_merger_create(attempt->writer);
    struct error *error = add_parts(attempt);
    profile_writer_discard(attempt->writer);
    row_merger_destroy(attempt->rows);
    whole_deinit(&attempt->whole);
    return error;
}

struct error *profile_merge(struct profile_merge *merge, const char *path)
{
    if (!merge->part_count)
        return error_create("there is no part to merge");
    CLEANUP_FREE struct error **damage = memory_zeroed(merge->part_count, sizeof(struct error *));
    struct attempt attempt;
    struct error *error;
    do {
        attempt = (struct attempt){.merge = merge, .damage = damage};
        error = make_attempt(&attempt, path);
    } while (attempt.spoiled);
    for (size_t i = 0; i < merge->part_count; i++)
        error_destroy(damage[i]);
    return error;
}
