// A remembered shape must say of any instruction just what Zydis says.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <Zydis/Decoder.h>
#include <cmocka.h>
#include <string.h>

#include "base/array.h"
#include "base/macros.h"
#include "exact/x86/describe.h"
#include "exact/x86/shapes.h"

static ARRAY(struct instruction_class) classes;

static uint16_t class_number(struct instruction_class class)
{
    array_for_each (known, &classes) {
        if (memcmp(known, &class, sizeof class) == 0)
            return (uint16_t)(known - classes.items);
    }
    *array_push(&classes) = class;
    return (uint16_t)(classes.count - 1);
}

static void fail_at(const uint8_t *bytes)
{
    fail_msg("%02x %02x %02x %02x %02x", bytes[0], bytes[1], bytes[2], bytes[3], bytes[4]);
}

// True if the shape was known.
static bool check(const ZydisDecoder *decoder, const uint8_t *bytes)
{
    struct decoded decoded;
    struct instruction expected, found;
    uint16_t found_class;
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(decoder, bytes, LONGEST_INSTRUCTION,
                                             &decoded.instruction, decoded.operands)))
        return false;
    bool known = shapes_find(bytes, &found, &found_class);
    if (describe_instruction(&decoded, &expected) != DECODED) {
        if (known)
            fail_at(bytes);
        return false;
    }
    struct classification truth = instruction_classify(&decoded.instruction, decoded.operands);
    expected.has_units = truth.units.source != UNITS_NONE;
    uint16_t class = class_number(truth.class);
    if (!known)
        shapes_learn(bytes, &decoded.instruction, expected, class);
    else if (memcmp(&found, &expected, sizeof found) != 0 || found_class != class)
        fail_at(bytes);
    return known;
}

static uint8_t random_byte(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return (uint8_t)(state >> 56);
}

static void every_opcode_and_modrm_agrees_with_zydis(void **state)
{
    (void)state;
    static const uint8_t prefixes[] = {0, 0x66, 0xf2, 0xf3, 0x64, 0x65, 0x67, 0xf0};
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    size_t known = 0;
    for (unsigned number = 0; number < COUNT_OF(prefixes) * 2 * 512 * 256; number++) {
        uint8_t bytes[LONGEST_INSTRUCTION], *at = bytes;
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = random_byte();
        if (prefixes[number >> 18])
            *at++ = prefixes[number >> 18];
        if (number >> 8 & 1)
            *at++ = 0x40 | (random_byte() & 0xf);
        if (number >> 17 & 1)
            *at++ = 0x0f;
        *at++ = (uint8_t)(number >> 9);
        *at = (uint8_t)number;
        known += check(&decoder, bytes);
    }
    assert_true(known > 500000);
    array_deinit(&classes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_opcode_and_modrm_agrees_with_zydis)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
