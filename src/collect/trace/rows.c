#include "collect/trace/rows.h"

#include "base/cleanup.h"

struct spooled_stream {
    int32_t tid;
    profile_id thread;
    uint64_t next_chunk;
};

struct traced_image {
    profile_id trace; // 0 until its process is written
    bool in_nanoseconds;
    ARRAY(struct spooled_stream) streams;
};

enum {
    MOST_STREAMS = 1 << 22
};

static struct traced_image *find_image(const struct trace_rows *rows, uint64_t ledger)
{
    const uint64_t *index = map_find(&rows->ledgers, ledger);
    return index ? &rows->images.items[*index] : NULL;
}

void trace_rows_init(struct trace_rows *rows, struct spool *spool, struct profile_writer *writer)
{
    *rows = (struct trace_rows){.spool = spool, .writer = writer};
    if (!spool)
        return;
    spool_make_room(spool);
    const struct spool_entry *entry = spool->entry;
    for (uint64_t at = 0; spool_next(spool, &at, false) && entry->stream < MOST_STREAMS;) {
        if (!find_image(rows, entry->ledger)) {
            *map_insert(&rows->ledgers, entry->ledger, NULL) = rows->images.count;
            array_push(&rows->images)->in_nanoseconds = entry->in_nanoseconds;
        }
        struct traced_image *image = find_image(rows, entry->ledger);
        while (image->streams.count <= entry->stream)
            array_push(&image->streams);
        image->streams.items[entry->stream].tid = entry->tid;
    }
}

static struct profile_trace clock_of(const struct trace_setup *setup, bool in_nanoseconds)
{
    struct tick_anchor first = setup->first, later = setup->later;
    if (later.ticks <= first.ticks)
        later = tick_anchor_take();
    if (in_nanoseconds)
        return (struct profile_trace){.ns_per_tick = 1};
    return (struct profile_trace){
        .origin_ticks = first.ticks,
        .origin_ns = first.ns,
        .ns_per_tick = (double)(later.ns - first.ns) / (double)(later.ticks - first.ticks),
    };
}

static void add_image(struct trace_rows *rows, const struct process_rows *written, int32_t pid,
                      const struct image *image, struct traced_image *traced)
{
    struct profile_scope scope;
    if (!process_rows_find(written, pid, 0, &scope))
        return;
    struct profile_trace row = clock_of(rows->spool->setup, traced->in_nanoseconds);
    row.process = scope.process;
    row.end_ns = rows->spool->setup->stop ? 0 : image->facts.end_ns;
    traced->trace = profile_add_trace(rows->writer, &row);
    for (size_t i = 0; i < image->sites.groups.count; i++)
        profile_add_trace_group(rows->writer, &(struct profile_trace_group){
                                                  .trace = traced->trace,
                                                  .number = (uint32_t)i + 1,
                                                  .communicator = profile_intern_communicator(
                                                      rows->writer, image->sites.groups.items[i]),
                                              });
    array_for_each (stream, &traced->streams) {
        // A thread takes the process's id when it execs.
        if (process_rows_find(written, pid, stream->tid, &scope) ||
            process_rows_find(written, pid, pid, &scope))
            stream->thread = scope.thread;
    }
}

void trace_rows_add(struct trace_rows *rows, const struct process_rows *written,
                    const struct process *process)
{
    for (size_t i = 0; rows->spool && i < process->image_count; i++) {
        const struct image *image = &process->images[i];
        struct traced_image *traced = find_image(rows, map_key_of_text(image->ledger));
        if (traced && !image->facts.guest)
            add_image(rows, written, process->pid, image, traced);
    }
}

void trace_rows_name(struct trace_rows *rows, const struct image *image,
                     struct profile_trace_name name)
{
    const struct traced_image *traced =
        name.number ? find_image(rows, map_key_of_text(image->ledger)) : NULL;
    if (!traced || !traced->trace)
        return;
    name.trace = traced->trace;
    profile_add_trace_name(rows->writer, &name);
}

// A collector that was killed may have left a chunk both here and in its ledger.
static void add_chunks(struct trace_rows *rows)
{
    const struct spool_entry *entry = rows->spool->entry;
    for (uint64_t at = 0; spool_next(rows->spool, &at, true);) {
        struct traced_image *image = find_image(rows, entry->ledger);
        struct spooled_stream *stream = image && entry->stream < image->streams.count
                                            ? &image->streams.items[entry->stream]
                                            : NULL;
        if (!stream || !stream->thread || entry->chunk != stream->next_chunk)
            continue;
        stream->next_chunk++;
        profile_add_trace_chunk(rows->writer, &(struct profile_trace_chunk){
                                                  .trace = image->trace,
                                                  .thread = stream->thread,
                                                  .stream = entry->stream,
                                                  .data = entry + 1,
                                                  .size = entry->size,
                                              });
    }
}

static void add_notes(const struct trace_rows *rows, const struct job *job)
{
    static const char *const stops[TRACE_STOP_COUNT][2] = {
        [TRACE_AT_LIMIT] = {"it reached its size limit",
                            "raise --trace-limit, or leave calls out with --trace-skip"},
        [TRACE_DISK_FULL] = {"the disk had no more room for it",
                             "write the profile to a disk with more room"},
        [TRACE_NO_MEMORY] = {"a ledger could not grow",
                             "set FATHOM_LEDGER_DIR to a folder with more room"},
        [TRACE_NOT_DRAINED] = {"the collector did not keep up with it", NULL},
    };
    const struct trace_setup *setup = rows->spool->setup;
    uint32_t stop = setup->stop;
    CLEANUP_FREE char *stopped = NULL, *lost = NULL;
    if (stop && stop < TRACE_STOP_COUNT) {
        stopped = text_format("the trace on %s stopped at %.3g MiB, since %s; the profile went on",
                              job->context.host ?: "this host",
                              (double)(stop == TRACE_AT_LIMIT ? setup->limit : rows->spool->size) /
                                  (1 << 20),
                              stops[stop][0]);
        profile_add_note(rows->writer, 0, PROFILE_NOTE_WARNING, stopped, stops[stop][1]);
    }
    if (setup->lost_records) {
        lost = text_format("the trace lacks %ju events of signal handlers",
                           (uintmax_t)setup->lost_records);
        profile_add_note(rows->writer, 0, PROFILE_NOTE_WARNING, lost, NULL);
    }
}

void trace_rows_finish(struct trace_rows *rows, const struct job *job)
{
    if (rows->spool) {
        // This row says that the run was traced, even if nothing came of it.
        profile_add_trace(rows->writer, &(struct profile_trace){.ns_per_tick = 1});
        add_chunks(rows);
        add_notes(rows, job);
    }
    array_for_each (image, &rows->images)
        array_deinit(&image->streams);
    array_deinit(&rows->images);
    map_deinit(&rows->ledgers);
}
