// Prints JSON values just as Jansson does, in ASCII, but several times as fast. Unlike Jansson, it
// can print what value_readings gives.
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "base/array.h"
#include "base/map.h"

enum {
    JSON_FULL_DIGITS = 15 // past these, reals show only noise
};

// Set the first two members, and leave the rest zero. It must not outlast the analyses whose
// readings it has printed.
struct json_printer {
    int digits;       // of reals; at most JSON_FULL_DIGITS
    bool is_compact;  // no space follows a comma or a colon
    ARRAY(char) text; // what has been printed since the last flush, without a final null byte
    ARRAY(struct reading_template) templates;
    struct map template_by_hash;
};

void json_printer_deinit(struct json_printer *printer);

void json_printer_text(struct json_printer *printer, const char *text);
void json_printer_value(struct json_printer *printer, const json_t *value);
// An object without its braces.
void json_printer_members(struct json_printer *printer, const json_t *object);
void json_printer_flush(struct json_printer *printer, FILE *out);
