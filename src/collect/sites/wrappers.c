#include "collect/sites/wrappers.h"

#include <fnmatch.h>

#include "base/cleanup.h"
#include "base/install.h"
#include "catalog/data_file.h"
#include "catalog/runtimes.h"

struct error *wrappers_init(wrapper_list *wrappers, const text_list *users)
{
    array_for_each (pattern, users)
        *array_push(wrappers) = (struct wrapper_pattern){text_copy(*pattern), true};
    CLEANUP_FREE char *path = install_path("share/fathom/data/wrappers.txt");
    CLEANUP(arena_deinit) struct arena arena = {0};
    char *text = NULL;
    TRY(data_text_read(path, &arena, &text));
    for (char *line; (line = data_next_line(&text));) {
        line[strcspn(line, "#")] = '\0';
        char *rest = line;
        for (const char *word; (word = strtok_r(rest, " \t", &rest));)
            array_push(wrappers)->text = text_copy(word);
    }
    CLEANUP(name_list_deinit) name_list libraries = {0};
    TRY(runtime_libraries_read(&arena, &libraries));
    array_for_each (pattern, &libraries)
        array_push(wrappers)->text = text_copy(*pattern);
    return NULL;
}

void wrappers_deinit(wrapper_list *wrappers)
{
    array_for_each (pattern, wrappers)
        free(pattern->text);
    array_deinit(wrappers);
}

bool wrappers_match(wrapper_list *wrappers, const char *name)
{
    CLEANUP_FREE char *bare = text_format("%.*s", (int)strcspn(name, "(<"), name);
    bool matched = false;
    array_for_each (pattern, wrappers) {
        if (fnmatch(pattern->text, name, 0) == 0 || fnmatch(pattern->text, bare, 0) == 0) {
            pattern->awaits_match = false;
            matched = true;
        }
    }
    return matched;
}

void wrappers_note_unused(const wrapper_list *wrappers, struct profile_writer *writer)
{
    array_for_each (pattern, wrappers) {
        if (!pattern->awaits_match)
            continue;
        CLEANUP_FREE char *message = text_format(
            "--wrapper '%s' matches no function that calls a parallel runtime", pattern->text);
        profile_add_note(
            writer, 0, PROFILE_NOTE_WARNING, message,
            "name it as the report does; one that ends in a tail call needs no option");
    }
}
