#include "base/nearest.h"

#include <ctype.h>
#include <stdbool.h>

#include "base/array.h"
#include "base/cleanup.h"

enum {
    MOST_SUGGESTIONS = 4,
    LONGEST_COMPARED = 96,
    MOST_EXTRA_EDITS = 2, // beyond those of the nearest name
};

struct candidate {
    const char *name;
    size_t distance;
    size_t order;
};

static int folded(char c)
{
    return c == '-' ? '_' : tolower((unsigned char)c);
}

static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_COMPARED), b_length = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1];
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (folded(a[i - 1]) != folded(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN_OF(replaced, MIN_OF(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

// A name that contains what was typed is near, however long it is.
static size_t distance(const char *typed, const char *name)
{
    size_t edits = edit_distance(typed, name);
    return strlen(typed) >= 3 && strcasestr(name, typed) ? MIN_OF(edits, 2) : edits;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->distance != b->distance)
        return a->distance < b->distance ? -1 : 1;
    return (a->order > b->order) - (a->order < b->order);
}

char *nearest_names(const char *typed, const char *const *names, size_t count)
{
    CLEANUP_FREE struct candidate *candidates = memory_zeroed(count, sizeof *candidates);
    for (size_t i = 0; i < count; i++)
        candidates[i] = (struct candidate){names[i], distance(typed, names[i]), i};
    qsort(candidates, count, sizeof *candidates, compare_candidates);

    char *text = text_copy(count ? candidates[0].name : "");
    for (size_t i = 1; i < MIN_OF(count, MOST_SUGGESTIONS); i++) {
        if (candidates[i].distance > candidates[0].distance + MOST_EXTRA_EDITS)
            break;
        CLEANUP_FREE char *head = text;
        text = text_format("%s, %s", head, candidates[i].name);
    }
    return text;
}
