#include "collect/output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/file_time.h"
#include "base/files.h"
#include "base/memory.h"

enum {
    LONGEST_STEM = 200, // leaves room in a file name for numbers and extensions
    MOST_LINKS = 40,
    LOCK_POLLS = 500,
    LOCK_POLL_US = 10000,
};

static struct error *cannot_write(int number, const char *path)
{
    return error_from_errno(number, "cannot write %s", path);
}

// The length of the path's folder, with its last slash.
static int folder_length(const char *path)
{
    return (int)(basename(path) - path);
}

int output_stem_length(const char *path, size_t longest)
{
    const char *name = basename(path);
    const char *dot = strrchr(name, '.');
    size_t length =
        dot && strcmp(dot, PROFILE_EXTENSION) == 0 ? (size_t)(dot - name) : strlen(name);
    return folder_length(path) + (int)MIN_OF(length, longest);
}

static struct error *set_path(struct output *output, const char *path)
{
    CLEANUP_FREE char *here = path[0] == '/' ? NULL : getcwd(NULL, 0);
    if (path[0] != '/' && !here)
        return cannot_write(errno, path);
    output->path = here ? text_format("%s/%s", here, path) : text_copy(path);
    return NULL;
}

// Renaming onto a link would replace the link. Its target need not exist yet.
static struct error *follow_links(struct output *output)
{
    char target[PATH_MAX];
    for (int i = 0; i < MOST_LINKS; i++) {
        ssize_t length = readlink(output->path, target, sizeof target);
        if (length <= 0)
            break;
        if (file_may_be_planted(output->path))
            return error_create("cannot write %s: it is another user's link in a shared folder",
                                output->path);
        CLEANUP_FREE char *link = output->path;
        output->path = text_format("%.*s%.*s", target[0] == '/' ? 0 : folder_length(link), link,
                                   (int)length, target);
    }
    return NULL;
}

static struct error *choose_named(struct output *output, const char *named)
{
    struct stat status;
    if (!*named)
        return error_create("the output's name is empty");
    TRY(set_path(output, named));
    TRY(follow_links(output));
    bool exists = stat(named, &status) == 0;
    if (!exists && errno != ENOENT)
        return cannot_write(errno, named);
    if ((exists && S_ISDIR(status.st_mode)) || !*basename(named))
        return cannot_write(EISDIR, named);
    if (exists && !S_ISREG(status.st_mode)) {
        output->fd = open(named, O_WRONLY | O_NOCTTY | O_CLOEXEC);
        if (output->fd < 0)
            return cannot_write(errno, named);
        output->kind = OUTPUT_STREAM;
        free(TAKE(output->path));
        return set_path(output, named);
    }
    if (exists && faccessat(AT_FDCWD, named, W_OK, AT_EACCESS) != 0)
        return cannot_write(errno, named);
    output->kind = OUTPUT_NAMED;
    return NULL;
}

static struct error *open_draft(const struct output *output, char **draft, int *fd)
{
    *draft = text_format("%.*s.fathom-draft-XXXXXX", folder_length(output->path), output->path);
    *fd = mkostemp(*draft, O_CLOEXEC);
    if (*fd < 0)
        return cannot_write(errno, output->path);
    return NULL;
}

// Permissions do not tell of a full disk, a quota or a limit on file size.
static struct error *try_writing(const struct output *output)
{
    static const char block[4096];
    CLEANUP_FREE char *draft = NULL;
    CLEANUP_CLOSE int fd = -1;
    TRY(open_draft(output, &draft, &fd));
    unlink(draft);
    __sighandler_t inherited = signal(SIGXFSZ, SIG_IGN);
    int number = write(fd, block, sizeof block) < 0 ? errno : 0;
    (void)signal(SIGXFSZ, inherited);
    return number ? cannot_write(number, output->path) : NULL;
}

struct error *output_init_new(struct output *output, const char *path)
{
    *output = (struct output){.kind = OUTPUT_NEW};
    TRY(set_path(output, path));
    return try_writing(output);
}

struct error *output_init(struct output *output, const char *named, const char *program)
{
    if (!named) {
        CLEANUP_FREE char *name =
            text_format("%.*s" PROFILE_EXTENSION, LONGEST_STEM, basename(program));
        return output_init_new(output, name);
    }
    *output = (struct output){0};
    if (is_same_file(named, program))
        return error_create("cannot write %s: it is the program to be run", named);
    TRY(choose_named(output, named));
    return output_is_file(output) ? try_writing(output) : NULL;
}

static struct file_version version_of(const char *path)
{
    int64_t time_ns = file_time_ns(path);
    struct stat status;
    return stat(path, &status) == 0 ? (struct file_version){status.st_ino, time_ns}
                                    : (struct file_version){0};
}

void output_guard(struct output *output)
{
    output->is_guarded = output->kind == OUTPUT_NAMED;
    if (output->is_guarded)
        output->found = version_of(output->path);
}

