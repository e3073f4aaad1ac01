#include "catalog/cpu_mapping.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "catalog/contents.h"

struct reader {
    const struct catalog *catalog;
    struct cpu_mappings *mappings;
};

const struct cpu_rule *cpu_mapping_rule(const struct cpu_mapping *mapping, const char *quantity)
{
    array_for_each (rule, &mapping->rules)
        if (strcmp(rule->quantity, quantity) == 0)
            return rule;
    return NULL;
}

const struct cpu_event *cpu_mapping_event(const struct cpu_mapping *mapping, const char *label)
{
    array_for_each (event, &mapping->events)
        if (strcmp(event->label, label) == 0)
            return event;
    return NULL;
}

static void put_rule(struct cpu_mapping *mapping, struct cpu_rule rule)
{
    struct cpu_rule *place = (struct cpu_rule *)cpu_mapping_rule(mapping, rule.quantity);
    *(place ? place : array_push(&mapping->rules)) = rule;
}

static void put_event(struct cpu_mapping *mapping, struct cpu_event event)
{
    struct cpu_event *place = (struct cpu_event *)cpu_mapping_event(mapping, event.label);
    *(place ? place : array_push(&mapping->events)) = event;
}

static struct error *extend(const struct cpu_mappings *mappings, struct cpu_mapping *mapping,
                            const char *base_name)
{
    CLEANUP(name_list_deinit) name_list known = {0};
    const struct cpu_mapping *base = NULL;
    array_for_each (earlier, &mappings->all) {
        if (*earlier == mapping)
            continue;
        *array_push(&known) = (*earlier)->name;
        if (strcmp((*earlier)->name, base_name) == 0)
            base = *earlier;
    }
    if (!base)
        return name_unknown("earlier mapping", base_name, &known);
    array_for_each (event, &base->events)
        put_event(mapping, *event);
    array_for_each (rule, &base->rules)
        put_rule(mapping, *rule);
    return NULL;
}

// What follows `word` and a blank in `key`, or NULL.
static const char *after_word(const char *key, const char *word)
{
    size_t length = strlen(word);
    if (strncmp(key, word, length) != 0 || key[length] != ' ')
        return NULL;
    return key + length + strspn(key + length, " ");
}

static struct error *read_event(struct arena *arena, struct cpu_mapping *mapping, const char *label,
                                const char *value, const char *origin)
{
    CLEANUP(name_list_deinit) name_list words = {0};
    name_list_split(&words, value, arena);
    if (words.count < 1 || words.count > 2 || label[name_length(label)])
        return error_create("%s: expected event LABEL = ENCODING [VENDOR_NAME]", origin);
    put_event(mapping, (struct cpu_event){label, words.items[0],
                                          words.count == 2 ? words.items[1] : NULL, origin});
    return NULL;
}

static struct error *read_rule(const struct reader *reader, struct cpu_mapping *mapping,
                               const struct data_entry *entry, const char *origin)
{
    const char *estimated = after_word(entry->key, "estimate");
    struct cpu_rule rule = {.quantity = estimated ? estimated : entry->key, .estimate = estimated};
    const struct definition *quantity = catalog_find(reader->catalog, rule.quantity);
    if (!quantity)
        return error_wrap(catalog_unknown_name(reader->catalog, "quantity", rule.quantity), "%s",
                          origin);
    if (!(quantity->sources & 1U << READING_HARDWARE))
        return error_create("%s: '%s' is not a quantity with hardware among its sources", origin,
                            rule.quantity);
    TRY(formula_parse(entry->value, origin, &reader->mappings->arena, &rule.formula));
    if (rule.formula->names.count == 0)
        return error_create("%s: the formula uses no event", origin);
    put_rule(mapping, rule);
    return NULL;
}

// A later formula for the quantity replaces these with the rule.
static struct error *add_to_rule(const struct reader *reader, struct cpu_mapping *mapping,
                                 const struct data_entry *entry, const char *origin)
{
    const char *merged = after_word(entry->key, "merged");
    const char *quantity = merged ?: after_word(entry->key, "note");
    struct cpu_rule *rule = (struct cpu_rule *)cpu_mapping_rule(mapping, quantity);
    if (!rule)
        return error_create("%s: a formula for '%s' must come first", origin, quantity);
    if (!merged) {
        rule->note = entry->value;
        return NULL;
    }
    TRY(formula_parse(entry->value, origin, &reader->mappings->arena, &rule->merged));
    return rule->merged->names.count ? NULL : error_create("%s: the formula uses no event", origin);
}

