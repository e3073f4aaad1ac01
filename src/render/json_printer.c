// Jansson formats each object's address to detect cycles, decodes each character, writes each token
// by itself and leaves reals to printf, and a report has millions of them. So the plain cases are
// printed here, and Jansson keeps the rare ones: texts with escapes, and unusual numbers.
#include "render/json_printer.h"

#include <math.h>

#include "base/cleanup.h"
#include "base/hash.h"
#include "render/values.h"

enum {
    MOST_TEMPLATES = 4096, // each error bound needs one of its own
    MOST_DECIMALS = 27,    // a long double holds the powers of ten exactly up to this one
};

// The text of a named reading without its value. From row to row, little else changes.
struct reading_template {
    char *text;
    size_t size;
    size_t value_at;
};

static void forget_templates(struct json_printer *printer)
{
    array_for_each (template, &printer->templates)
        free(template->text);
    array_deinit(&printer->templates);
    map_deinit(&printer->template_by_hash);
}

void json_printer_deinit(struct json_printer *printer)
{
    forget_templates(printer);
    array_deinit(&printer->text);
}

void json_printer_flush(struct json_printer *printer, FILE *out)
{
    if (printer->text.count)
        fwrite(printer->text.items, 1, printer->text.count, out);
    printer->text.count = 0;
}

static inline int put_bytes(const char *bytes, size_t size, void *context)
{
    struct json_printer *printer = context;
    if (size)
        memcpy(array_extend(&printer->text, size), bytes, size);
    return 0;
}

#define PUT(printer, literal) put_bytes(literal, sizeof(literal) - 1, printer)

void json_printer_text(struct json_printer *printer, const char *text)
{
    put_bytes(text, strlen(text), printer);
}

static inline void put_separator(struct json_printer *printer, char separator)
{
    put_bytes(&separator, 1, printer);
    if (!printer->is_compact)
        PUT(printer, " ");
}

// Takes over `value`. Plain ASCII keeps every name harmless on a terminal.
static void put_by_jansson(struct json_printer *printer, json_t *value)
{
    json_dump_callback(value, put_bytes, printer,
                       JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(printer->digits));
    json_decref(value);
}

static void put_string(struct json_printer *printer, const char *text)
{
    const char *end = text;
    while ((uint8_t)(*end - ' ') <= '~' - ' ' && *end != '"' && *end != '\\')
        end++;
    if (*end) {
        put_by_jansson(printer, value_text(text));
        return;
    }
    PUT(printer, "\"");
    put_bytes(text, (size_t)(end - text), printer);
    PUT(printer, "\"");
}

// With a point before the last `decimals` digits, if that is not 0.
static void put_digits(struct json_printer *printer, uint64_t number, int decimals)
{
    char digits[MOST_DECIMALS + 2], *first = digits + sizeof digits;
    do {
        *--first = (char)('0' + number % 10);
        if (--decimals == 0)
            *--first = '.';
    } while ((number /= 10) || decimals >= 0);
    put_bytes(first, (size_t)(digits + sizeof digits - first), printer);
}

static void put_integer(struct json_printer *printer, json_int_t number)
{
    if (number >= 0)
        put_digits(printer, (uint64_t)number, 0);
    else
        put_by_jansson(printer, json_integer(number));
}

// Prints as printf's %g does, or nothing if it is not sure of the last digit. The number is scaled
// by an exact power of ten, so it is rounded only once, and that cannot carry it past a half.
static bool put_fraction(struct json_printer *printer, double number, double limit)
{
    long double scale = 1;
    int decimals = 0;
    for (; number * scale < limit / 10 && decimals <= MOST_DECIMALS; decimals++)
        scale *= 10;
    long double scaled = number * scale;
    long long digits = llrintl(scaled);
    if (decimals > MOST_DECIMALS || (double)digits >= limit || fabsl(scaled - digits) == 0.5L)
        return false;
    int exponent = printer->digits - 1 - decimals;
    bool has_exponent = exponent < -4;
    if (has_exponent)
        decimals = printer->digits - 1;
    for (; decimals && digits % 10 == 0; decimals--)
        digits /= 10;
    put_digits(printer, (uint64_t)digits, decimals);
    if (has_exponent) {
        PUT(printer, "e-");
        put_integer(printer, -exponent);
    } else if (!decimals) {
        PUT(printer, ".0");
    }
    return true;
}

