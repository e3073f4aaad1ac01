#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <zlib.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "symbols/byte_cursor.h"

struct search {
    const struct elf_file *owner;
    struct build_id id; // if it is empty, the checksum decides
    GElf_Word link_checksum;
    const char *link;  // the name that the owner gives, or NULL
    char *within_root; // where that lies in a folder of debug files, or NULL
    struct elf_file *found;
    struct error *rejection; // of the first file that was there and would not do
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

// Takes a name and an id from .gnu_debugaltlink, or from .debug_sup, which DWARF 5 has in its
// place. The supplement itself has that section too, with no name. NULL if there is neither.
static const char *read_supplement_link(const struct elf_file *file, struct build_id *id)
{
    GElf_Shdr header;
    Elf_Scn *standard = elf_file_section(file, ".debug_sup", &header);
    const Elf_Data *data =
        elf_rawdata(standard ?: elf_file_section(file, ".gnu_debugaltlink", &header), NULL);
    if (!data || !data->d_buf)
        return NULL;
    const uint8_t *bytes = data->d_buf;
    struct byte_cursor cursor = {.at = bytes, .end = bytes + data->d_size};
    cursor_take(&cursor, standard ? 3 : 0); // a version, and whether this is the supplement
    const char *name = (const char *)cursor.at;
    cursor_take(&cursor, strnlen(name, (size_t)(cursor.end - cursor.at)) + 1);
    if (standard)
        cursor = cursor_take(&cursor, cursor_leb128(&cursor, false));
    if (cursor.overran || cursor.at == cursor.end)
        return NULL;
    *id = (struct build_id){cursor.at, (size_t)(cursor.end - cursor.at)};
    return name;
}

static bool belongs(const struct search *search, const struct elf_file *file)
{
    if (!search->id.size)
        return checksum(file) == search->link_checksum;
    struct build_id own;
    const char *link = read_supplement_link(file, &own);
    if (link && !*link)
        return own.size == search->id.size && !memcmp(own.bytes, search->id.bytes, own.size);
    return elf_file_has_build_id(file, search->id);
}

// Takes `path`.
static void try_path_in(struct search *search, struct container *container, char *path)
{
    CLEANUP_FREE char *taken = path;
    if (search->found)
        return;
    struct elf_file *file = NULL;
    struct error *error = elf_file_open_in(container, taken, &file);
    const struct stat *owner = &search->owner->status;
    bool is_other =
        file && (file->status.st_dev != owner->st_dev || file->status.st_ino != owner->st_ino);
    if (is_other && belongs(search, file))
        search->found = TAKE(file);
    else if (is_other && !search->rejection)
        search->rejection = error_create("%s belongs to another build", taken);
    else if (error && error->number != ENOENT && error->number != ENOTDIR && !search->rejection)
        search->rejection = error_wrap(TAKE(error), "%s", taken);
    error_destroy(error);
    elf_file_close(file);
}

static void try_path(struct search *search, char *path)
{
    try_path_in(search, search->owner->container, path);
}

static void try_roots(struct search *search)
{
    CLEANUP_FREE char *roots = text_format("%s:/usr/lib/debug", getenv("FATHOM_DEBUG_DIRS") ?: "");
    CLEANUP_FREE char *digits = build_id_text(search->id);
    char *rest = NULL;
    for (char *root = strtok_r(roots, ":", &rest); root; root = strtok_r(NULL, ":", &rest)) {
        CLEANUP_FREE char *by_id =
            search->id.size ? text_format("%s/.build-id/%.2s/%s.debug", root, digits, digits + 2)
                            : NULL;
        if (by_id)
            try_path(search, text_copy(by_id));
        if (by_id && search->owner->container)
            try_path_in(search, NULL, TAKE(by_id));
        if (search->within_root)
            try_path(search, text_format("%s%s", root, search->within_root));
    }
}

static struct error *conclude(struct search *search, struct elf_file **result)
{
    free(search->within_root);
    *result = search->found;
    if (search->found)
        error_destroy(TAKE(search->rejection));
    else if (!search->rejection && search->link)
        return error_create(
            "%s was not found (install its debug package, or set FATHOM_DEBUG_DIRS)", search->link);
    return search->rejection;
}

// With its last slash.
static char *folder_of(const char *path)
{
    return text_format("%.*s", (int)(path_file_name(path) - path), path);
}

struct error *debug_file_open(const struct elf_file *module, const char *path,
                              struct elf_file **result)
{
    CLEANUP_FREE char *folder = folder_of(path);
    struct search search = {.owner = module, .id = module->build_id};
    search.link = dwelf_elf_gnu_debuglink(module->elf, &search.link_checksum);
    if (search.link)
        search.within_root = text_format("%s%s", folder, search.link);
    try_roots(&search);
    if (search.link) {
        try_path(&search, text_format("%s%s", folder, search.link));
        try_path(&search, text_format("%s.debug/%s", folder, search.link));
    }
    return conclude(&search, result);
}

struct error *debug_file_open_supplement(const struct elf_file *file, struct elf_file **result)
{
    struct search search = {.owner = file};
    search.link = read_supplement_link(file, &search.id);
    if (!search.link || !file->path)
        return NULL;
    // Distributions keep supplements in this folder, and reach a debug file by a symbolic link.
    const char *packaged = strstr(search.link, "/.dwz/");
    CLEANUP_FREE char *real = realpath(file->path, NULL);
    CLEANUP_FREE char *folder = folder_of(real ?: file->path);
    search.within_root = packaged ? text_copy(packaged) : NULL;
    try_roots(&search);
    try_path(&search, text_format("%s%s", search.link[0] == '/' ? "" : folder, search.link));
    try_path(&search, text_format("%s%s", folder, path_file_name(search.link)));
    return conclude(&search, result);
}
