// Our printer of JSON must print what Jansson does.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <math.h>

#include "base/cleanup.h"
#include "render/json_printer.h"
#include "render/values.h"

// In the style of `report --json`, and in that of the page.
static void assert_printed_as(const json_t *value, const json_t *plain)
{
    struct json_printer printers[] = {{.digits = JSON_FULL_DIGITS},
                                      {.digits = 10, .is_compact = true}};
    for (struct json_printer *printer = printers; printer < printers + COUNT_OF(printers);
         printer++) {
        CLEANUP_FREE char *expected =
            json_dumps(plain, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(printer->digits) |
                                  (printer->is_compact ? JSON_COMPACT : 0));
        json_printer_value(printer, value);
        *array_push(&printer->text) = '\0';
        assert_string_equal(printer->text.items, expected);
        json_printer_deinit(printer);
    }
}

static void test_it_prints_what_jansson_does(void **state)
{
    (void)state;
    CLEANUP(value_cleanup)
    json_t *value = json_loads(
        "[{}, [], {\"a\": {\"\\u00e9\\\"\": [true, false, null]}, \"\": 1}, \"plain ~\","
        " \"\\\\\", \"\\u007f\\u001b\\n\\ud83d\\ude00\", 0, -1, 9223372036854775807,"
        " -9223372036854775808, 0.0, -0.0, 1.0, -3.0, 0.1, 1e-7, 999999999999999.0, 1e15, 1e300]",
        0, NULL);
    assert_non_null(value);
    assert_printed_as(value, value);
}

static void append_with_neighbours(json_t *array, double number)
{
    json_array_append_new(array, json_real(nextafter(number, 0)));
    json_array_append_new(array, json_real(number));
    json_array_append_new(array, json_real(nextafter(number, INFINITY)));
}

static void test_reals_are_rounded_as_by_printf(void **state)
{
    (void)state;
    // These lie at or near a half of the last digit, or where rounding adds a digit.
    static const double edges[] = {
        1, 1.5, 1.0000000005, 1.000000000000005, 9.9999999995, 9.999999999999995};
    CLEANUP(value_cleanup) json_t *reals = json_array();
    unsigned short seed[3] = {1, 2, 3};
    for (int exponent = -30; exponent <= 17; exponent++) {
        for (size_t i = 0; i < COUNT_OF(edges); i++)
            append_with_neighbours(reals, edges[i] * pow(10, exponent));
        for (int i = 0; i < 200; i++) {
            append_with_neighbours(reals, erand48(seed) * pow(10, exponent));
            append_with_neighbours(reals, ldexp((double)nrand48(seed), exponent));
            append_with_neighbours(reals,
                                   (floor(erand48(seed) * 1e15) + 0.5) * pow(10, exponent - 15));
        }
    }
    assert_printed_as(reals, reals);
}

struct constant {
    struct subject subject;
    struct reading reading;
};

static bool look_up(const struct subject *subject, const struct quantity *quantity,
                    struct reading *reading)
{
    (void)quantity;
    *reading = ((const struct constant *)subject)->reading;
    return true;
}

// Each row differs from an earlier one in a single mark, and there are more error bounds than the
// printer keeps texts for.
static void test_packed_readings_are_printed_as_their_objects(void **state)
{
    (void)state;
    static struct profile profile;
    static const struct analysis analysis = {.profile = &profile};
    static struct label items[] = {
        {.name = "count"}, {.name = "\"r\xc3\xa4te\"", .is_metric = true, .is_timed = true}};
    const label_list labels = {.items = items, .count = COUNT_OF(items)};
    static const char *const reasons[] = {NULL, "no PMU", "a \"VM\""};
    CLEANUP(value_cleanup) json_t *packed = json_array(), *plain = json_array();
    for (unsigned i = 0; i < 20000; i++) {
        struct reading reading = {
            .value = i / 3.0L,
            .estimate = i & 1,
            .partial = i & 2,
            .source = i & 4 ? READING_SIMULATED : READING_EXACT,
            .error_bound = (float)(i >> 4),
            .reason = i < 144 ? reasons[i / 16 % 3] : NULL,
            .remedy = i < 144 ? reasons[i / 48] : NULL,
        };
        bool translated = i & 8;
        struct constant row = {{&analysis, look_up}, reading};
        json_array_append_new(packed, value_readings(&row.subject, &labels, translated));
        json_t *object = json_object();
        array_for_each (label, &labels)
            value_set(object, label->name, value_reading(reading, label, translated));
        json_array_append_new(plain, object);
    }
    assert_printed_as(packed, plain);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_it_prints_what_jansson_does),
        cmocka_unit_test(test_reals_are_rounded_as_by_printf),
        cmocka_unit_test(test_packed_readings_are_printed_as_their_objects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
