#include "symbols/symbolizer.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/clock.h"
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

struct module *symbolizer_module(struct symbolizer *symbolizer, const char *path,
                                 const uint8_t *build_id, size_t build_id_size, uint64_t mapped_ns)
{
    struct build_id id = {build_id, build_id_size};
    CLEANUP_FREE char *digits = id.size ? build_id_text(id) : NULL;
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

void symbolizer_check_files(struct symbolizer *symbolizer)
{
    array_for_each (entry, &symbolizer->entries) {
        elf_file_blank_if_overwritten(entry->module->file);
        elf_file_blank_if_overwritten(entry->module->debug_file);
    }
}

struct module *symbolizer_known_module(const struct symbolizer *symbolizer, size_t number)
{
    return number < symbolizer->entries.count ? symbolizer->entries.items[number].module : NULL;
}

const char *symbolizer_problem(const struct symbolizer *symbolizer)
{
    return symbolizer->wait_rules.problem ? symbolizer->wait_rules.problem->message : NULL;
}
