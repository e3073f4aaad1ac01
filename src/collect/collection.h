// All that has been read from a job's ledgers so far.
#pragma once

#include "base/map.h"
#include "collect/cell.h"
#include "collect/code/code_counts.h"
#include "collect/code/preparation.h"
#include "collect/containers/registry.h"
#include "collect/generated_notes.h"
#include "collect/image.h"
#include "collect/job_folder.h"
#include "collect/machine_watch.h"
#include "collect/parallel/rank_counters.h"
#include "collect/placement/placement.h"
#include "collect/sampling/sampler.h"
#include "collect/series/run_series.h"
#include "collect/trace/spool.h"

struct open_ledger;

struct collection {
    struct job *job;
    const struct job_folder *folder;
    struct counter_session *counters; // NULL when recovering
    struct rank_counters rank_counters;
    struct placement *placement;
    struct symbolizer *symbolizer;
    struct registry *containers;
    struct code_counts *code_counts;
    struct preparation preparation;
    struct sampler *sampler;       // NULL if the job is not sampled
    struct machine_watch *machine; // NULL when recovering
    struct spool *spool;           // NULL if the job is not traced
    struct cell *cell;             // NULL unless one has begun
    bool is_of_cell;               // it is a copy that has been narrowed to that
    struct run_series series;
    uint64_t noted_look_ns; // the time last given to job_folder_set_last_look
    struct generated_notes generated_notes;
    image_list images;
    size_t journaled_images; // how many of them are in the journal
    size_t deleted_images;   // how many have had their ledgers deleted
    size_t recalled_images;  // how many came from it, and so lack counts by function and samples
    ARRAY(struct module *) modules;
    ARRAY(struct open_ledger *) open_ledgers;
    struct map known_modules; // by address
    struct map known_ledgers; // by the hash of their names
};

// With `counters`, the job is running and this process is its collector. The collection borrows its
// arguments.
void collection_init(struct collection *collection, struct job *job,
                     const struct job_folder *folder, struct counter_session *counters);
void collection_deinit(struct collection *collection);

// Takes over images from the journal. Call it before anything is read.
void collection_recall(struct collection *collection, image_list *images);

// Reads new ledgers and samples, and frees the ledgers that have ended. Returns the nanoseconds
// until it should be called again. `checkpoint_ns` is when the next checkpoint is due.
uint64_t collection_advance(struct collection *collection, uint64_t checkpoint_ns);

// Takes from a container all that the profile may need of it, since it may be about to go.
void collection_keep_files(void *collection, struct container *container);

// Reads every ledger for the last time, ended or not, and deletes none.
void collection_finish(struct collection *collection);
// The same for a copy of the collector, made right after a round. It leaves the folder, the samples
// and the trace to the original.
void collection_finish_copy(struct collection *collection);
// Before that: forgets all but the present image of the job's `pid`, if there were other processes.
void collection_narrow_copy(struct collection *collection);

// The process `pid` begins a cell, in the place of any other. Call it just after a round.
void collection_begin_cell(struct collection *collection, int32_t pid, const struct rusage *usage);
// In a copy of the collector: finishes it, and leaves only the cell, which ends with the job's
// outcome.
void collection_finish_cell(struct collection *collection);
