#include "collect/containers/own_files.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <sys/mman.h>

#include "base/cleanup.h"
#include "base/descriptor_path.h"
#include "base/file_copy.h"
#include "base/install.h"
#include "base/macros.h"
#include "base/text.h"
#include "ledger/channel.h"
#include "ledger/regions.h"
#include "ledger/trace.h"
#include "simulate/setup.h"

#define AGENT_NAME "fathom-agent.so"

enum {
    EXECUTABLE_MEMORY_FILE = 0x10, // MFD_EXEC, which Linux refuses before 6.3
    LONGEST_COPY_NAME = 249,
    SEARCHED_BYTES = 512 << 10,
};

static const struct {
    const char *pattern;
    const char *folder;
} installed[] = {
    {AGENT_NAME, "libexec/fathom"},      {"adapter-*.so", "libexec/fathom"},
    {"libfathom.so.1", "lib"},           {"runtimes.txt", "share/fathom/data"},
    {"python.txt", "share/fathom/data"},
};

void own_files_deinit(struct own_files *files)
{
    array_for_each (copy, &files->copies)
        cleanup_close(copy);
    array_deinit(&files->copies);
    map_deinit(&files->copy_indexes);
}

static int make_sealed_copy(const char *path)
{
    CLEANUP_CLOSE int original = open(path, O_RDONLY | O_CLOEXEC);
    if (original < 0)
        return -errno;
    char name[LONGEST_COPY_NAME + 1];
    snprintf(name, sizeof name, CHANNEL_COPY_PREFIX "%s", path);
    int copy = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING | EXECUTABLE_MEMORY_FILE);
    if (copy < 0)
        copy = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (copy >= 0 && file_copy_for_reading(original, copy) &&
        fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) == 0)
        return copy;
    int number = errno;
    cleanup_close(&copy);
    return -number;
}

// NULL if no installed file may be had by that name.
static char *installed_path(const struct own_files *files, const char *name)
{
    for (size_t i = 0; i < COUNT_OF(installed); i++) {
        if (fnmatch(installed[i].pattern, name, FNM_PATHNAME) != 0)
            continue;
        CLEANUP_FREE char *relative = text_format("%s/%s", installed[i].folder, name);
        return install_path(relative);
    }
    bool is_translator = strcmp(name, CHANNEL_TRANSLATOR) == 0;
    if (!is_translator && strcmp(name, CHANNEL_DECODER) != 0)
        return NULL;
    CLEANUP_FREE char *translator = NULL;
    CLEANUP_FREE char *decoder = NULL;
    error_destroy(files->find_translator(&translator, &decoder));
    return !decoder ? NULL : is_translator ? TAKE(translator) : TAKE(decoder);
}

// Each process gets an open file of its own, so that none moves another's position in it.
static int open_again(int fd)
{
    CLEANUP_FREE char *link = text_format("/proc/self/fd/%d", fd);
    int again = fd < 0 ? fd : open(link, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && again < 0 ? -errno : again;
}

static int open_installed(struct own_files *files, const char *name)
{
    const uint64_t *index = map_find(&files->copy_indexes, map_key_of_text(name));
    if (index)
        return open_again(files->copies.items[*index]);
    CLEANUP_FREE char *path = installed_path(files, name);
    int copy = path ? make_sealed_copy(path) : -ENOENT;
    if (copy >= 0) {
        *map_insert(&files->copy_indexes, map_key_of_text(name), NULL) = files->copies.count;
        *array_push(&files->copies) = copy;
    }
    return open_again(copy);
}

int own_files_open(struct own_files *files, const char *name)
{
    // All processes of a job draw on the one budget in this file.
    if (strcmp(name, TRACE_SETUP_NAME) == 0) {
        int fd = openat(files->folder->fd, name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
        return fd < 0 ? -errno : fd;
    }
    if (strcmp(name, SIMULATION_SETUP_FILE) != 0 && strcmp(name, REGION_SETUP_NAME) != 0)
        return open_installed(files, name);
    CLEANUP_FREE char *path = text_format("%s/%s", files->folder->path, name);
    CLEANUP_CLOSE int copy = make_sealed_copy(path);
    return open_again(copy);
}

// The highest number that follows `prefix` near the start of the file, or 0.
static unsigned highest_after(int fd, const char *prefix)
{
    CLEANUP_FREE char *bytes = memory_resize(NULL, SEARCHED_BYTES + 1, 1);
    char *end = bytes + MAX_OF(pread(fd, bytes, SEARCHED_BYTES, 0), 0);
    *end = '\0';
    unsigned highest = 0;
    for (char *at = bytes; (at = memmem(at, (size_t)(end - at), prefix, strlen(prefix)));)
        highest = MAX_OF(highest, (unsigned)strtoul(at + strlen(prefix), &at, 10));
    return highest;
}

// The loader of glibc has its version in its file's name up to 2.33, and in its text from then on.
static unsigned version_of_loader(int loader)
{
    char path[PATH_MAX];
    if (descriptor_path(loader, path) && starts_with(path_file_name(path), "ld-2."))
        return (unsigned)strtoul(path_file_name(path) + strlen("ld-2."), NULL, 10);
    return highest_after(loader, "release version 2.");
}

int own_files_open_agent(struct own_files *files, int loader)
{
    int agent = open_installed(files, AGENT_NAME);
    if (agent < 0)
        return agent;
    files->agent_needs = files->agent_needs ?: highest_after(agent, "GLIBC_2.");
    if (version_of_loader(loader) >= files->agent_needs)
        return agent;
    close(agent);
    return -ENOEXEC;
}
