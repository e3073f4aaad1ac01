#include "collect/sweep.h"

#include <sys/stat.h>
#include <time.h>

#include "base/cleanup.h"
#include "collect/checkpoint.h"
#include "collect/delivery.h"
#include "collect/journal.h"
#include "collect/parallel/assembly.h"
#include "collect/parallel/parts.h"
#include "collect/recovery.h"

enum {
    DAY_SECONDS = 24 * 3600,
    // A folder that cannot be recovered by then never will be.
    LAST_CHANCE_SECONDS = 7 * DAY_SECONDS,
};

static time_t age_of(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? time(NULL) - status.st_mtime : 0;
}

static bool is_due(const char *path)
{
    return age_of(path) > DAY_SECONDS || job_folder_has(path, JOB_IS_BATCH);
}

void sweep_find(text_list *paths)
{
    error_destroy(job_folder_find_abandoned(is_due, paths));
}

static bool has_live_ledger(const struct job_folder *folder)
{
    CLEANUP(text_list_deinit) text_list names = {0};
    job_folder_list(folder, LEDGER_SUFFIX, &names);
    bool is_live = false;
    array_for_each (name, &names) {
        struct ledger_reader reader;
        struct error *error = ledger_reader_init(&reader, folder->fd, *name);
        if (!error) {
            is_live |= ledger_reader_is_live(&reader);
            ledger_reader_deinit(&reader);
        }
        error_destroy(error);
    }
    return is_live;
}

// A node's ranks go among the job's parts, and a whole profile where the run would have put it.
static struct error *save(const struct job_folder *folder)
{
    CLEANUP(job_deinit) struct job job = {0};
    CLEANUP(images_deinit) image_list images = {0};
    TRY(journal_read(folder, &job, &images));
    CLEANUP_FREE char *staged = delivery_staged_path(folder);
    bool is_whole = access(staged, F_OK) == 0;
    if ((!job.output && !job.part) || (!is_whole && job_folder_has(folder->path, JOB_IS_SAVED)))
        return NULL;
    assembly_look_around(&job);
    CLEANUP(output_deinit) struct output output = {0};
    CLEANUP_FREE char *named = job.part ? parts_checkpoint_path(job.part) : checkpoint_path(&job);
    TRY(is_whole && !job.part ? output_init_new(&output, job.output)
                              : output_init(&output, named, job.program));
    struct recovery recovery = {0};
    struct error *error = recovery_deliver(folder, &job, &images, &output, &recovery);
    free(recovery.path);
    if (!error && job.part)
        checkpoint_gather_if_cheap(&job);
    return error;
}

void sweep_folder(const char *path)
{
    // A failed attempt makes the folder look new, so its age is the journal's.
    CLEANUP_FREE char *journal = text_format("%s/" JOB_JOURNAL_NAME, path);
    CLEANUP(job_folder_deinit) struct job_folder folder;
    error_destroy(job_folder_adopt(&folder, path));
    if (!folder.path || has_live_ledger(&folder))
        return;
    struct error *error = job_folder_has(path, JOB_IS_DELIVERED) ? NULL : save(&folder);
    if (!error || age_of(journal) > LAST_CHANCE_SECONDS)
        job_folder_remove(&folder);
    error_destroy(error);
}
