#include "catalog/launchers.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "catalog/contents.h"
#include "catalog/launcher_options.h"

// Every key holds a list of names. The first of each kind of section is required.
struct key {
    const char *name;
    size_t offset;
};

#define KEY(type, field)                     \
    {                                        \
#field, offsetof(struct type, field) \
    }

static const struct key launcher_keys[] = {
    KEY(launcher, commands),       KEY(launcher, no_value),        KEY(launcher, one_value),
    KEY(launcher, two_values),     KEY(launcher, command_file),    KEY(launcher, rank_file),
    KEY(launcher, ships_program),  KEY(launcher, ships_libraries), KEY(launcher, syntax),
    KEY(launcher, optional_value), KEY(launcher, directory),       KEY(launcher, search_path),
    KEY(launcher, job_name),       KEY(launcher, container),       {0},
};
static const struct key rank_keys[] = {
    KEY(rank_variables, rank),        KEY(rank_variables, size),
    KEY(rank_variables, local_size),  KEY(rank_variables, needs),
    KEY(rank_variables, unless),      KEY(rank_variables, job),
    KEY(rank_variables, job_options), KEY(rank_variables, shell),
    KEY(rank_variables, local_ranks), {0},
};
static const struct key batch_keys[] = {
    KEY(batch_variables, job),
    KEY(batch_variables, unique_id),
    KEY(batch_variables, array_job),
    KEY(batch_variables, array_index),
    KEY(batch_variables, step),
    KEY(batch_variables, node),
    KEY(batch_variables, name),
    KEY(batch_variables, user),
    {0},
};

static name_list *list_of(void *entry, const struct key *key)
{
    return (name_list *)((char *)entry + key->offset);
}

static struct error *read_lists(struct arena *arena, const struct data_section *section,
                                const struct key *keys, void *entry)
{
    CLEANUP(name_list_deinit) name_list known = {0};
    for (const struct key *key = keys; key->name; key++) {
        *array_push(&known) = key->name;
        char *text = arena_keep(arena, text_copy(data_section_text(section, key->name, "")));
        for (const char *name; (name = strtok_r(NULL, " ,", &text));)
            *array_push(list_of(entry, key)) = name;
    }
    array_push(&known);
    TRY(data_section_check_keys(section, known.items));
    if (!list_of(entry, keys)->count)
        return data_error_at(section, section->line,
                             error_create("'%s' needs the key '%s'", section->name, keys->name));
    return NULL;
}

// Sections with one name add up, so that a user can give a launcher the options of a site's plugin.
static struct error *read_launcher(struct launchers *table, const struct data_section *section)
{
    static const char *syntaxes[] = {"getopt", "abbreviations", "bundles"};
    const name_list known = {.items = syntaxes, .count = COUNT_OF(syntaxes)};
    struct launcher *launcher = NULL;
    array_for_each (earlier, &table->launchers)
        launcher = strcmp(earlier->name, section->name) == 0 ? earlier : launcher;
    launcher = launcher ?: array_push(&table->launchers);
    launcher->name = section->name;
    TRY(read_lists(&table->arena, section, launcher_keys, launcher));
    array_for_each (syntax, &launcher->syntax) {
        if (!name_list_contains(&known, *syntax))
            return data_error_at(section, section->line, name_unknown("syntax", *syntax, &known));
    }
    return NULL;
}

static struct error *read_section(void *context, const struct data_section *section)
{
    struct launchers *table = context;
    if (strcmp(section->kind, "launcher") == 0)
        return read_launcher(table, section);
    if (strcmp(section->kind, "ranks") == 0)
        return read_lists(&table->arena, section, rank_keys, array_push(&table->ranks));
    if (strcmp(section->kind, "batch") == 0)
        return read_lists(&table->arena, section, batch_keys, &table->batch);
    return data_error_at(
        section, section->line,
        error_create("a section here is a launcher, ranks or batch, not '%s'", section->kind));
}

struct error *launchers_init(struct launchers *launchers, const struct catalog *catalog)
{
    *launchers = (struct launchers){0};
    struct arena *arena = &launchers->arena;
    CLEANUP(data_file_list_deinit) data_file_list files = {0};
    for (size_t i = catalog->folders.count; i-- > 0;)
        TRY(data_folder_read(arena_format(arena, "%s/launchers", catalog->folders.items[i]), arena,
                             &files));
    return data_files_parse(&files, arena, read_section, launchers);
}

static void lists_deinit(void *entry, const struct key *keys)
{
    for (; keys->name; keys++)
        name_list_deinit(list_of(entry, keys));
}

void launchers_deinit(struct launchers *launchers)
{
    array_for_each (launcher, &launchers->launchers)
        lists_deinit(launcher, launcher_keys);
    array_for_each (variables, &launchers->ranks)
        lists_deinit(variables, rank_keys);
    array_deinit(&launchers->launchers);
    array_deinit(&launchers->ranks);
    lists_deinit(&launchers->batch, batch_keys);
    arena_deinit(&launchers->arena);
}

bool launchers_include(const struct launchers *launchers, const char *path)
{
    array_for_each (launcher, &launchers->launchers) {
        if (name_list_contains(&launcher->commands, basename(path)))
            return true;
    }
    return false;
}

static bool holds_without_option(const name_list *conditions, const char *file)
{
    array_for_each (condition, conditions) {
        if (**condition == '$'
                ? getenv(*condition + 1) != NULL
                : file && strchr(*condition, '/') && fnmatch(*condition, file, 0) == 0)
            return true;
    }
    return false;
}

unsigned launchers_shipping(const struct launchers *launchers, const char *path)
{
    CLEANUP_FREE char *file = realpath(path, NULL);
    unsigned traits = 0;
    array_for_each (launcher, &launchers->launchers) {
        if (!name_list_contains(&launcher->commands, basename(path)))
            continue;
        traits |= holds_without_option(&launcher->ships_program, file) ? OPTION_SHIPS_PROGRAM : 0;
        traits |=
            holds_without_option(&launcher->ships_libraries, file) ? OPTION_SHIPS_LIBRARIES : 0;
    }
    return traits;
}

const char *variables_first_set(const name_list *variables)
{
    array_for_each (variable, variables) {
        const char *value = environment_text(*variable);
        if (value)
            return value;
    }
    return NULL;
}