static void put_real(struct json_printer *printer, double number)
{
    static const double powers[JSON_FULL_DIGITS + 1] = {
        1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
    double limit = powers[printer->digits];
    bool is_usual = !signbit(number) && number < limit;
    if (is_usual && number == (double)(int64_t)number) {
        put_integer(printer, (json_int_t)number);
        PUT(printer, ".0");
    } else if (!is_usual || !put_fraction(printer, number, limit)) {
        put_by_jansson(printer, json_real(number));
    }
}

static struct reading_template make_template(const struct json_printer *style,
                                             const struct shown_reading *shown)
{
    struct json_printer printer = {.digits = style->digits, .is_compact = style->is_compact};
    put_string(&printer, shown->name);
    put_separator(&printer, ':');
    PUT(&printer, "{\"value\"");
    put_separator(&printer, ':');
    size_t value_at = printer.text.count;
    put_separator(&printer, ',');
    CLEANUP(value_cleanup) json_t *marks = value_marks(&shown->marks);
    json_printer_members(&printer, marks);
    PUT(&printer, "}");
    return (struct reading_template){printer.text.items, printer.text.count, value_at};
}

// The texts last longer than the printer, so their addresses can stand for them.
static const struct reading_template *template_of(struct json_printer *printer,
                                                  const struct shown_reading *shown)
{
    const struct reading_marks *marks = &shown->marks;
    uint64_t hash = hash_mix(0, (uintptr_t)shown->name);
    hash = hash_mix(hash, (uintptr_t)marks->reason);
    hash = hash_mix(hash, (uintptr_t)marks->remedy);
    hash = hash_mix(hash, (uint64_t)marks->error_bound);
    hash = hash_mix(hash, marks->source << 4 | marks->has_error_bound << 3 | marks->estimate << 2 |
                              marks->partial << 1 | marks->translated);
    if (printer->templates.count == MOST_TEMPLATES)
        forget_templates(printer);
    uint64_t *number = map_insert(&printer->template_by_hash, hash, NULL);
    if (!*number) {
        *array_push(&printer->templates) = make_template(printer, shown);
        *number = printer->templates.count;
    }
    return &printer->templates.items[*number - 1];
}

static void put_readings(struct json_printer *printer, const struct shown_readings *readings)
{
    PUT(printer, "{");
    array_for_each (shown, readings) {
        if (shown != readings->items)
            put_separator(printer, ',');
        const struct reading_template *template = template_of(printer, shown);
        put_bytes(template->text, template->value_at, printer);
        if (shown->type == JSON_INTEGER)
            put_integer(printer, shown->integer);
        else if (shown->type == JSON_REAL)
            put_real(printer, shown->real);
        else
            PUT(printer, "null");
        put_bytes(template->text + template->value_at, template->size - template->value_at,
                  printer);
    }
    PUT(printer, "}");
}

void json_printer_members(struct json_printer *printer, const json_t *object)
{
    json_t *members = (json_t *)object;
    for (void *member = json_object_iter(members); member;) {
        put_string(printer, json_object_iter_key(member));
        put_separator(printer, ':');
        json_printer_value(printer, json_object_iter_value(member));
        if ((member = json_object_iter_next(members, member)))
            put_separator(printer, ',');
    }
}

void json_printer_value(struct json_printer *printer, const json_t *value)
{
    struct shown_readings readings;
    switch (value ? json_typeof(value) : JSON_NULL) {
    case JSON_OBJECT:
        PUT(printer, "{");
        json_printer_members(printer, value);
        PUT(printer, "}");
        break;
    case JSON_ARRAY:
        PUT(printer, "[");
        for (size_t i = 0; i < json_array_size(value); i++) {
            if (i)
                put_separator(printer, ',');
            json_printer_value(printer, json_array_get(value, i));
        }
        PUT(printer, "]");
        break;
    case JSON_STRING:
        if (value_unpack_readings(value, &readings))
            put_readings(printer, &readings);
        else
            put_string(printer, json_string_value(value));
        break;
    case JSON_INTEGER:
        put_integer(printer, json_integer_value(value));
        break;
    case JSON_REAL:
        put_real(printer, json_real_value(value));
        break;
    case JSON_TRUE:
        PUT(printer, "true");
        break;
    case JSON_FALSE:
        PUT(printer, "false");
        break;
    case JSON_NULL:
        PUT(printer, "null");
        break;
    }
}