void output_deinit(struct output *output)
{
    if (output->kind == OUTPUT_STREAM)
        close(output->fd);
    free(output->path);
    *output = (struct output){0};
}

struct error *output_create_draft(const struct output *output, char **draft)
{
    CLEANUP_CLOSE int fd = -1;
    return open_draft(output, draft, &fd);
}

// Claims a name by creating it, which is atomic on NFS too; a rename that refuses to replace is
// not supported there.
static struct error *claim_free_name(const struct output *output, char **path)
{
    for (unsigned number = 1;; number++) {
        CLEANUP_FREE char *name =
            number == 1
                ? text_copy(output->path)
                : text_format("%.*s.%u" PROFILE_EXTENSION,
                              output_stem_length(output->path, LONGEST_STEM), output->path, number);
        CLEANUP_CLOSE int fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0) {
            *path = TAKE(name);
            return NULL;
        }
        if (errno != EEXIST)
            return cannot_write(errno, name);
    }
}

static struct error *rename_draft(const struct output *output, const char *draft, char **path)
{
    permissions_grant(draft, output->kind == OUTPUT_NAMED ? output->path : NULL, output->audience);
    if (output->kind == OUTPUT_NEW)
        TRY(claim_free_name(output, path));
    else
        *path = text_copy(output->path);
    if (rename(draft, *path) == 0)
        return NULL;
    struct error *error = cannot_write(errno, *path);
    if (output->kind == OUTPUT_NEW)
        unlink(*path);
    free(TAKE(*path));
    return error;
}

// Of the runs that found the same file, one may replace it. They take turns by making a folder,
// which is atomic on NFS and Lustre too. A turn lasts for two system calls, so the holder of an old
// one has been killed.
static struct error *rename_guarded(const struct output *output, const char *draft, char **path)
{
    struct output new_file = *output;
    new_file.kind = OUTPUT_NEW;
    if (!output->found.inode)
        return rename_draft(&new_file, draft, path);
    CLEANUP_FREE char *lock = text_format("%.*s.fathom-lock-%ju", folder_length(output->path),
                                          output->path, (uintmax_t)output->found.inode);
    for (int i = 0; i < LOCK_POLLS && mkdir(lock, S_IRWXU) != 0 && errno == EEXIST; i++)
        usleep(LOCK_POLL_US);
    struct file_version now = version_of(output->path);
    bool is_unchanged = now.inode == output->found.inode && now.time_ns == output->found.time_ns;
    struct error *error = rename_draft(is_unchanged ? output : &new_file, draft, path);
    rmdir(lock);
    return error;
}

struct error *output_publish(const struct output *output, const char *draft, struct error *error,
                             char **path)
{
    error = error ?: (output->is_guarded ? rename_guarded : rename_draft)(output, draft, path);
    if (!error)
        return NULL;
    unlink(draft);
    const char *named = strstr(error->message, draft);
    if (named) {
        CLEANUP_FREE char *old = error->message;
        error->message =
            text_format("%.*s%s%s", (int)(named - old), old, output->path, named + strlen(draft));
    }
    return error;
}

struct error *output_print(const struct output *output, output_printer *print, const void *content)
{
    CLEANUP_FREE char *draft = NULL;
    CLEANUP_FREE char *path = NULL;
    if (output_is_file(output))
        TRY(output_create_draft(output, &draft));
    FILE *out = draft ? fopen(draft, "we") : fdopen(dup(output->fd), "w");
    struct error *error = out ? print(content, out) : NULL;
    bool failed = !out || ferror(out);
    if ((out && fclose(out) != 0) || failed) {
        error_destroy(error);
        error = cannot_write(errno, output->path);
    }
    return draft ? output_publish(output, draft, error, &path) : error;
}

static struct error *copy_bytes(const char *from, int to, const char *to_name)
{
    char bytes[64 << 10];
    CLEANUP_CLOSE int fd = open(from, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    ssize_t size = -1;
    while (fd >= 0 && (size = read(fd, bytes, sizeof bytes)) > 0) {
        for (ssize_t at = 0, written; at < size; at += written) {
            written = write(to, bytes + at, (size_t)(size - at));
            if (written < 0)
                return cannot_write(errno, to_name);
        }
    }
    return size < 0 ? error_from_errno(errno, "cannot read %s", from) : NULL;
}

struct error *output_copy(const struct output *output, const char *profile, char **path)
{
    if (output->kind == OUTPUT_STREAM) {
        *path = text_copy(output->path);
        return copy_bytes(profile, output->fd, output->path);
    }
    CLEANUP_FREE char *draft = NULL;
    int fd;
    TRY(open_draft(output, &draft, &fd));
    struct error *error = copy_bytes(profile, fd, output->path);
    if (close(fd) != 0 && !error)
        error = cannot_write(errno, output->path);
    return output_publish(output, draft, error, path);
}
