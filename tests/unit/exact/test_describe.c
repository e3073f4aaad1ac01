// A held mask (x86/lanes.h) is shared only up to an instruction that may change it. Decoding needs
// no AVX-512, so this runs on any CPU.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <Zydis/Decoder.h>
#include <cmocka.h>

#include "base/macros.h"
#include "exact/x86/describe.h"

static uint8_t opmasks_written_by(const char bytes[LONGEST_INSTRUCTION])
{
    ZydisDecoder decoder;
    struct decoded decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    assert_true(ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, LONGEST_INSTRUCTION,
                                                    &decoded.instruction, decoded.operands)));
    return describe_details(&decoded).written_opmasks;
}

static void every_opmask_that_the_manual_says_is_written_is_found(void **state)
{
    (void)state;
    static const struct {
        char bytes[LONGEST_INSTRUCTION];
        uint8_t written;
    } cases[] = {
        {"\xc5\xf8\x92\xc8", 1 << 1},                  // kmovw k1, eax
        {"\x62\xf1\xfd\x49\xc2\xc9\x01", 1 << 1},      // vcmpltpd k1{k1}, zmm0, zmm1
        {"\x62\xf2\xfd\x41\x92\x04\xc8", 1 << 1},      // vgatherdpd zmm0{k1}, [rax + ymm17 * 8]
        {"\x62\xf2\x7f\x48\x68\xd1", 1 << 2 | 1 << 3}, // vp2intersectd k2, zmm0, zmm1
        {"\x48\x0f\xae\x28", UINT8_MAX},               // xrstor64 [rax]
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(opmasks_written_by(cases[i].bytes) & cases[i].written, cases[i].written);
}

static void using_a_mask_does_not_change_it(void **state)
{
    (void)state;
    const char expand[LONGEST_INSTRUCTION] = "\x62\xf2\x7d\x49\x62"; // vpexpandb zmm0{k1}, [rax]
    assert_int_equal(opmasks_written_by(expand), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_opmask_that_the_manual_says_is_written_is_found),
        cmocka_unit_test(using_a_mask_does_not_change_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
