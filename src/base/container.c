// A path is walked one name at a time from the root's descriptor, with links read as text. (openat2
// does the same, but only since Linux 5.6.) An image is usually mounted through FUSE, with or
// without an overlay on top. Its daemon is killed when the container ends, and open files die with
// it, so those are copied. FUSE also refuses processes outside the user namespace that has mounted
// it, so in that case a child goes there and makes the copy.
#include "base/container.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <sys/wait.h>

#include "base/cleanup.h"
#include "base/descriptor_path.h"
#include "base/file_copy.h"
#include "base/map.h"
#include "base/proc.h"
#include "base/text.h"

enum {
    MOST_DETOURS = 256, // links and ".." in one path
    MOST_SOURCE_BYTES = 64 << 20,
    FUSE_MAGIC = 0x65735546,
};

struct container {
    int root;
    int mounts; // these two are its namespaces
    int users;
    char *prefix; // what /proc, read from outside, puts before its paths
    ARRAY(struct source_file) sources;
    struct map source_indexes; // by the hash of their paths
    size_t source_bytes;
};

struct container *container_create(int root, pid_t pid)
{
    char prefix[PATH_MAX];
    if (descriptor_path(root, prefix) && strcmp(prefix, "/") == 0)
        prefix[0] = '\0';
    struct container *container = memory_zeroed(1, sizeof *container);
    *container = (struct container){
        .root = root,
        .mounts = root < 0 ? -1 : proc_open(pid, 0, "ns/mnt"),
        .users = root < 0 ? -1 : proc_open(pid, 0, "ns/user"),
        .prefix = text_copy(prefix),
    };
    return container;
}

void container_release(struct container *container)
{
    cleanup_close(&container->root);
    cleanup_close(&container->mounts);
    cleanup_close(&container->users);
    container->root = container->mounts = container->users = -1;
}

void container_destroy(struct container *container)
{
    container_release(container);
    array_for_each (source, &container->sources)
        free(source->text);
    array_deinit(&container->sources);
    map_deinit(&container->source_indexes);
    free(container->prefix);
    free(container);
}

const char *container_inner_path(const struct container *container, const char *path)
{
    size_t length = container ? strlen(container->prefix) : 0;
    return length && starts_with(path, container->prefix) && path[length] == '/' ? path + length
                                                                                 : path;
}

static int fail_with(int number)
{
    errno = number;
    return -1;
}

// Opening anything else could block, or have effects.
static int open_regular(int folder, const char *name)
{
    struct stat status;
    if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
        return -1;
    return S_ISREG(status.st_mode)
               ? openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)
               : fail_with(EINVAL);
}

// Follows `path` up to its first link or "..". There it gives -1, and in `*detour` the path to try
// instead, for the caller to free.
static int walk_straight(int root, const char *path, char **detour)
{
    CLEANUP_CLOSE int folder = fcntl(root, F_DUPFD_CLOEXEC, 0);
    int parent_length = 0;
    for (const char *at = path; folder >= 0;) {
        int length = (int)(at - path);
        at += strspn(at, "/");
        CLEANUP_FREE char *name = text_format("%.*s", (int)strcspn(at, "/"), at);
        at += strlen(name);
        char target[PATH_MAX] = "";
        if (strcmp(name, ".") == 0)
            continue;
        if (strcmp(name, "..") == 0)
            *detour = text_format("%.*s%s", parent_length, path, at);
        else if (*name && readlinkat(folder, name, target, sizeof target - 1) > 0)
            *detour = text_format("%.*s/%s%s", target[0] == '/' ? 0 : length, path, target, at);
        if (*detour)
            return fail_with(ELOOP);
        if (!*at)
            return open_regular(folder, name);
        CLEANUP_CLOSE int parent = folder;
        folder = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        parent_length = length;
    }
    return -1;
}

