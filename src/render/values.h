// Texts, times and numbers as JSON values. Each function gives a new reference.
#pragma once

#include <jansson.h>

#include "analysis/analysis.h"
#include "render/reading_values.h"

static inline void value_cleanup(json_t **value)
{
    json_decref(*value);
}

// Null for NULL. Bytes that are not UTF-8 become U+FFFD.
json_t *value_text(const char *text);
json_t *value_texts(const name_list *texts);
json_t *value_integer_if(bool known, long long integer);
json_t *value_seconds(uint64_t ns);
// Null if the run has no samples.
json_t *value_sampled_seconds(const struct analysis *analysis, uint64_t ns);
// Null if the reading is absent.
json_t *value_number(struct reading reading);

// Null for what is not finite, such as the NAN of a figure that is unknown.
json_t *value_real(double number);

// Takes over `value`. The key is fathom's own, so it need not be checked for UTF-8.
static inline void value_set(json_t *object, const char *key, json_t *value)
{
    json_object_set_new_nocheck(object, key, value);
}

// Prints the value on one line, and drops the reference.
void value_print_line(json_t *value, FILE *out);
