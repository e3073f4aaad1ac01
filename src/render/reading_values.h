// Readings as JSON values. Each function that gives a json_t gives a new reference.
#pragma once

#include <jansson.h>

#include "analysis/labels.h"

// All that the JSON says of a reading but its value. The texts are borrowed from the analysis.
struct reading_marks {
    const char *reason; // not NULL: the reading is absent, and only `remedy` means anything else
    const char *remedy;
    json_int_t error_bound;
    enum reading_source source;
    bool has_error_bound;
    bool estimate;
    bool partial;
    bool translated;
};

struct shown_reading {
    const char *name;
    json_type type; // of its value: JSON_INTEGER, JSON_REAL or JSON_NULL
    union {
        json_int_t integer;
        double real;
    };
    struct reading_marks marks;
};

struct shown_readings {
    const struct shown_reading *items;
    size_t count;
};

// An object with the value and its marks. A timed one is marked if `translated` is set.
json_t *value_reading(struct reading reading, const struct label *label, bool translated);

// Stands for an object that maps the labels' names to what value_reading gives. Readings are most
// of a report, and a tree of them is slow to build and large. So this value is a packed array,
// which Jansson cannot print or look into: use json_printer.h or value_unpack_readings.
json_t *value_readings(const struct subject *subject, const label_list *labels, bool translated);
// False, with no readings, for any other value or NULL. They last as long as the value.
bool value_unpack_readings(const json_t *value, struct shown_readings *readings);

json_t *value_shown_number(const struct shown_reading *shown);
// An object with the members that follow "value".
json_t *value_marks(const struct reading_marks *marks);
