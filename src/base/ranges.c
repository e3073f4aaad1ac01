#include "base/ranges.h"

#include <ctype.h>
#include <stdio.h>

static int compare_numbers(const void *a, const void *b)
{
    return COMPARE(*(const int *)a, *(const int *)b);
}

void number_list_settle(number_list *numbers)
{
    size_t kept = 0;
    array_sort(numbers, compare_numbers);
    array_for_each (number, numbers) {
        if (!kept || *number != numbers->items[kept - 1])
            numbers->items[kept++] = *number;
    }
    numbers->count = kept;
}

char *number_list_text(const number_list *numbers, size_t most)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = memory_checked(open_memstream(&text, &size));
    size_t first = 0;
    for (; first < numbers->count && most; most--) {
        size_t last = first;
        while (last + 1 < numbers->count && numbers->items[last + 1] - 1 == numbers->items[last])
            last++;
        (void)fprintf(out, "%s%d", first ? "," : "", numbers->items[first]);
        if (last > first)
            (void)fprintf(out, "-%d", numbers->items[last]);
        first = last + 1;
    }
    (void)fputs(first < numbers->count ? ",..." : "", out);
    (void)fclose(out);
    return memory_checked(text);
}

void number_list_parse(number_list *numbers, const char *text, int limit)
{
    for (long next = 0; isdigit((unsigned char)*text);) {
        char *end;
        long first = strtol(text, &end, 10);
        long last = *end == '-' ? strtol(end + 1, &end, 10) : first;
        // Ranges must rise, so that no text gives more than `limit` numbers.
        if (first < next || last < first || last >= limit)
            return;
        for (next = first; next <= last; next++)
            *array_push(numbers) = (int)next;
        text = end + (*end == ',');
    }
}
