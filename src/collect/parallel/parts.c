#include "collect/parallel/parts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <pthread.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file_time.h"
#include "base/files.h"
#include "base/map.h"
#include "collect/output.h"

#define RUNNING ".running"
#define CHECKPOINT ".checkpoint.fathom"
#define BALLOT "merging"
#define OUTPUT_LINK "output"

enum {
    CREATION_ATTEMPTS = 100,
    NS_PER_SECOND = 1000000000,
};

char *parts_folder_of(const char *output, const char *job)
{
    return text_format("%s" PARTS_SUFFIX "/%s", output, job);
}

char *parts_checkpoint_path(const char *stem)
{
    return text_format("%s" CHECKPOINT, stem);
}

char *parts_finished_path(const char *stem, size_t ranks)
{
    return text_format("%s.%zu" PROFILE_EXTENSION, stem, ranks);
}

static char *folder_around(const char *path)
{
    CLEANUP_FREE char *copy = text_copy(path);
    return text_copy(dirname(copy));
}

char *parts_output_of(const char *folder)
{
    char *outer = folder_around(folder);
    char *dot = strrchr(outer, '.');
    if (dot && strcmp(dot, PARTS_SUFFIX) == 0)
        *dot = '\0';
    return outer;
}

// Another job that ends removes the outer folder if it finds it empty.
struct error *parts_create_folder(const char *folder)
{
    CLEANUP_FREE char *outer = folder_around(folder);
    for (int attempt = 0; attempt < CREATION_ATTEMPTS; attempt++) {
        if (mkdir(outer, ACCESSPERMS) != 0 && errno != EEXIST)
            break;
        if (mkdir(folder, S_IRWXU) == 0 || errno == EEXIST)
            return NULL;
    }
    return error_from_errno(errno, "cannot make %s, which all nodes of the job must share", folder);
}