static struct error *read_entry(const struct reader *reader, struct cpu_mapping *mapping,
                                const struct data_entry *entry, const char *origin)
{
    struct arena *arena = &reader->mappings->arena;
    const char *label = after_word(entry->key, "event");
    if (label)
        return read_event(arena, mapping, label, entry->value, origin);
    if (after_word(entry->key, "merged") || after_word(entry->key, "note"))
        return add_to_rule(reader, mapping, entry, origin);
    if (strcmp(entry->key, "match") == 0)
        name_list_split(&mapping->patterns, entry->value, arena);
    else if (strcmp(entry->key, "description") == 0)
        mapping->description = entry->value;
    else if (strcmp(entry->key, "pmu") == 0)
        mapping->pmu = entry->value;
    else if (strcmp(entry->key, "libpfm") == 0)
        mapping->libpfm = entry->value;
    else if (strcmp(entry->key, "extends") != 0)
        return read_rule(reader, mapping, entry, origin);
    return NULL;
}

static struct error *check_labels(const struct cpu_mapping *mapping, const struct formula *formula)
{
    array_for_each (name, &formula->names) {
        if (cpu_mapping_event(mapping, name->text))
            continue;
        CLEANUP(name_list_deinit) name_list known = {0};
        array_for_each (event, &mapping->events)
            *array_push(&known) = event->label;
        return error_wrap(name_unknown("event label", name->text, &known), "%s", formula->origin);
    }
    return NULL;
}

static struct error *read_mapping(void *context, const struct data_section *section)
{
    const struct reader *reader = context;
    struct arena *arena = &reader->mappings->arena;
    if (strcmp(section->kind, "cpu") != 0)
        return data_error_at(section, section->line, error_create("expected [cpu NAME]"));
    struct cpu_mapping *mapping = arena_zeroed(arena, 1, sizeof(struct cpu_mapping));
    *mapping = (struct cpu_mapping){.name = section->name, .description = section->name};
    *array_push(&reader->mappings->all) = mapping;

    const struct data_entry *extends = data_section_find(section, "extends");
    CLEANUP(name_list_deinit) name_list bases = {0};
    if (extends) {
        name_list_split(&bases, extends->value, arena);
        array_for_each (base, &bases)
            TRY(data_error_at(section, extends->line, extend(reader->mappings, mapping, *base)));
    }
    array_for_each (entry, &section->entries)
        TRY(read_entry(reader, mapping, entry,
                       arena_format(arena, "%s:%u", section->path, entry->line)));
    array_for_each (rule, &mapping->rules) {
        TRY(check_labels(mapping, rule->formula));
        TRY(rule->merged ? check_labels(mapping, rule->merged) : NULL);
    }
    return NULL;
}

struct error *cpu_mappings_init(struct cpu_mappings *mappings, const struct catalog *catalog)
{
    CLEANUP(data_file_list_deinit) data_file_list files = {0};
    struct arena *arena = &mappings->arena;
    array_for_each (folder, &catalog->folders)
        TRY(data_folder_read(arena_format(arena, "%s/cpus", *folder), arena, &files));
    return data_files_parse(&files, arena, read_mapping, &(struct reader){catalog, mappings});
}

void cpu_mappings_deinit(struct cpu_mappings *mappings)
{
    array_for_each (mapping, &mappings->all) {
        array_deinit(&(*mapping)->patterns);
        array_deinit(&(*mapping)->events);
        array_deinit(&(*mapping)->rules);
    }
    array_deinit(&mappings->all);
    arena_deinit(&mappings->arena);
}

const struct cpu_mapping *cpu_mappings_match(const struct cpu_mappings *mappings,
                                             const char *identity, const char *pmu)
{
    const struct cpu_mapping *match = NULL;
    array_for_each (mapping, &mappings->all) {
        if ((*mapping)->pmu && strcmp((*mapping)->pmu, pmu) != 0)
            continue;
        array_for_each (pattern, &(*mapping)->patterns)
            if (fnmatch(*pattern, identity, FNM_CASEFOLD) == 0)
                match = *mapping;
    }
    return match;
}
