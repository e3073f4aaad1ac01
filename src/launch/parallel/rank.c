#include "launch/parallel/rank.h"

#include <ctype.h>
#include <limits.h>

#include "base/cleanup.h"
#include "base/map.h"
#include "base/proc.h"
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

static void add_option_values(pid_t pid, const name_list *options, struct arena *arena,
                              name_list *values)
{
    CLEANUP_FCLOSE FILE *file = proc_open_stream(pid, "cmdline");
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

struct rank rank_from_environment(const struct launchers *launchers, pid_t pid)
{
    array_for_each (variables, &launchers->ranks) {
        struct rank rank = {
            .number = number_in(&variables->rank, -1),
            .size = number_in(&variables->size, 0),
            .local_size = number_in(&variables->local_size, 0),
        };
        if (rank.number < 0 || (rank.size && rank.number >= rank.size) ||
            variables_first_set(&variables->unless) ||
            (variables->needs.count && !variables_first_set(&variables->needs)))
            continue;
        name_job(&rank, variables, pid);
        return rank;
    }
    return (struct rank){.number = -1};
}