struct error *parts_enter(const char *stem)
{
    CLEANUP_FREE char *folder = folder_around(stem);
    CLEANUP_FREE char *path = text_format("%s" RUNNING, stem);
    TRY(parts_create_folder(folder));
    CLEANUP_CLOSE int fd =
        open(path, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    return fd < 0 ? error_from_errno(errno, "cannot write %s", path) : NULL;
}

static void *beat(void *path)
{
    do
        sleep(PARTS_HEARTBEAT_SECONDS);
    while (utimensat(AT_FDCWD, path, NULL, 0) == 0 || errno != ENOENT);
    free(path);
    return NULL;
}

void parts_start_heartbeat(const char *stem)
{
    pthread_t thread;
    char *path = text_format("%s" RUNNING, stem);
    if (pthread_create(&thread, NULL, beat, path) == 0)
        pthread_detach(thread);
    else
        free(path);
}

void parts_leave(const char *stem)
{
    CLEANUP_FREE char *running = text_format("%s" RUNNING, stem);
    CLEANUP_FREE char *checkpoint = parts_checkpoint_path(stem);
    unlink(checkpoint);
    unlink(running);
}

static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

static bool list_names(const char *folder, int (*filter)(const struct dirent *), text_list *names)
{
    CLEANUP_FREE struct dirent **entries = NULL;
    int count = scandir(folder, &entries, filter, versionsort);
    for (int i = 0; i < count; i++) {
        *array_push(names) = text_copy(entries[i]->d_name);
        free(entries[i]);
    }
    return count >= 0;
}

static bool has_form(const char *name, const char *pattern)
{
    return fnmatch(pattern, name, FNM_EXTMATCH) == 0;
}

// By the file server's clock. This also makes an NFS client forget what it has cached of the
// folder.
static int64_t time_now_ns(const char *folder)
{
    return utimensat(AT_FDCWD, folder, NULL, 0) == 0 ? file_time_ns(folder)
                                                     : time(NULL) * NS_PER_SECOND;
}

static bool still_runs(const char *running, int64_t now_ns)
{
    return (now_ns - file_time_ns(running)) / NS_PER_SECOND < PARTS_SILENCE_SECONDS;
}

// Stems have no dots.
static uint64_t key_of_stem(const char *name)
{
    CLEANUP_FREE char *stem = memory_checked(strndup(name, strcspn(name, ".")));
    return map_key_of_text(stem);
}

bool parts_list(struct parts *parts, const char *folder)
{
    *parts = (struct parts){0};
    int64_t now_ns = time_now_ns(folder);
    CLEANUP(text_list_deinit) text_list names = {0};
    if (!list_names(folder, is_visible, &names))
        return false;
    CLEANUP(map_deinit) struct map finished = {0};
    // A stem's finished part sorts before its other files.
    array_for_each (name, &names) {
        CLEANUP_FREE char *path = text_format("%s/%s", folder, *name);
        if (has_form(*name, "@(rank+([!.])|" PARTS_LEAD ").+([0-9])" PROFILE_EXTENSION)) {
            map_insert(&finished, key_of_stem(*name), NULL);
            parts->finished++;
            parts->ranks += strtoul(strchr(*name, '.') + 1, NULL, 10);
        } else if (map_find(&finished, key_of_stem(*name))) {
            continue;
        } else if (!has_form(*name, "*" CHECKPOINT)) {
            if (!parts->are_running && has_form(*name, "*" RUNNING))
                parts->are_running = still_runs(path, now_ns);
            continue;
        }
        parts->has_lead |= has_form(*name, PARTS_LEAD ".*");
        *array_push(&parts->files) = TAKE(path);
    }
    return true;
}

void parts_deinit(struct parts *parts)
{
    text_list_deinit(&parts->files);
}

struct profile_merge parts_as_merge(const struct parts *parts)
{
    return (struct profile_merge){
        .parts = parts->files.items,
        .part_count = parts->files.count,
        .first_leads = parts->has_lead,
    };
}

int64_t parts_newest_time_ns(const struct parts *parts)
{
    int64_t newest_ns = 0;
    array_for_each (file, &parts->files) {
        int64_t time_ns = file_time_ns(*file);
        newest_ns = MAX_OF(newest_ns, time_ns);
    }
    return newest_ns;
}

static int is_heartbeat(const struct dirent *entry)
{
    return has_form(entry->d_name, "rank*" RUNNING);
}

bool parts_all_saved_since(const char *folder, int64_t time_ns)
{
    int64_t now_ns = time_now_ns(folder);
    CLEANUP(text_list_deinit) text_list names = {0};
    list_names(folder, is_heartbeat, &names);
    array_for_each (name, &names) {
        CLEANUP_FREE char *running = text_format("%s/%s", folder, *name);
        CLEANUP_FREE char *checkpoint =
            text_format("%s/%.*s" CHECKPOINT, folder, (int)strcspn(*name, "."), *name);
        if (file_time_ns(checkpoint) < time_ns && still_runs(running, now_ns))
            return false;
    }
    return true;
}

void parts_list_jobs(const char *outer, text_list *folders)
{
    CLEANUP(text_list_deinit) text_list names = {0};
    list_names(outer, is_visible, &names);
    array_for_each (name, &names)
        *array_push(folders) = text_format("%s/%s", outer, *name);
}

bool parts_elect(const char *folder)
{
    CLEANUP_FREE char *ballot = text_format("%s/" BALLOT, folder);
    return mkdir(ballot, ACCESSPERMS) == 0;
}

void parts_resign(const char *folder)
{
    CLEANUP_FREE char *ballot = text_format("%s/" BALLOT, folder);
    rmdir(ballot);
}

char *parts_recall_output(const char *folder)
{
    char target[PATH_MAX];
    CLEANUP_FREE char *link = text_format("%s/" OUTPUT_LINK, folder);
    ssize_t length = readlink(link, target, sizeof target);
    return length > 0 ? text_format("%.*s", (int)length, target) : NULL;
}

void parts_remember_output(const char *folder, const char *path)
{
    CLEANUP_FREE char *link = text_format("%s/" OUTPUT_LINK, folder);
    // If that fails, a later merge only takes another name.
    (void)!symlink(path, link);
}

void parts_remove_if_empty(const char *folder)
{
    CLEANUP_FREE char *outer = folder_around(folder);
    rmdir(folder);
    if (has_form(outer, "*" PARTS_SUFFIX))
        rmdir(outer);
}

static int is_ours(const struct dirent *entry)
{
    return has_form(entry->d_name, "@(@(rank*|" PARTS_LEAD ".*)@(" PROFILE_EXTENSION "|" RUNNING
                                   ")|" BALLOT "|.fathom-*|" OUTPUT_LINK "|" PARTS_COMMANDS "*)");
}

// It is moved away first, so that no one is elected to merge what is left of it.
void parts_remove(const char *folder)
{
    CLEANUP_FREE char *moved = text_format("%s.merged", folder);
    if (rename(folder, moved) != 0)
        return;
    CLEANUP(text_list_deinit) text_list names = {0};
    list_names(moved, is_ours, &names);
    array_for_each (name, &names) {
        CLEANUP_FREE char *path = text_format("%s/%s", moved, *name);
        folder_remove(path);
    }
    parts_remove_if_empty(moved);
}
