#include "collect/unfinished.h"

#include <glob.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file_time.h"
#include "collect/checkpoint.h"
#include "collect/parallel/parts.h"

static void consider(struct unfinished *best, const char *path, bool is_parts, int64_t time_ns)
{
    if (time_ns <= best->time_ns)
        return;
    free(best->path);
    *best = (struct unfinished){text_copy(path), is_parts, time_ns};
}

static void consider_job(struct unfinished *best, const char *folder)
{
    CLEANUP(parts_deinit) struct parts parts;
    parts_list(&parts, folder);
    consider(best, folder, true, parts_newest_time_ns(&parts));
}

static void consider_jobs(struct unfinished *best, const char *outer)
{
    CLEANUP(text_list_deinit) text_list folders = {0};
    parts_list_jobs(outer, &folders);
    array_for_each (folder, &folders)
        consider_job(best, *folder);
}

static void consider_checkpoints(struct unfinished *best, const char *output)
{
    CLEANUP_FREE char *pattern = checkpoint_pattern(output);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        consider(best, found.gl_pathv[i], false, file_time_ns(found.gl_pathv[i]));
    globfree(&found);
}

// Checkpoints come first, so that parts are chosen only if they are newer than their gathering.
struct unfinished unfinished_find(const char *path)
{
    struct unfinished best = {0};
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)) {
        CLEANUP_FREE char *outer = text_format("%s" PARTS_SUFFIX, path);
        consider_checkpoints(&best, path);
        consider_jobs(&best, outer);
        return best;
    }
    CLEANUP_FREE char *folder = realpath(path, NULL);
    if (folder && strstr(folder, PARTS_SUFFIX)) {
        consider_job(&best, folder);
        consider_jobs(&best, folder);
    }
    return best;
}

void unfinished_deinit(struct unfinished *run)
{
    free(TAKE(run->path));
}

struct error *unfinished_profile(const struct unfinished *run, char **path)
{
    *path = run->is_parts ? checkpoint_path_of_parts(run->path) : text_copy(run->path);
    int64_t gathered_ns = file_time_ns(*path);
    struct error *error = gathered_ns < run->time_ns ? checkpoint_gather(run->path) : NULL;
    if (!error || !gathered_ns)
        return error;
    // In a folder that cannot be written, an earlier gathering is the best that there is.
    error_destroy(error);
    return NULL;
}
