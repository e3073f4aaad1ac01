#include "symbols/generated/compiler_file.h"

#include "base/cleanup.h"
#include "base/clock.h"

// Some file systems keep times in whole seconds, or take them from another host.
static const uint64_t CLOCK_SLACK_NS = UINT64_C(10000000000);

void compiler_file_deinit(struct compiler_file *file)
{
    if (file->path)
        cleanup_close(&file->fd);
    free(file->path);
    free(file->problem);
}

void compiler_file_complain(struct compiler_file *file, char *problem)
{
    free(file->problem);
    file->problem = problem;
}

static double age_ns(const struct compiler_file *file)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return ((double)now.tv_sec - (double)file->status.st_mtim.tv_sec) * 1e9 +
           (double)(now.tv_nsec - file->status.st_mtim.tv_nsec);
}

uint64_t compiler_file_changed_ns(const struct compiler_file *file)
{
    double now = (double)clock_monotonic_ns();
    return (uint64_t)(now - MIN_OF(MAX_OF(age_ns(file), 0), now));
}

static char *distrust(const struct compiler_file *file, const struct ledger_reader *reader,
                      uint64_t most_bytes)
{
    struct stat ledger;
    uint64_t life_ns = excess_ns(clock_monotonic_ns(), reader->header.image_start_ns);
    if (!S_ISREG(file->status.st_mode))
        return text_copy("is not a plain file");
    if (fstat(reader->fd, &ledger) != 0 || ledger.st_uid != file->status.st_uid)
        return text_copy("belongs to another user");
    if ((uint64_t)file->status.st_size > most_bytes)
        return text_format("is larger than %ju MB", (uintmax_t)(most_bytes >> 20));
    if (age_ns(file) > (double)(life_ns + CLOCK_SLACK_NS))
        return text_copy("is older than the process");
    return NULL;
}

bool compiler_file_check(struct compiler_file *file, const struct ledger_reader *reader,
                         uint64_t most_bytes)
{
    if (!file->path || file->fd < 0 || fstat(file->fd, &file->status) != 0)
        return false;
    CLEANUP_FREE char *reason = distrust(file, reader, most_bytes);
    if (reason)
        compiler_file_complain(file, text_format("%s %s, and was not used", file->path, reason));
    return !reason;
}
