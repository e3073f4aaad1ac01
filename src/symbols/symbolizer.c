#include "symbols/symbolizer.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/container.h"
#include "base/hash.h"
#include "base/map.h"
#include "symbols/module_parts.h"
#include "symbols/provider.h"

struct entry {
    struct module *module;
    // Without a build id: the mappings that the module stands for, by their time.
    uint64_t first_ns;
    uint64_t last_ns;
    struct stat status;
};

struct symbolizer {
    ARRAY(struct entry) entries;
    struct wait_rules wait_rules;
    struct map contained;  // modules of containers, by their path and the time of a mapping
    struct map identified; // modules with a build id, by that and their path
    struct map containers; // by the start of an image
};

struct symbolizer *symbolizer_create(void)
{
    return memory_zeroed(1, sizeof(struct symbolizer));
}

void symbolizer_destroy(struct symbolizer *symbolizer)
{
    if (!symbolizer)
        return;
    array_for_each (entry, &symbolizer->entries)
        module_destroy(entry->module);
    array_deinit(&symbolizer->entries);
    wait_rules_deinit(&symbolizer->wait_rules);
    map_deinit(&symbolizer->contained);
    map_deinit(&symbolizer->identified);
    map_deinit(&symbolizer->containers);
    free(symbolizer);
}

static struct error *open_checked(const char *path, struct build_id id, struct elf_file **file)
{
    struct error *error = provider_of(path)->open(path, file);
    if (error && error->number == ENOENT) {
        error_destroy(error);
        return error_create("the file was deleted after it ran");
    }
    if (!error && id.size && !elf_file_has_build_id(*file, id)) {
        elf_file_close(TAKE(*file));
        return error_create("the file was replaced after it ran: its build id differs");
    }
    return error;
}

// When the file last changed, on the clock of the ledgers. The kernel's stamp is up to a tick
// early.
static uint64_t changed_ns(const struct stat *status)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    int64_t age_ns = (now.tv_sec - status->st_ctim.tv_sec) * INT64_C(1000000000) +
                     (now.tv_nsec - status->st_ctim.tv_nsec);
    return (uint64_t)MAX_OF((int64_t)clock_monotonic_ns() - age_ns, 0);
}

static bool is_unchanged(const char *path, const struct stat *before)
{
    struct stat now;
    return !stat(path, &now) && now.st_dev == before->st_dev && now.st_ino == before->st_ino &&
           now.st_ctim.tv_sec == before->st_ctim.tv_sec &&
           now.st_ctim.tv_nsec == before->st_ctim.tv_nsec;
}

static bool stands_for(struct entry *entry, const char *path, const char *id, uint64_t mapped_ns)
{
    const struct module *module = entry->module;
    if (strcmp(module->path, path) != 0 || !id != !module->build_id)
        return false;
    if (id)
        return !strcmp(module->build_id, id);
    if (module->container)
        return false;
    if (mapped_ns > entry->last_ns && module->file && is_unchanged(path, &entry->status))
        entry->last_ns = mapped_ns;
    return mapped_ns >= entry->first_ns && mapped_ns <= entry->last_ns;
}

static struct error *date_entry(struct entry *entry, struct elf_file **file, uint64_t mapped_ns)
{
    entry->last_ns = mapped_ns;
    if (!*file)
        return NULL;
    entry->status = (*file)->status;
    if (changed_ns(&entry->status) <= mapped_ns) {
        entry->first_ns = changed_ns(&entry->status);
        return NULL;
    }
    elf_file_close(TAKE(*file));
    return error_create("the file changed after it ran, and has no build id to know it by");
}

static uint64_t key_of_mapping(const char *path, uint64_t mapped_ns)
{
    return hash_mix(map_key_of_text(path), mapped_ns);
}

static struct module *find_or_open(struct symbolizer *symbolizer, const char *path,
                                   struct build_id id, const char *digits, uint64_t mapped_ns)
{
    array_for_each (entry, &symbolizer->entries)
        if (stands_for(entry, path, digits, mapped_ns))
            return entry->module;

    struct entry entry = {.last_ns = UINT64_MAX};
    struct elf_file *file = NULL;
    struct error *problem = open_checked(path, id, &file);
    struct error *stale = id.size || path[0] == '[' ? NULL : date_entry(&entry, &file, mapped_ns);
    entry.module =
        module_create(path, digits, file, stale ? stale : problem, &symbolizer->wait_rules);
    *array_push(&symbolizer->entries) = entry;
    return entry.module;
}

