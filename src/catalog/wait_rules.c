#include "catalog/wait_rules.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "catalog/data_file.h"
#include "catalog/runtimes.h"

static const char *const role_names[] = {
    [ROLE_NONE] = "",           [ROLE_WORKS] = "works", [ROLE_POLLS] = "polls",
    [ROLE_RUNTIME] = "runtime", [ROLE_SPINS] = "spins", [ROLE_SERVES] = "serves",
};
static const char *const subject_names[] = {
    [SUBJECT_MODULE] = "module",
    [SUBJECT_FUNCTION] = "function",
};
static const char blanks[] = " \t";

void wait_rules_deinit(struct wait_rules *rules)
{
    array_for_each (rule, &rules->rules)
        free(rule->pattern);
    array_deinit(&rules->rules);
    error_destroy(rules->problem);
}

static int index_of(const char *word, const char *const *names, size_t count)
{
    for (size_t i = 0; word && i < count; i++)
        if (!strcmp(word, names[i]))
            return (int)i;
    return -1;
}

static bool read_line(struct wait_rules *rules, char *line)
{
    line[strcspn(line, "#")] = '\0';
    char *rest = NULL;
    const char *first = strtok_r(line, blanks, &rest);
    if (!first)
        return true;
    int role = index_of(first, role_names, COUNT_OF(role_names));
    int subject = index_of(strtok_r(NULL, blanks, &rest), subject_names, COUNT_OF(subject_names));
    if (role < 0 || subject < 0)
        return false;
    for (const char *pattern; (pattern = strtok_r(NULL, blanks, &rest));)
        *array_push(&rules->rules) = (struct wait_rule){role, subject, text_copy(pattern)};
    return true;
}

static struct error *load(struct wait_rules *rules)
{
    CLEANUP_FREE char *path = install_path("share/fathom/data/waiting.txt");
    CLEANUP(arena_deinit) struct arena arena = {0};
    char *text = NULL, *line;
    TRY(data_text_read(path, &arena, &text));
    for (unsigned number = 1; (line = data_next_line(&text)); number++) {
        if (!read_line(rules, line))
            return error_create("%s:%u: expected a role, then 'module' or 'function'", path,
                                number);
    }
    CLEANUP(name_list_deinit) name_list libraries = {0};
    TRY(runtime_libraries_read(&arena, &libraries));
    array_for_each (pattern, &libraries)
        *array_push(&rules->rules) =
            (struct wait_rule){ROLE_RUNTIME, SUBJECT_MODULE, text_copy(*pattern)};
    return NULL;
}

static bool matches(const char *pattern, const char *name)
{
    // Most fail within a few letters, which is far cheaper to see than a call of fnmatch.
    size_t same = 0;
    while (pattern[same] && pattern[same] == name[same])
        same++;
    return (pattern[same] ? strchr("*?[\\", pattern[same]) != NULL : !name[same]) &&
           !fnmatch(pattern, name, 0);
}

enum wait_role wait_rules_role(struct wait_rules *rules, enum wait_subject subject,
                               const char *name)
{
    if (!rules->loaded) {
        rules->loaded = true;
        rules->problem = load(rules);
    }
    array_for_each (rule, &rules->rules)
        if (rule->subject == subject && matches(rule->pattern, name))
            return rule->role;
    return ROLE_NONE;
}