static int walk(int root, const char *path)
{
    CLEANUP_FREE char *rest = text_copy(path);
    int fd = -1;
    for (int i = 0; rest && i < MOST_DETOURS; i++) {
        CLEANUP_FREE char *tried = TAKE(rest);
        fd = walk_straight(root, tried, &rest);
    }
    return fd;
}

// The copy has the original's time, by which sources are judged.
static bool copy_with_time(int from, int to)
{
    struct stat status;
    return fstat(from, &status) == 0 && file_copy_for_reading(from, to) &&
           futimens(to, (struct timespec[]){status.st_mtim, status.st_mtim}) == 0;
}

// A child enters the user namespace, gives the file's status, and fills `copy` unless that is -1.
static bool look_from_inside(const struct container *container, const char *path, int copy,
                             struct stat *status)
{
    struct stat *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return false;
    pid_t child = fork();
    if (child == 0) {
        if (setns(container->users, CLONE_NEWUSER) != 0)
            _exit(EACCES);
        int fd = walk(container->root, path);
        _exit(fd >= 0 && fstat(fd, shared) == 0 && (copy < 0 || copy_with_time(fd, copy))
                  ? 0
                  : errno ?: EIO);
    }
    int outcome = -1;
    if (child > 0)
        waitpid(child, &outcome, 0);
    *status = *shared;
    munmap(shared, sizeof *shared);
    errno = WIFEXITED(outcome) ? WEXITSTATUS(outcome) : EACCES;
    return outcome == 0;
}

static int create_copy(void)
{
    return memfd_create("fathom-copy", MFD_CLOEXEC);
}

static int conclude_copy(int copy, bool is_filled)
{
    if (is_filled)
        return copy;
    int number = errno;
    cleanup_close(&copy);
    return fail_with(number);
}

int container_open(const struct container *container, const char *path)
{
    if (!container)
        return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (container->root < 0)
        return fail_with(ENOENT);
    int fd = walk(container->root, path);
    if (fd >= 0 || errno != EACCES)
        return fd;
    struct stat status;
    int copy = create_copy();
    return conclude_copy(copy, copy >= 0 && look_from_inside(container, path, copy, &status));
}

int container_open_lasting(const struct container *container, const char *path)
{
    struct statfs system;
    int fd = container_open(container, path);
    if (!container || fd < 0 || fstatfs(fd, &system) != 0 ||
        (system.f_type != FUSE_MAGIC && system.f_type != OVERLAYFS_SUPER_MAGIC))
        return fd;
    int copy = create_copy();
    copy = conclude_copy(copy, copy >= 0 && copy_with_time(fd, copy));
    // With no room for a copy, the original serves for as long as it lasts.
    if (copy >= 0)
        close(fd);
    return copy >= 0 ? copy : fd;
}

bool container_stat(const struct container *container, const char *path, struct stat *status)
{
    if (!container)
        return stat(path, status) == 0;
    if (container->root < 0)
        return false;
    CLEANUP_CLOSE int fd = walk(container->root, path);
    return fd >= 0 ? fstat(fd, status) == 0
                   : errno == EACCES && look_from_inside(container, path, -1, status);
}

void container_keep_source(struct container *container, const char *path)
{
    bool is_new = false;
    uint64_t *index = container->source_bytes < MOST_SOURCE_BYTES
                          ? map_insert(&container->source_indexes, map_key_of_text(path), &is_new)
                          : NULL;
    if (!is_new)
        return;
    *index = container->sources.count;
    struct source_file *source = array_push(&container->sources);
    *source = source_file_take(container_open(container, path));
    container->source_bytes += source->size;
}

struct source_file container_read_source(const struct container *container, const char *path)
{
    const uint64_t *index =
        container ? map_find(&container->source_indexes, map_key_of_text(path)) : NULL;
    if (!index)
        return source_file_take(container_open(container, path));
    struct source_file copy = container->sources.items[*index];
    if (copy.text)
        copy.text = memcpy(memory_resize(NULL, copy.size + 1, 1), copy.text, copy.size + 1);
    return copy;
}