struct module *symbolizer_module(struct symbolizer *symbolizer, const char *path,
                                 const uint8_t *build_id, size_t build_id_size, uint64_t mapped_ns)
{
    const uint64_t *contained = map_find(&symbolizer->contained, key_of_mapping(path, mapped_ns));
    if (contained)
        return (struct module *)*contained;
    struct build_id id = {build_id, build_id_size};
    CLEANUP_FREE char *digits = id.size ? build_id_text(id) : NULL;
    if (!digits)
        return find_or_open(symbolizer, path, id, NULL, mapped_ns);
    // Each of many processes asks for each of its hundreds of libraries.
    uint64_t *known = map_insert(&symbolizer->identified,
                                 hash_mix(map_key_of_text(path), map_key_of_text(digits)), NULL);
    if (!*known)
        *known = (uintptr_t)find_or_open(symbolizer, path, id, digits, mapped_ns);
    return (struct module *)*known;
}

void symbolizer_check_files(struct symbolizer *symbolizer)
{
    array_for_each (entry, &symbolizer->entries) {
        elf_file_blank_if_overwritten(entry->module->file);
        elf_file_blank_if_overwritten(entry->module->debug_file);
    }
}

// The process may have mapped a file before it went into the container, or have got one of ours.
// The container names the path, so only a build id shows that the host's file is meant.
static struct error *open_contained(struct container *container, const char *path,
                                    struct build_id id, struct elf_file **file)
{
    struct error *error = elf_file_open_in(container, path, file);
    if (!error && (!id.size || elf_file_has_build_id(*file, id)))
        return NULL;
    elf_file_close(TAKE(*file));
    struct stat status;
    if (id.size && stat(path, &status) == 0 && S_ISREG(status.st_mode))
        error_destroy(open_checked(path, id, file));
    if (error && error->number != ENOENT && !*file)
        return error;
    error_destroy(error);
    return *file ? NULL : error_create("the file that ran is no longer in its container");
}

// An image's files come by way of copies, and so their time of change says nothing.
static bool is_same_contents(const struct stat *a, const struct stat *b)
{
    return a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_mtim.tv_sec == b->st_mtim.tv_sec && a->st_mtim.tv_nsec == b->st_mtim.tv_nsec;
}

// A forked child has its parent's modules with their times, and those may be of the host.
static struct module *find_contained(struct symbolizer *symbolizer, const char *path,
                                     const char *id, uint64_t mapped_ns, const struct stat *status)
{
    array_for_each (entry, &symbolizer->entries) {
        const struct module *module = entry->module;
        if (id ? stands_for(entry, path, id, mapped_ns) && !module->problem
               : !module->build_id && !strcmp(module->path, path) &&
                     (status->st_ino ? is_same_contents(&entry->status, status)
                                     : mapped_ns >= entry->first_ns && mapped_ns <= entry->last_ns))
            return entry->module;
    }
    return NULL;
}

struct module *symbolizer_module_in(struct symbolizer *symbolizer, struct container *container,
                                    const char *path, const uint8_t *build_id, size_t build_id_size,
                                    uint64_t mapped_ns)
{
    if (!container || path[0] == '[')
        return symbolizer_module(symbolizer, path, build_id, build_id_size, mapped_ns);
    uint64_t *known = map_insert(&symbolizer->contained, key_of_mapping(path, mapped_ns), NULL);
    if (*known)
        return (struct module *)*known;
    struct build_id id = {build_id, build_id_size};
    CLEANUP_FREE char *digits = id.size ? build_id_text(id) : NULL;
    struct entry entry = {0};
    if (!id.size)
        container_stat(container, path, &entry.status);
    entry.module = find_contained(symbolizer, path, digits, mapped_ns, &entry.status);
    if (!entry.module) {
        struct elf_file *file = NULL;
        struct error *problem = open_contained(container, path, id, &file);
        entry.module = module_create(path, digits, file, problem, &symbolizer->wait_rules);
        entry.module->container = container;
        *array_push(&symbolizer->entries) = entry;
    }
    *known = (uintptr_t)entry.module;
    return entry.module;
}

void symbolizer_add_image(struct symbolizer *symbolizer, uint64_t start_ns,
                          struct container *container)
{
    if (container)
        *map_insert(&symbolizer->containers, start_ns, NULL) = (uintptr_t)container;
}

struct container *symbolizer_container_of(const struct symbolizer *symbolizer, uint64_t start_ns)
{
    const uint64_t *container = map_find(&symbolizer->containers, start_ns);
    return container ? (struct container *)*container : NULL;
}

struct module *symbolizer_known_module(const struct symbolizer *symbolizer, size_t number)
{
    return number < symbolizer->entries.count ? symbolizer->entries.items[number].module : NULL;
}

const char *symbolizer_problem(const struct symbolizer *symbolizer)
{
    return symbolizer->wait_rules.problem ? symbolizer->wait_rules.problem->message : NULL;
}
