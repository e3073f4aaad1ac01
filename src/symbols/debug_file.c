#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#include "base/cleanup.h"

struct search {
    const struct elf_file *module;
    const char *link; // or NULL
    GElf_Word link_checksum;
    char *folder;
};

static uLong checksum(const struct elf_file *file)
{
    uint8_t block[16384];
    uLong sum = 0;
    size_t size = 0;
    for (uint64_t at = 0; (size = elf_file_read(file, at, block, sizeof block)); at += size)
        sum = crc32(sum, block, (uInt)size);
    return sum;
}

static bool belongs(const struct search *search, const struct elf_file *file)
{
    const struct elf_file *module = search->module;
    if (file->status.st_dev == module->status.st_dev &&
        file->status.st_ino == module->status.st_ino)
        return false;
    if (module->build_id.size)
        return elf_file_has_build_id(file, module->build_id);
    return checksum(file) == search->link_checksum;
}

// Takes `path`.
static struct elf_file *try_path(const struct search *search, char *path)
{
    struct elf_file *file = NULL;
    error_destroy(elf_file_open(path, &file));
    free(path);
    if (file && belongs(search, file))
        return file;
    elf_file_close(file);
    return NULL;
}

static char *path_by_build_id(const char *root, struct build_id id)
{
    CLEANUP_FREE char *digits = build_id_text(id);
    return text_format("%s/.build-id/%.2s/%s.debug", root, digits, digits + 2);
}

static struct elf_file *search_root(const struct search *search, const char *root)
{
    struct elf_file *file = NULL;
    if (search->module->build_id.size)
        file = try_path(search, path_by_build_id(root, search->module->build_id));
    if (!file && search->link)
        file = try_path(search, text_format("%s%s/%s", root, search->folder, search->link));
    return file;
}

struct elf_file *debug_file_open(const struct elf_file *module, const char *path)
{
    const char *slash = strrchr(path, '/');
    CLEANUP_FREE char *folder = text_format("%.*s", slash ? (int)(slash - path) : 0, path);
    struct search search = {.module = module, .folder = folder};
    search.link = dwelf_elf_gnu_debuglink(module->elf, &search.link_checksum);

    const char *extra = getenv("FATHOM_DEBUG_DIRS");
    CLEANUP_FREE char *roots = text_format("%s:/usr/lib/debug", extra ? extra : "");
    struct elf_file *file = NULL;
    char *rest = NULL;
    for (char *root = strtok_r(roots, ":", &rest); root && !file; root = strtok_r(NULL, ":", &rest))
        file = search_root(&search, root);
    if (!file && search.link)
        file = try_path(&search, text_format("%s/%s", folder, search.link));
    if (!file && search.link)
        file = try_path(&search, text_format("%s/.debug/%s", folder, search.link));
    return file;
}
