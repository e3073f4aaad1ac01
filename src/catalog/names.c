#include "catalog/names.h"

#include <ctype.h>

#include "base/cleanup.h"
#include "base/nearest.h"

bool name_list_contains(const name_list *names, const char *name)
{
    array_for_each (other, names)
        if (strcmp(*other, name) == 0)
            return true;
    return false;
}

void name_list_add(name_list *names, const char *name)
{
    if (!name_list_contains(names, name))
        *array_push(names) = name;
}

void name_list_split(name_list *names, const char *text, struct arena *arena)
{
    static const char separators[] = ", \t";
    while (*(text += strspn(text, separators))) {
        size_t length = 0;
        for (bool in_terms = false; text[length]; length++) {
            in_terms ^= text[length] == '/';
            if (!in_terms && strchr(separators, text[length]))
                break;
        }
        name_list_add(names, arena_format(arena, "%.*s", (int)length, text));
        text += length;
    }
}

const char *name_list_join(const name_list *names, const char *separator, struct arena *arena)
{
    size_t size = 1;
    array_for_each (name, names)
        size += strlen(separator) + strlen(*name);
    char *text = arena_zeroed(arena, size, 1), *end = text;
    array_for_each (name, names)
        end = stpcpy(stpcpy(end, name == names->items ? "" : separator), *name);
    return text;
}

struct error *name_unknown(const char *what, const char *typed, const name_list *known)
{
    if (known->count == 0)
        return error_create("unknown %s '%.100s'", what, typed);
    CLEANUP_FREE char *nearest = nearest_names(typed, known->items, known->count);
    return error_create("unknown %s '%.100s' (nearest: %s)", what, typed, nearest);
}

size_t name_length(const char *text)
{
    if (isdigit((unsigned char)*text))
        return 0;
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}
