#include "base/source_files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/stat.h>

#include "base/cleanup.h"

enum {
    LARGEST_SOURCE = 4 << 20
};

void source_choice_deinit(struct source_choice *choice)
{
    array_for_each (map, &choice->maps)
        free(*map);
    array_deinit(&choice->maps);
}

struct error *source_choice_add_map(struct source_choice *choice, const char *text)
{
    const char *equals = strchr(text, '=');
    if (!equals)
        return error_create("--source-map takes OLD=NEW, not '%s'", text);
    CLEANUP_FREE char *folder = realpath(equals + 1, NULL);
    if (!folder)
        return error_from_errno(errno, "cannot find the source folder '%s'", equals + 1);
    *array_push(&choice->maps) = text_format("%.*s=%s", (int)(equals - text), text, folder);
    return NULL;
}

// The rest of `path` if it lies in the folder, or else NULL.
static const char *inside(const char *path, const char *folder, size_t length)
{
    if (!length)
        return *path == '/' ? NULL : path;
    length -= folder[length - 1] == '/';
    return strncmp(path, folder, length) == 0 && path[length] == '/' ? path + length : NULL;
}

char *source_choice_moved(const struct source_choice *choice, const char *path)
{
    array_for_each (map, &choice->maps) {
        const char *folder = strchr(*map, '=') + 1;
        const char *rest = inside(path, *map, (size_t)(folder - 1 - *map));
        CLEANUP_FREE char *joined = rest ? text_format("%s/%s", folder, rest) : NULL;
        CLEANUP_FREE char *moved = joined ? realpath(joined, NULL) : NULL;
        // The path may come from someone else's profile, and have ".." in it.
        if (moved && inside(moved, folder, strlen(folder)))
            return TAKE(moved);
    }
    return NULL;
}

struct source_file source_file_read(const char *path)
{
    return source_file_take(open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
}

struct source_file source_file_take(int fd)
{
    CLEANUP_CLOSE int taken = fd;
    struct stat status;
    if (fd < 0 || fstat(taken, &status) || !S_ISREG(status.st_mode))
        return (struct source_file){0};
    if (status.st_size > LARGEST_SOURCE)
        return (struct source_file){.problem = "it is too large to keep in the profile"};
    size_t size = (size_t)status.st_size;
    CLEANUP_FREE char *text = memory_zeroed(size + 1, 1);
    if (read(fd, text, size) != status.st_size)
        return (struct source_file){.problem = "it cannot be read"};
    return (struct source_file){TAKE(text), size, status.st_mtim, NULL};
}

bool is_system_header(const char *path)
{
    return path && fnmatch("/usr/@(include|lib|lib64)/*", path, FNM_EXTMATCH) == 0;
}
