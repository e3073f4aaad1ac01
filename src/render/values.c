#include "render/values.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/printable.h"
#include "render/json_printer.h"

static bool is_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}

json_t *value_text(const char *text)
{
    if (!text)
        return json_null();
    if (is_ascii(text))
        return json_string_nocheck(text);
    CLEANUP_FREE char *valid = memory_zeroed(strlen(text) + 1, 3);
    for (char *end = valid; *text;) {
        size_t length = utf8_character_length(text);
        end = length ? mempcpy(end, text, length) : stpcpy(end, "\xef\xbf\xbd");
        text += length ? length : 1;
    }
    return json_string_nocheck(valid);
}

json_t *value_texts(const name_list *texts)
{
    json_t *array = json_array();
    array_for_each (text, texts)
        json_array_append_new(array, value_text(*text));
    return array;
}

json_t *value_integer_if(bool known, long long integer)
{
    return known ? json_integer(integer) : json_null();
}

json_t *value_seconds(uint64_t ns)
{
    return json_real(seconds_from_ns(ns));
}

json_t *value_real(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *value_sampled_seconds(const struct analysis *analysis, uint64_t ns)
{
    return analysis_why_no_times(analysis) ? json_null() : value_seconds(ns);
}

json_t *value_number(struct reading reading)
{
    bool known = reading_is_present(reading) && isfinite((double)reading.value);
    return known ? json_real((double)reading.value) : json_null();
}

void value_print_line(json_t *value, FILE *out)
{
    CLEANUP(json_printer_deinit) struct json_printer printer = {.digits = JSON_FULL_DIGITS};
    json_printer_value(&printer, value);
    json_printer_text(&printer, "\n");
    json_printer_flush(&printer, out);
    json_decref(value);
}
