#include "launch/parallel/rank.h"

#include <ctype.h>
#include <limits.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "base/proc.h"
#include "base/text.h"
#include "launch/parallel/ancestry.h"

enum {
    MOST_ANCESTORS = 16,
    LONGEST_STEM = 40,
};

static int number_in(const name_list *variables, int otherwise)
{
    const char *text = variables_first_set(variables) ?: "";
    char *end;
    long number = strtol(text, &end, 10);
    return end == text || *end || number < 0 || number > INT_MAX ? otherwise : (int)number;
}

static int length_of_list(const name_list *variables)
{
    const char *text = variables_first_set(variables);
    int length = 0;
    for (; text; length++)
        text = strchr(text + 1, ',');
    return length;
}

static void add_option_values(pid_t pid, const name_list *options, struct arena *arena,
                              name_list *values)
{
    CLEANUP_FCLOSE FILE *file = proc_open_stream(proc_live_thread(pid), "cmdline");
    CLEANUP_FREE char *word = NULL;
    size_t capacity = 0;
    for (bool is_value = false; file && getdelim(&word, &capacity, '\0', file) > 0;) {
        if (is_value)
            *array_push(values) = arena_format(arena, "%s", word);
        is_value = name_list_contains(options, word);
    }
}

// The first word stays readable. The rest may be keys, so only their hash is shown.
static void name_job(struct rank *rank, const struct rank_variables *variables, pid_t pid)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(name_list_deinit) name_list words = {0};
    array_for_each (variable, &variables->job) {
        if (getenv(*variable))
            *array_push(&words) = getenv(*variable);
    }
    pid_t ancestor = variables->job_options.count ? ancestry_parent(pid) : 0;
    for (int i = 0; i < MOST_ANCESTORS && ancestor && !words.count; i++) {
        add_option_values(ancestor, &variables->job_options, &arena, &words);
        ancestor = ancestry_parent(ancestor);
    }
    const char *stem = words.count ? words.items[0] : "job";
    *array_push(&words) = arena_format(&arena, "%d", rank->size);
    snprintf(rank->job, sizeof rank->job, "%.*s-%08x", LONGEST_STEM, stem,
             (unsigned)map_key_of_text(name_list_join(&words, " ", &arena)));
    for (char *c = rank->job; *c; c++)
        *c = isalnum((unsigned char)*c) ? *c : '-';
}

// Each is a variable that is set, or NAME=VALUE.
static bool any_holds(const name_list *conditions)
{
    array_for_each (condition, conditions) {
        const char *equals = strchrnul(*condition, '=');
        CLEANUP_FREE char *name = text_format("%.*s", (int)(equals - *condition), *condition);
        const char *value = environment_text(name);
        if (value && (!*equals || strcmp(value, equals + 1) == 0))
            return true;
    }
    return false;
}

// A shell at a terminal puts each command in a process group of its own. The tasks of a step that
// is started from there inherit its variables, but not its terminal.
static bool was_typed(pid_t pid)
{
    struct proc_stat stat;
    return proc_read_stat(pid, pid, &stat) && stat.fields[STAT_TERMINAL] &&
           stat.fields[STAT_GROUP] != stat.fields[STAT_SESSION];
}

struct rank rank_from_environment(const struct launchers *launchers, pid_t pid)
{
    array_for_each (variables, &launchers->ranks) {
        struct rank rank = {
            .number = number_in(&variables->rank, -1),
            .size = number_in(&variables->size, 0),
            .local_size =
                number_in(&variables->local_size, length_of_list(&variables->local_ranks)),
        };
        if (rank.number < 0 || (rank.size && rank.number >= rank.size) ||
            any_holds(&variables->unless) ||
            (variables_first_set(&variables->shell) && was_typed(pid)) ||
            (variables->needs.count && !variables_first_set(&variables->needs)))
            continue;
        name_job(&rank, variables, pid);
        return rank;
    }
    return (struct rank){.number = -1};
}

int rank_own_number(void)
{
    static const char *usual[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK",    "PMIX_RANK",
                                  "PALS_RANKID",          "ALPS_APP_PE", "FLUX_TASK_RANK",
                                  "SLURM_PROCID"};
    CLEANUP(catalog_cleanup) struct catalog *catalog = NULL;
    CLEANUP(launchers_deinit) struct launchers launchers = {0};
    struct error *error = catalog_load(&catalog) ?: launchers_init(&launchers, catalog);
    if (!error)
        return rank_from_environment(&launchers, getpid()).number;
    error_destroy(error);
    // A batch script has Slurm's number too, but no step.
    size_t count = COUNT_OF(usual) - !environment_text("SLURM_STEP_ID");
    return number_in(&(name_list){.items = usual, .count = count}, -1);
}
