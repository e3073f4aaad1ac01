#include "render/values.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/printable.h"

enum {
    SHARED_ABSENCES = 1024
};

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

json_t *value_reading(struct reading reading, const struct label *label, bool translated)
{
    if (!reading_is_present(reading))
        return json_pack("{s:n, s:o, s:o*}", "value", "reason", value_text(reading.reason),
                         "remedy", reading.remedy ? value_text(reading.remedy) : NULL);

    bool whole = !label->is_metric && reading.value == floorl(reading.value) &&
                 fabsl(reading.value) < 0x1p63L;
    json_t *object = json_object();
    json_object_set_new_nocheck(
        object, "value", whole ? json_integer((json_int_t)reading.value) : value_number(reading));
    json_object_set_new_nocheck(object, "source",
                                json_string_nocheck(reading_source_name(reading.source)));
    if (reading.estimate)
        json_object_set_new(object, "estimate", json_true());
    if (reading.source == READING_SIMULATED && !label->is_metric)
        json_object_set_new(object, "error_bound", json_integer(llroundf(reading.error_bound)));
    if (reading.partial)
        json_object_set_new(object, "partial", json_true());
    if (translated && label->is_timed)
        json_object_set_new(object, "translated", json_true());
    return object;
}

// Most readings of a large report are zero or absent, and one object serves all that are equal.
static json_t *shared_absence(struct reading reading, const struct label *label)
{
    static struct {
        json_t *object;
        const char *reason, *remedy; // the object's own
    } shared[SHARED_ABSENCES];
    uint64_t hash = hash_mix(hash_mix(0, (uintptr_t)reading.reason), (uintptr_t)reading.remedy);
    __auto_type known = &shared[hash % SHARED_ABSENCES];
    if (!known->object || strcmp(known->reason, reading.reason) != 0 ||
        !known->remedy != !reading.remedy ||
        (known->remedy && strcmp(known->remedy, reading.remedy) != 0)) {
        json_decref(known->object);
        known->object = value_reading(reading, label, false);
        known->reason = json_string_value(json_object_get(known->object, "reason"));
        known->remedy = json_string_value(json_object_get(known->object, "remedy"));
    }
    return json_incref(known->object);
}

static json_t *shared_reading(struct reading reading, const struct label *label, bool translated)
{
    static json_t *zeros[READING_SIMULATED + 1][2][2][2][2];
    if (!reading_is_present(reading))
        return shared_absence(reading, label);
    if (reading.value != 0 || signbit(reading.value) || reading.error_bound != 0)
        return value_reading(reading, label, translated);
    json_t **zero = &zeros[reading.source][reading.estimate][reading.partial][label->is_metric]
                          [translated && label->is_timed];
    if (!*zero)
        *zero = value_reading(reading, label, translated);
    return json_incref(*zero);
}

json_t *value_readings(const struct subject *subject, const label_list *labels, bool translated)
{
    json_t *object = json_object();
    array_for_each (label, labels) {
        CLEANUP(value_cleanup) json_t *key = is_ascii(label->name) ? NULL : value_text(label->name);
        value_set(object, key ? json_string_value(key) : label->name,
                  shared_reading(subject_reading(subject, label->name), label, translated));
    }
    return object;
}

void value_print_line(json_t *value, FILE *out)
{
    json_dumpf(value, out, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', out);
    json_decref(value);
}
