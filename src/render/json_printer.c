// Jansson formats each object's address to detect cycles, decodes each character and writes each
// token by itself, and a report has millions of small objects. So the plain cases are printed here,
// and Jansson keeps those that take care: texts with escapes, and fractions.
#include "render/json_printer.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

void json_printer_flush(struct json_printer *printer)
{
    fwrite(printer->buffer, 1, printer->used, printer->out);
    printer->used = 0;
}

static inline int put_bytes(const char *bytes, size_t size, void *context)
{
    struct json_printer *printer = context;
    if (size > sizeof printer->buffer - printer->used) {
        json_printer_flush(printer);
        fwrite(bytes, 1, size, printer->out);
    } else {
        memcpy(printer->buffer + printer->used, bytes, size);
        printer->used += size;
    }
    return 0;
}

#define PUT(printer, literal) put_bytes(literal, sizeof(literal) - 1, printer)

void json_printer_text(struct json_printer *printer, const char *text)
{
    put_bytes(text, strlen(text), printer);
}

// Plain ASCII keeps every name harmless on a terminal. Past 15 digits, reals show only noise.
static void put_by_jansson(struct json_printer *printer, const json_t *value)
{
    json_dump_callback(value, put_bytes, printer,
                       JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
}

static void put_string(struct json_printer *printer, const char *text)
{
    const char *end = text;
    while ((uint8_t)(*end - ' ') <= '~' - ' ' && *end != '"' && *end != '\\')
        end++;
    if (*end) {
        json_t *string = json_string_nocheck(text);
        put_by_jansson(printer, string);
        json_decref(string);
        return;
    }
    PUT(printer, "\"");
    put_bytes(text, (size_t)(end - text), printer);
    PUT(printer, "\"");
}

static void put_whole(struct json_printer *printer, uint64_t number)
{
    char digits[20], *first = digits + sizeof digits;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    put_bytes(first, (size_t)(digits + sizeof digits - first), printer);
}

void json_printer_members(struct json_printer *printer, const json_t *object)
{
    json_t *members = (json_t *)object;
    for (void *member = json_object_iter(members); member;) {
        put_string(printer, json_object_iter_key(member));
        PUT(printer, ": ");
        json_printer_value(printer, json_object_iter_value(member));
        if ((member = json_object_iter_next(members, member)))
            PUT(printer, ", ");
    }
}

static bool is_whole(double number)
{
    return !signbit(number) && number < 1e15 && number == (double)(int64_t)number;
}

void json_printer_value(struct json_printer *printer, const json_t *value)
{
    if (json_is_object(value)) {
        PUT(printer, "{");
        json_printer_members(printer, value);
        PUT(printer, "}");
    } else if (json_is_array(value)) {
        PUT(printer, "[");
        for (size_t i = 0; i < json_array_size(value); i++) {
            if (i)
                PUT(printer, ", ");
            json_printer_value(printer, json_array_get(value, i));
        }
        PUT(printer, "]");
    } else if (json_is_string(value)) {
        put_string(printer, json_string_value(value));
    } else if (json_is_integer(value) && json_integer_value(value) >= 0) {
        put_whole(printer, (uint64_t)json_integer_value(value));
    } else if (json_is_real(value) && is_whole(json_real_value(value))) {
        put_whole(printer, (uint64_t)json_real_value(value));
        PUT(printer, ".0");
    } else if (json_is_null(value)) {
        PUT(printer, "null");
    } else if (json_is_boolean(value)) {
        json_printer_text(printer, json_is_true(value) ? "true" : "false");
    } else {
        put_by_jansson(printer, value);
    }
}
