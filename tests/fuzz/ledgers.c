// The input damages a folder of ledgers that a run has left.
#include <fcntl.h>
#include <glob.h>

#include "analysis/analysis.h"
#include "base/cleanup.h"
#include "collect/image.h"
#include "collect/recovery.h"
#include "fuzz.h"
#include "ledger/reader/samples.h"

static void copy_into(const char *from, const char *folder, struct input damage)
{
    CLEANUP_FREE char *to = text_format("%s/%s", folder, basename(from));
    file_copy(from, to, damage);
}

static glob_t list_originals(const char *pattern)
{
    CLEANUP_FREE char *whole = text_format("%s/%s", original_path(), pattern);
    glob_t files;
    if (glob(whole, 0, NULL, &files) != 0)
        abort();
    return files;
}

static bool read_stack(void *context, const struct stack_sample *sample)
{
    (void)context;
    uint64_t word;
    for (size_t i = 0; i < sample->window_count; i++)
        stack_sample_read(sample, sample->windows[i].address + sample->windows[i].size - 8, &word);
    return true;
}

void fuzz_ledger(struct input input)
{
    CLEANUP(globfree) glob_t files = list_originals("*.ledger");
    const char *original = files.gl_pathv[input_take(&input, 1) % files.gl_pathc];
    copy_into(original, ".", input);
    struct ledger_reader reader;
    if (!accepted(ledger_reader_init(&reader, AT_FDCWD, basename(original))))
        return;
    accepted(ledger_reader_refresh(&reader));
    struct ledger_counts counts = {0};
    struct ledger_estimates estimates = {0};
    if (accepted(ledger_counts_init(&counts, &reader)))
        accepted(ledger_estimates_init(&estimates, &reader, &counts, false));
    CLEANUP(images_deinit) image_list images = {0};
    images_add(&images,
               &(struct ledger_reading){"input", &reader, &counts, &estimates, .seen_ns = 1});
    array_for_each (slot, &reader.slots)
        accepted(sample_reader_drain(&(struct sample_reader){0}, &reader, slot, read_stack, NULL));
    array_for_each (thread, &reader.threads)
        free(ledger_current_region(&reader, thread->record.tid));
    ledger_estimates_deinit(&estimates);
    ledger_counts_deinit(&counts);
    ledger_reader_deinit(&reader);
}

// All of the collector's work, the journal included. What it writes must be a profile.
void fuzz_recovery(struct input input)
{
    CLEANUP(globfree) glob_t files = list_originals("*");
    const char *folder = basename(original_path());
    size_t victim = input_take(&input, 1) % files.gl_pathc;
    for (size_t i = 0; i < files.gl_pathc; i++)
        copy_into(files.gl_pathv[i], folder, i == victim ? input : (struct input){0});
    struct recovery recovery;
    if (accepted(recovery_run(folder, "recovered.fathom", &recovery))) {
        CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
        struct error *error = analysis_create("recovered.fathom", &analysis);
        if (error) {
            (void)fprintf(stderr, "%s\n", error->message);
            abort();
        }
    }
    free(recovery.path);
}
