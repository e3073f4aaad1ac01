#include "render/reading_values.h"

#include <math.h>

#include "base/cleanup.h"
#include "render/values.h"

// Jansson has no type for bytes, so these are kept in a string. No text starts with a null byte.
struct packed_readings {
    char null;
    struct shown_reading items[];
};

static void show(struct shown_reading *shown, struct reading reading, const struct label *label,
                 bool translated)
{
    *shown = (struct shown_reading){.name = label->name, .type = JSON_NULL};
    struct reading_marks *marks = &shown->marks;
    if (!reading_is_present(reading)) {
        marks->reason = reading.reason;
        marks->remedy = reading.remedy;
        return;
    }
    if (!label->is_metric && fabsl(reading.value) < 0x1p63L &&
        reading.value == (json_int_t)reading.value) {
        shown->type = JSON_INTEGER;
        shown->integer = (json_int_t)reading.value;
    } else if (isfinite((double)reading.value)) {
        shown->type = JSON_REAL;
        shown->real = (double)reading.value;
    }
    marks->source = reading.source;
    marks->has_error_bound = reading.source == READING_SIMULATED && !label->is_metric;
    marks->error_bound = marks->has_error_bound ? llroundf(reading.error_bound) : 0;
    marks->estimate = reading.estimate;
    marks->partial = reading.partial;
    marks->translated = translated && label->is_timed;
}

json_t *value_shown_number(const struct shown_reading *shown)
{
    if (shown->type == JSON_INTEGER)
        return json_integer(shown->integer);
    return shown->type == JSON_REAL ? json_real(shown->real) : json_null();
}

json_t *value_marks(const struct reading_marks *marks)
{
    json_t *object = json_object();
    if (marks->reason) {
        value_set(object, "reason", value_text(marks->reason));
        if (marks->remedy)
            value_set(object, "remedy", value_text(marks->remedy));
        return object;
    }
    value_set(object, "source", value_text(reading_source_name(marks->source)));
    if (marks->estimate)
        value_set(object, "estimate", json_true());
    if (marks->has_error_bound)
        value_set(object, "error_bound", json_integer(marks->error_bound));
    if (marks->partial)
        value_set(object, "partial", json_true());
    if (marks->translated)
        value_set(object, "translated", json_true());
    return object;
}

json_t *value_reading(struct reading reading, const struct label *label, bool translated)
{
    struct shown_reading shown;
    show(&shown, reading, label, translated);
    json_t *object = json_object();
    value_set(object, "value", value_shown_number(&shown));
    json_object_update_new(object, value_marks(&shown.marks));
    return object;
}

json_t *value_readings(const struct subject *subject, const label_list *labels, bool translated)
{
    size_t size = sizeof(struct packed_readings) + labels->count * sizeof(struct shown_reading);
    CLEANUP_FREE struct packed_readings *packed = memory_resize(NULL, size, 1);
    packed->null = '\0';
    for (size_t i = 0; i < labels->count; i++)
        show(&packed->items[i], subject_labelled(subject, &labels->items[i]), &labels->items[i],
             translated);
    return json_stringn_nocheck((const char *)packed, size);
}

// Jansson's copy of a string is an allocation of its own, so it is aligned for any type.
bool value_unpack_readings(const json_t *value, struct shown_readings *readings)
{
    const struct packed_readings *packed = (const void *)json_string_value(value);
    *readings = (struct shown_readings){0};
    if (json_string_length(value) < sizeof *packed || packed->null)
        return false;
    readings->items = packed->items;
    readings->count = (json_string_length(value) - sizeof *packed) / sizeof *packed->items;
    return true;
}
