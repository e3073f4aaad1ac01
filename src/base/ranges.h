// Lists of numbers as users write them: "0-3,8".
#pragma once

#include "base/array.h"

typedef ARRAY(int) number_list;

// For CLEANUP(number_list_deinit).
static inline void number_list_deinit(number_list *numbers)
{
    array_deinit(numbers);
}

// Sorts the numbers and drops repeats.
void number_list_settle(number_list *numbers);
// The text of a settled list, which ends in "..." after `most` ranges. The caller frees it.
char *number_list_text(const number_list *numbers, size_t most);
// Adds the numbers of a text, up to its first mistake or the first number that reaches `limit`.
void number_list_parse(number_list *numbers, const char *text, int limit);
