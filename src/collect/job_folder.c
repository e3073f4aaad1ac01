#include "collect/job_folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/cleanup.h"
#include "base/text.h"

#define LAST_LOOK_NAME "last-look"

enum {
    REMOVAL_ATTEMPTS = 100,
    LONGEST_START_SECONDS = 3600,
};

const char *job_folder_root(void)
{
    return environment_text("FATHOM_LEDGER_DIR") ?: "/dev/shm";
}

static char *name_prefix(void)
{
    return text_format("fathom-%u-", geteuid());
}

static struct error *open_private(struct job_folder *folder, const char *path)
{
    struct stat status;
    folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (folder->fd < 0 || fstat(folder->fd, &status) != 0)
        return error_from_errno(errno, "cannot open the ledger folder %s", path);
    if (status.st_uid != geteuid() || status.st_mode & (S_IRWXG | S_IRWXO))
        return error_create("%s is not a private folder of this user", path);
    if (flock(folder->fd, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK
                   ? error_create("%s belongs to a run that is still being measured", path)
                   : error_from_errno(errno, "cannot lock the ledger folder %s", path);
    folder->path = realpath(path, NULL);
    return folder->path ? NULL : error_from_errno(errno, "cannot find %s", path);
}

struct error *job_folder_adopt(struct job_folder *folder, const char *path)
{
    *folder = (struct job_folder){0};
    // The folder will be emptied, so it must not be just any.
    CLEANUP_FREE char *prefix = name_prefix();
    CLEANUP_FREE char *pattern = text_format("?(*/)%s+([[:alnum:]])*(/)", prefix);
    if (fnmatch(pattern, path, FNM_EXTMATCH) != 0)
        return error_create("%s is not a ledger folder of this user", path);
    struct error *error = open_private(folder, path);
    if (error)
        cleanup_close(&folder->fd);
    return error;
}

// The name is random and the folder new, so no one can have made it, or a link there, beforehand.
struct error *job_folder_create(struct job_folder *folder)
{
    CLEANUP_FREE char *prefix = name_prefix();
    CLEANUP_FREE char *path = text_format("%s/%sXXXXXX", job_folder_root(), prefix);
    mode_t mask = umask(S_IRWXG | S_IRWXO);
    bool made = mkdtemp(path);
    umask(mask);
    if (!made)
        return error_from_errno(errno,
                                "cannot make a ledger folder in %s (FATHOM_LEDGER_DIR names "
                                "another place)",
                                job_folder_root());
    struct error *error = job_folder_adopt(folder, path);
    if (error)
        rmdir(path);
    return error;
}

void job_folder_deinit(struct job_folder *folder)
{
    if (folder->path)
        close(folder->fd);
    free(TAKE(folder->path));
}

void job_folder_set(const struct job_folder *folder, const char *flag)
{
    mknodat(folder->fd, flag, S_IFREG | S_IRUSR | S_IWUSR, 0);
}

bool job_folder_has(const char *path, const char *flag)
{
    CLEANUP_FREE char *file = text_format("%s/%s", path, flag);
    return access(file, F_OK) == 0;
}

// A link holds the time as its text. So it needs no descriptor, takes no page that a ledger may
// need, and is replaced in one step.
void job_folder_set_last_look(const struct job_folder *folder, uint64_t time_ns)
{
    CLEANUP_FREE char *text = text_format("%" PRIu64, time_ns);
    if (symlinkat(text, folder->fd, LAST_LOOK_NAME ".new") == 0)
        renameat(folder->fd, LAST_LOOK_NAME ".new", folder->fd, LAST_LOOK_NAME);
}

uint64_t job_folder_last_look(const struct job_folder *folder)
{
    char text[32] = "";
    return readlinkat(folder->fd, LAST_LOOK_NAME, text, sizeof text - 1) > 0
               ? strtoull(text, NULL, 10)
               : 0;
}

// Reads through the folder's own descriptor, so it works when there is none to spare.
void job_folder_list(const struct job_folder *folder, const char *suffix, text_list *names)
{
    _Alignas(struct dirent64) char entries[4096];
    size_t suffix_length = strlen(suffix);
    lseek(folder->fd, 0, SEEK_SET);
    for (ssize_t size; (size = syscall(SYS_getdents64, folder->fd, entries, sizeof entries)) > 0;) {
        for (ssize_t at = 0; at < size; at += ((struct dirent64 *)&entries[at])->d_reclen) {
            const char *name = &entries[at] + offsetof(struct dirent64, d_name);
            size_t length = strlen(name);
            if (length >= suffix_length && strcmp(name + length - suffix_length, suffix) == 0)
                *array_push(names) = text_copy(name);
        }
    }
}

static void remove_linked_trace(const struct job_folder *folder)
{
    char path[PATH_MAX] = "";
    if (readlinkat(folder->fd, JOB_TRACE_NAME, path, sizeof path - 1) > 0 &&
        strstr(path, "/" JOB_TRACE_PREFIX))
        unlink(path);
}

void job_folder_remove(const struct job_folder *folder)
{
    remove_linked_trace(folder);
    // A daemon may be adding ledgers meanwhile.
    for (int attempt = 0; attempt < REMOVAL_ATTEMPTS; attempt++) {
        CLEANUP(text_list_deinit) text_list names = {0};
        job_folder_list(folder, "", &names);
        array_for_each (name, &names)
            unlinkat(folder->fd, *name, 0);
        if (rmdir(folder->path) == 0 || errno != ENOTEMPTY)
            return;
    }
}

// Without a journal its program never started. But one that has just been made is not yet locked,
// so only age tells that it is over, and it is then removed.
static bool is_abandoned(const char *path)
{
    struct stat status;
    bool is_old = lstat(path, &status) == 0 && time(NULL) - status.st_mtime > LONGEST_START_SECONDS;
    CLEANUP_FREE char *journal = text_format("%s/" JOB_JOURNAL_NAME, path);
    bool has_started = stat(journal, &status) == 0 && status.st_size;
    if (!has_started && !is_old)
        return false;
    CLEANUP(job_folder_deinit) struct job_folder folder;
    error_destroy(job_folder_adopt(&folder, path));
    if (folder.path && !has_started)
        job_folder_remove(&folder);
    return folder.path && has_started;
}

struct error *job_folder_find_abandoned(bool (*filter)(const char *path), text_list *paths)
{
    CLEANUP_FREE char *prefix = name_prefix();
    DIR *root = opendir(job_folder_root());
    if (!root)
        return error_from_errno(errno, "cannot read %s", job_folder_root());
    for (const struct dirent *entry; (entry = readdir(root));) {
        CLEANUP_FREE char *path = text_format("%s/%s", job_folder_root(), entry->d_name);
        if (strncmp(entry->d_name, prefix, strlen(prefix)) != 0)
            continue;
        if ((!filter || filter(path)) && is_abandoned(path))
            *array_push(paths) = TAKE(path);
    }
    closedir(root);
    return NULL;
}
