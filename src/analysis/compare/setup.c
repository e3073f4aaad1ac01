#include "analysis/compare/setup.h"

#include <fnmatch.h>

#include "analysis/parallel/parallel.h"
#include "base/cleanup.h"
#include "base/map.h"

enum {
    MOST_VALUES = 4 // of a setting that differs from host to host
};

struct fact {
    const char *section;
    const char *name;
    name_list values[2];
};

struct survey {
    struct arena *arena;
    ARRAY(struct fact) facts;
    struct map numbers;
    size_t side;
};

static void note(struct survey *survey, const char *section, const char *name, const char *value)
{
    if (!value)
        return;
    uint64_t *number =
        map_insert(&survey->numbers, map_key_of_text(section) * 31 + map_key_of_text(name), NULL);
    if (!*number) {
        *array_push(&survey->facts) = (struct fact){.section = section, .name = name};
        *number = survey->facts.count;
    }
    name_list *values = &survey->facts.items[*number - 1].values[survey->side];
    if (!name_list_contains(values, value) && values->count <= MOST_VALUES)
        *array_push(values) = values->count < MOST_VALUES ? value : "...";
}

static void note_number(struct survey *survey, const char *section, const char *name,
                        uint64_t value)
{
    note(survey, section, name, arena_format(survey->arena, "%llu", (unsigned long long)value));
}

// Two builds of a program seldom have the same path, and may not have the same name.
static const char *role_of(const struct profile *profile, const char *path)
{
    for (size_t id = 1; id < profile->processes.count; id++)
        if (strcmp(basename(profile->processes.items[id].program), basename(path)) == 0)
            return "program";
    return basename(path);
}

static void note_run(struct survey *survey, const struct analysis *analysis)
{
    const struct profile *profile = analysis->profile;
    const struct profile_run *run = &profile->run;
    const name_list words = {(const char **)run->command, profile->arguments.count, 0};
    note(survey, "run", "command", name_list_join(&words, " ", survey->arena));
    note(survey, "run", "counters", run->counters);
    note(survey, "run", "event_set", run->event_set);
    note(survey, "run", "events", run->events);
    note_number(survey, "run", "sample_rate",
                run->sample_period_ns ? 1000000000 / run->sample_period_ns : 0);
    note_number(survey, "run", "ranks", analysis->parallel->team.rank_count);
    note_number(survey, "run", "threads", profile->threads.count - 1);
    note(survey, "run", "fathom_version", profile->run.fathom_version);
    note_number(survey, "machine", "hosts", profile->hosts.count - 1);
    for (size_t id = 1; id < profile->hosts.count; id++) {
        note(survey, "machine", "host", profile->hosts.items[id].name);
        note(survey, "machine", "cpu", profile->hosts.items[id].cpu);
        note_number(survey, "machine", "cpus", profile->hosts.items[id].cpus);
    }
    array_for_each (setting, &profile->settings) {
        bool names_file = strcmp(setting->section, "compilers") == 0;
        // These two sections tell of fathom's own work, and not of how the program was run.
        if (strcmp(setting->section, "fathom") != 0 && strcmp(setting->section, "symbols") != 0)
            note(survey, setting->section,
                 names_file ? role_of(profile, setting->name) : setting->name, setting->value);
    }
    for (size_t id = 1; id < profile->modules.count; id++) {
        const struct profile_module *module = &profile->modules.items[id];
        if (module->build_id)
            note(survey, "build_id", role_of(profile, module->path),
                 arena_format(survey->arena, "%.12s", module->build_id));
    }
}

static int compare_texts(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

static name_list words_of(const char *text, struct arena *arena)
{
    name_list words = {0};
    char *rest = arena_keep(arena, text_copy(text));
    for (const char *word; (word = strsep(&rest, " "));)
        *array_push(&words) = word;
    return words;
}

// gcc spells -march=native out as all the extensions that the CPU has and lacks, and its caches.
static bool is_implied(const char *flag, const name_list *flags)
{
    bool names_cpu = false;
    array_for_each (other, flags)
        names_cpu |= fnmatch("-march=*", *other, 0) == 0;
    return names_cpu && name_list_contains(flags, "-mmmx") &&
           fnmatch("@(-m!(*=*)|--param*|l[12]-cache-*)", flag, FNM_EXTMATCH) == 0;
}

static const char *flags_of_its_own(const char *own, const char *other, struct arena *arena)
{
    CLEANUP(name_list_deinit) name_list flags = words_of(own, arena), kept = {0};
    CLEANUP(name_list_deinit) name_list others = words_of(other ?: "", arena);
    array_for_each (flag, &flags)
        if (!name_list_contains(&others, *flag) && !is_implied(*flag, &flags))
            *array_push(&kept) = *flag;
    return kept.count ? name_list_join(&kept, " ", arena) : NULL;
}

static void set_briefs(struct setup_change *change, struct arena *arena)
{
    for (size_t side = 0; side < 2 && strcmp(change->section, "compilers") == 0; side++)
        if (change->values[side])
            change->briefs[side] =
                flags_of_its_own(change->values[side], change->values[!side], arena);
    if (!change->briefs[0] && !change->briefs[1])
        memcpy(change->briefs, change->values, sizeof change->briefs);
}

setup_change_list setup_changes(const struct analysis *before, const struct analysis *after,
                                struct arena *arena)
{
    struct survey survey = {.arena = arena};
    note_run(&survey, before);
    survey.side = 1;
    note_run(&survey, after);
    setup_change_list changes = {0};
    array_for_each (fact, &survey.facts) {
        struct setup_change change = {.section = fact->section, .name = fact->name};
        for (size_t side = 0; side < 2; side++) {
            name_list *values = &fact->values[side];
            array_sort(values, compare_texts);
            change.values[side] = values->count ? name_list_join(values, ", ", arena) : NULL;
            array_deinit(values);
        }
        set_briefs(&change, arena);
        bool both_have_it = change.values[0] && change.values[1];
        // A profile has only the modules that its samples or counts met.
        if (both_have_it ? strcmp(change.values[0], change.values[1]) != 0
                         : strcmp(change.section, "build_id") != 0)
            *array_push(&changes) = change;
    }
    array_deinit(&survey.facts);
    map_deinit(&survey.numbers);
    return changes;
}
