// Prints JSON values just as Jansson does, in ASCII and with 15 digits, but several times as fast.
#pragma once

#include <jansson.h>
#include <stdio.h>

// Set `out`, and leave the rest zero.
struct json_printer {
    FILE *out;
    size_t used;
    char buffer[1 << 16];
};

void json_printer_text(struct json_printer *printer, const char *text);
void json_printer_value(struct json_printer *printer, const json_t *value);
// An object without its braces.
void json_printer_members(struct json_printer *printer, const json_t *object);
void json_printer_flush(struct json_printer *printer);
