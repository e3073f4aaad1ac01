#include "catalog/catalog.h"

#include <errno.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "catalog/contents.h"

// The key under which `name` is, or would be.
static uint64_t key_of(const struct catalog *catalog, const char *name)
{
    for (uint64_t key = map_key_of_text(name);; key++) {
        const uint64_t *index = map_find(&catalog->index_by_hash, key);
        if (!index || strcmp(catalog->definitions.items[*index]->name, name) == 0)
            return key;
    }
}

ptrdiff_t catalog_index(const struct catalog *catalog, const char *name)
{
    const uint64_t *index = map_find(&catalog->index_by_hash, key_of(catalog, name));
    return index ? (ptrdiff_t)*index : -1;
}

struct error *catalog_check_replacement(const char *name, const char *origin, const char *earlier)
{
    size_t folder_length = (size_t)(strrchr(origin, '/') - origin);
    if (strncmp(origin, earlier, folder_length) != 0 ||
        strrchr(earlier, '/') != earlier + folder_length)
        return NULL;
    return error_create("%s: '%s' is already defined at %s", origin, name, earlier);
}

struct error *catalog_add_definition(struct catalog *catalog, struct definition *definition)
{
    ptrdiff_t index = catalog_index(catalog, definition->name);
    definition->index = index < 0 ? catalog->definitions.count : (size_t)index;
    if (index < 0) {
        uint64_t key = key_of(catalog, definition->name);
        *map_insert(&catalog->index_by_hash, key, NULL) = definition->index;
        *array_push(&catalog->definitions) = definition;
        return NULL;
    }
    const struct definition *earlier = catalog->definitions.items[index];
    TRY(catalog_check_replacement(definition->name, definition->origin, earlier->origin));
    if (earlier->kind != definition->kind)
        return error_create("%s: '%s' is another kind of thing at %s; choose another name",
                            definition->origin, definition->name, earlier->origin);
    catalog->definitions.items[index] = definition;
    return NULL;
}

struct error *catalog_add_set(struct catalog *catalog, const struct event_set *set)
{
    array_for_each (earlier, &catalog->sets) {
        if (strcmp((*earlier)->name, set->name) == 0) {
            TRY(catalog_check_replacement(set->name, set->origin, (*earlier)->origin));
            *earlier = set;
            return NULL;
        }
    }
    *array_push(&catalog->sets) = set;
    return NULL;
}

static struct error *read_all(struct catalog *catalog, const data_file_list *recorded)
{
    struct arena *arena = &catalog->arena;
    CLEANUP(data_file_list_deinit) data_file_list files = {0};
    TRY(data_folder_read(catalog->folders.items[0], arena, &files));
    array_for_each (file, recorded)
        *array_push(&files) =
            (struct data_file){arena_format(arena, "(recorded)/%s", file->path), file->text};
    TRY(data_files_parse(&files, arena, catalog_read_section, catalog));

    for (size_t i = 1; i < catalog->folders.count; i++)
        TRY(data_folder_read(catalog->folders.items[i], arena, &catalog->user_files));
    TRY(data_files_parse(&catalog->user_files, arena, catalog_read_section, catalog));
    return catalog_link(catalog);
}

static struct error *load(const char *const *folders, size_t count, const data_file_list *recorded,
                          struct catalog **catalog)
{
    CLEANUP(catalog_cleanup) struct catalog *loaded = memory_zeroed(1, sizeof *loaded);
    for (size_t i = 0; i < count; i++)
        name_list_add(&loaded->folders, arena_format(&loaded->arena, "%s", folders[i]));
    TRY(read_all(loaded, recorded));
    *catalog = TAKE(loaded);
    return NULL;
}

struct error *catalog_load_folders(const char *const *folders, size_t count,
                                   struct catalog **catalog)
{
    return load(folders, count, &(data_file_list){0}, catalog);
}

// A home that cannot be read is common after su and in containers, and is no mistake.
static void add_personal_folder(name_list *folders, struct arena *arena)
{
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME"), *folder = NULL;
    if (config && *config)
        folder = arena_format(arena, "%s/fathom", config);
    else if (home)
        folder = arena_format(arena, "%s/.config/fathom", home);
    if (folder && access(folder, F_OK) == 0)
        *array_push(folders) = folder;
}

struct error *catalog_load_recorded(const data_file_list *recorded, struct catalog **catalog)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(name_list_deinit) name_list folders = {0};
    const char *own = arena_keep(&arena, install_path("share/fathom/data"));
    if (access(own, F_OK) != 0)
        return error_from_errno(errno, "cannot find fathom's data files in %s", own);
    *array_push(&folders) = own;
    add_personal_folder(&folders, &arena);

    char *path = arena_keep(&arena, text_copy(getenv("FATHOM_DATA_PATH") ?: "")), *rest;
    for (char *folder = strtok_r(path, ":", &rest); folder; folder = strtok_r(NULL, ":", &rest)) {
        if (access(folder, F_OK) != 0)
            return error_from_errno(errno, "FATHOM_DATA_PATH names %s", folder);
        *array_push(&folders) = folder;
    }
    return load(folders.items, folders.count, recorded, catalog);
}

struct error *catalog_load(struct catalog **catalog)
{
    return catalog_load_recorded(&(data_file_list){0}, catalog);
}

void catalog_destroy(struct catalog *catalog)
{
    if (!catalog)
        return;
    arena_deinit(&catalog->arena);
    array_deinit(&catalog->folders);
    array_deinit(&catalog->user_files);
    array_deinit(&catalog->definitions);
    map_deinit(&catalog->index_by_hash);
    array_deinit(&catalog->sets);
    array_deinit(&catalog->columns);
    array_deinit(&catalog->selectors);
    free(catalog);
}

const data_file_list *catalog_user_files(const struct catalog *catalog)
{
    return &catalog->user_files;
}

const definition_list *catalog_definitions(const struct catalog *catalog)
{
    return &catalog->definitions;
}

const event_set_list *catalog_sets(const struct catalog *catalog)
{
    return &catalog->sets;
}

const struct definition *catalog_find(const struct catalog *catalog, const char *name)
{
    ptrdiff_t index = catalog_index(catalog, name);
    return index < 0 ? NULL : catalog->definitions.items[index];
}

struct error *catalog_unknown_name(const struct catalog *catalog, const char *what,
                                   const char *name)
{
    CLEANUP(name_list_deinit) name_list known = {0};
    array_for_each (definition, &catalog->definitions)
        *array_push(&known) = (*definition)->name;
    return name_unknown(what, name, &known);
}

struct error *catalog_find_set(const struct catalog *catalog, const char *name,
                               const struct event_set **set)
{
    CLEANUP(name_list_deinit) name_list known = {0};
    array_for_each (candidate, &catalog->sets) {
        if (strcmp((*candidate)->name, name) == 0) {
            *set = *candidate;
            return NULL;
        }
        *array_push(&known) = (*candidate)->name;
    }
    return name_unknown("event set", name, &known);
}

struct error *catalog_find_power_event(const struct catalog *catalog, unsigned counter,
                                       unsigned number, const struct definition **event)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const char *known = "";
    *event = NULL;
    array_for_each (selector, &catalog->selectors) {
        if (selector->counter != counter)
            continue;
        if (selector->number == number)
            *event = catalog_find(catalog, selector->event);
        known = arena_format(&arena, "%s%s%u %s", known, *known ? ", " : "", selector->number,
                             selector->event);
    }
    if (*event)
        return NULL;
    return error_create("unknown event number %u for counter %u (known: %s)", number, counter,
                        *known ? known : "none");
}
