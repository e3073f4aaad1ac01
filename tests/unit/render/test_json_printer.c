// Our printer of JSON must print what Jansson does.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/cleanup.h"
#include "render/json_printer.h"

static void test_it_prints_what_jansson_does(void **state)
{
    (void)state;
    json_t *value = json_loads(
        "[{}, [], {\"a\": {\"\\u00e9\\\"\": [true, false, null]}, \"\": 1}, \"plain ~\","
        " \"\\\\\", \"\\u007f\\u001b\\n\\ud83d\\ude00\", 0, -1, 9223372036854775807,"
        " -9223372036854775808, 0.0, -0.0, 1.0, -3.0, 0.1, 1e-7, 999999999999999.0, 1e15, 1e300]",
        0, NULL);
    assert_non_null(value);
    // These pass the end of the buffer several times.
    for (int i = 0; i < 20000; i++)
        json_array_append_new(value, json_pack("{s:i, s:f}", "count", i, "share", i / 8.0));
    CLEANUP_FREE char *expected = json_dumps(value, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    CLEANUP_FREE char *printed = NULL;
    size_t size;
    static struct json_printer printer;
    printer.out = open_memstream(&printed, &size);
    json_printer_value(&printer, value);
    json_printer_flush(&printer);
    fclose(printer.out);
    assert_string_equal(printed, expected);
    json_decref(value);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_it_prints_what_jansson_does)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
