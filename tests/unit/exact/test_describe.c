// A held mask (x86/lanes.h) is shared only up to an instruction that may change it, and a check
// (x86/checks.h) moves only across those that cannot matter to it. Decoding needs no AVX-512, so
// this runs on any CPU.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <Zydis/Decoder.h>
#include <cmocka.h>

#include "base/macros.h"
#include "exact/x86/describe.h"

static struct decoded decode(const char bytes[LONGEST_INSTRUCTION])
{
    ZydisDecoder decoder;
    struct decoded decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    assert_true(ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, LONGEST_INSTRUCTION,
                                                    &decoded.instruction, decoded.operands)));
    return decoded;
}

static uint8_t opmasks_written_by(const char bytes[LONGEST_INSTRUCTION])
{
    struct decoded decoded = decode(bytes);
    return describe_details(&decoded).written_opmasks;
}

static struct stack_use stack_use_of(const char bytes[LONGEST_INSTRUCTION])
{
    struct decoded decoded = decode(bytes);
    return describe_stack_use(&decoded);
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

static void frames_and_their_stores_are_followed(void **state)
{
    (void)state;
    static const struct {
        char bytes[LONGEST_INSTRUCTION];
        int change;
        int store_end;
    } cases[] = {
        {"\x53", -8, 0},                          // push rbx
        {"\x41\x5c", 8, 0},                       // pop r12
        {"\x48\x83\xec\x18", -24, 0},             // sub rsp, 24
        {"\x48\x83\xec\x80", 128, 0},             // sub rsp, -128
        {"\x48\x81\xc4\x00\x01\x00\x00", 256, 0}, // add rsp, 256
        {"\xc5\xfc\x11\x44\x24\x10", 0, 48},      // vmovups [rsp + 16], ymm0
        {"\x89\x44\x24\xf0", 0, -12},             // mov [rsp - 16], eax
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct stack_use use = stack_use_of(cases[i].bytes);
        assert_true(!use.is_unknown && use.stores_only_there);
        assert_int_equal(use.change, cases[i].change);
        assert_int_equal(use.store_end, cases[i].store_end);
    }
}

static void anything_else_may_change_a_return_address(void **state)
{
    (void)state;
    static const char cases[][LONGEST_INSTRUCTION] = {
        "\x48\x89\x07",         // mov [rdi], rax
        "\x48\x89\x04\x0c",     // mov [rsp + rcx], rax
        "\x64\x48\x89\x04\x24", // mov fs:[rsp], rax
        "\x48\x0f\xab\x04\x24", // bts [rsp], rax
        "\xf3\x48\xab",         // rep stosq
        "\x8f\x04\x24",         // pop [rsp]
        "\x5c",                 // pop rsp
        "\x66\x50",             // push ax
        "\xc9",                 // leave
        "\x48\x89\xec",         // mov rsp, rbp
        "\x48\x29\xc4",         // sub rsp, rax
        "\x48\x83\xe4\xe0",     // and rsp, -32
        "\x83\xc4\x08",         // add esp, 8
        "\x0f\x01\xfc",         // clzero
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct stack_use use = stack_use_of(cases[i]);
        assert_true(use.is_unknown || !use.stores_only_there);
    }
}

static void no_load_moves_across_another_or_a_fence(void **state)
{
    (void)state;
    static const struct {
        char bytes[LONGEST_INSTRUCTION];
        bool keeps_order;
    } cases[] = {
        {"\x48\x8d\x47\x08", true},      // lea rax, [rdi + 8]
        {"\xf2\x0f\x59\xc1", true},      // mulsd xmm0, xmm1
        {"\x0f\x1f\x40\x00", true},      // nop [rax]
        {"\x53", true},                  // push rbx
        {"\x8b\x07", false},             // mov eax, [rdi]
        {"\xf0\x83\x0c\x24\x00", false}, // lock or [rsp], 0
        {"\x0f\xae\xf0", false},         // mfence
        {"\x0f\xae\xe8", false},         // lfence
        {"\x0f\xa2", false},             // cpuid
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(stack_use_of(cases[i].bytes).keeps_order, cases[i].keeps_order);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_opmask_that_the_manual_says_is_written_is_found),
        cmocka_unit_test(using_a_mask_does_not_change_it),
        cmocka_unit_test(frames_and_their_stores_are_followed),
        cmocka_unit_test(anything_else_may_change_a_return_address),
        cmocka_unit_test(no_load_moves_across_another_or_a_fence),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
