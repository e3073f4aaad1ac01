// An instruction's step is remembered by its form, and must still be what Zydis says of it.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "isa/machine_code.h"
#include "isa/x86/decoder.h"

static void assert_step(const uint8_t *code, size_t size, uint64_t address)
{
    struct step step = machine_code_step(code, size, address);
    struct decoded decoded;
    if (!x86_decode(code, size, &decoded)) {
        assert_true(step.kind == STEP_END && step.length == 1);
        return;
    }
    const ZydisDecodedInstruction *instruction = &decoded.instruction;
    assert_int_equal(step.length, instruction->length);
    assert_int_equal(step.is_nop, instruction->mnemonic == ZYDIS_MNEMONIC_NOP);
    assert_int_equal(step.kind == STEP_CALL, instruction->meta.category == ZYDIS_CATEGORY_CALL);
    if (step.kind != STEP_BRANCH && step.kind != STEP_JUMP && step.kind != STEP_CALL) {
        assert_true(!step.target && !step.slot);
        return;
    }
    const ZydisDecodedOperand *operand = &decoded.operands[instruction->operand_count_visible > 1];
    uint64_t next = address + instruction->length;
    bool is_direct = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative;
    bool has_slot =
        operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
        (operand->mem.base == ZYDIS_REGISTER_RIP || operand->mem.base == ZYDIS_REGISTER_EIP);
    assert_int_equal(step.target, is_direct ? next + operand->imm.value.u : 0);
    assert_int_equal(step.slot, has_slot ? next + (uint64_t)operand->mem.disp.value : 0);
}

// The first bytes recur, so that most forms are met again with other numbers, and cut short.
static void remembered_steps_agree_with_the_decoder(void **state)
{
    (void)state;
    static const uint8_t frequent[] = {0x0f, 0x48, 0x66, 0x67, 0xf3, 0xff, 0xc5, 0x15, 0x25, 0x84};
    unsigned seed = 1;
    for (uint64_t round = 0; round < 500000; round++) {
        uint8_t code[MACHINE_LONGEST_INSTRUCTION];
        for (size_t i = 0; i < sizeof code; i++) {
            unsigned choice = (unsigned)rand_r(&seed);
            code[i] = choice % 2 ? frequent[choice / 2 % sizeof frequent] : (uint8_t)(choice >> 8);
        }
        assert_step(code, round % 4 ? sizeof code : round / 4 % sizeof code, round << 20);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(remembered_steps_agree_with_the_decoder)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
