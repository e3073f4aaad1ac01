// Assembled instructions, against what the Intel and AMD manuals say that they do.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <Zydis/Zydis.h>
#include <cmocka.h>

#include "isa/x86/classify.h"

// The units that every instruction is given; those that need none must ignore them.
enum {
    UNITS = 3
};

struct expectation {
#define X(constant, name) uint64_t name;
    EXACT_QUANTITIES(X)
#undef X
    struct unit_measure units;
};

static void check(const char *text, const uint8_t *code, struct expectation expected)
{
    ZydisDecoder decoder;
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (ZYAN_FAILED(ZydisDecoderDecodeFull(&decoder, code, ZYDIS_MAX_INSTRUCTION_LENGTH,
                                           &instruction, operands)))
        fail_msg("%s cannot be decoded", text);

    struct classification found = instruction_classify(&instruction, operands);
    struct exact_counts counts = {0};
    instruction_class_add(&found.class, 1, UNITS, &counts);
    expected.instructions = 1;
    const uint64_t wanted[] = {
#define X(constant, name) expected.name,
        EXACT_QUANTITIES(X)
#undef X
    };
    for (int i = 0; i < EXACT_QUANTITY_COUNT; i++) {
        if (counts.of[i] != wanted[i])
            fail_msg("%s: %s is %lu, not %lu", text, exact_quantity_name(i), counts.of[i],
                     wanted[i]);
    }
    if (found.units.source != expected.units.source || found.units.lanes != expected.units.lanes ||
        found.units.mask_register != expected.units.mask_register ||
        found.units.element_bytes != expected.units.element_bytes)
        fail_msg("%s: measures %d lanes of register %d, source %d", text, found.units.lanes,
                 found.units.mask_register, found.units.source);
}

// Quantities that are not named must be zero.
#define CHECK(text, ...)                                                                \
    check(text, ({                                                                      \
              const uint8_t *code;                                                      \
              __asm__ volatile(".pushsection .rodata\n.intel_syntax noprefix\n1: " text \
                               "\n.fill 15\n.att_syntax\n.popsection");                 \
              __asm__ volatile("lea 1b(%%rip), %0" : "=r"(code));                       \
              code;                                                                     \
          }),                                                                           \
          (struct expectation){__VA_ARGS__})

#define NOTHING .loads = 0
#define LOAD(bytes) .loads = 1, .load_bytes = (bytes)
#define STORE(bytes) .stores = 1, .store_bytes = (bytes)
#define LOADS(count, each) .loads = (count), .load_bytes = (uint64_t)(count) * (each)
#define STORES(count, each) .stores = (count), .store_bytes = (uint64_t)(count) * (each)
#define FLOPS(count, precision, width) \
    .fp_instructions = 1, .flops = (count), .flops_##precision = (count), .flops_##width = (count)
#define VECTOR(elements) .vector_instructions = 1, .vector_elements = (elements)
#define VECTOR_DP(elements) VECTOR(elements), .vector_instructions_dp = 1
#define VECTOR_SP(elements) VECTOR(elements), .vector_instructions_sp = 1
#define ADDS(count) .add_operations = (count)
#define MULTIPLIES(count) .multiply_operations = (count)
#define FUSED(count) .fma_instructions = 1, .fma_operations = (count)
#define OTHER_VECTOR .other_vector_instructions = 1
#define OPMASK(k, lanes) .units = {UNITS_OPMASK, k, lanes, 0}
#define VECTOR_MASK(reg, lanes, bytes) .units = {UNITS_VECTOR_MASK, reg, lanes, bytes}
#define REPEATS .units = {UNITS_REPEATS, 0, 0, 0}

static void arithmetic_by_precision_and_width(void **state)
{
    (void)state;
    CHECK("addsd xmm0, xmm1", FLOPS(1, dp, scalar), ADDS(1));
    CHECK("mulss xmm0, [rax]", FLOPS(1, sp, scalar), LOAD(4), MULTIPLIES(1));
    CHECK("subps xmm0, [rax]", FLOPS(4, sp, 128), VECTOR_SP(4), LOAD(16), ADDS(4));
    CHECK("divpd xmm0, xmm1", FLOPS(2, dp, 128), VECTOR_DP(2), .divide_operations = 2);
    CHECK("vsqrtps ymm0, ymm1", FLOPS(8, sp, 256), VECTOR_SP(8), .sqrt_operations = 8);
    CHECK("vsqrtsd xmm0, xmm1, xmm2", FLOPS(1, dp, scalar), .sqrt_operations = 1);
    CHECK("vaddpd zmm0, zmm1, [rax]", FLOPS(8, dp, 512), VECTOR_DP(8), LOAD(64), ADDS(8));
    CHECK("vaddpd zmm0, zmm1, zmm2, {rn-sae}", FLOPS(8, dp, 512), VECTOR_DP(8), ADDS(8));
    CHECK("vaddsd xmm0, xmm1, xmm2, {rz-sae}", FLOPS(1, dp, scalar), ADDS(1));
    CHECK("vmulps ymm20, ymm1, [rax]{1to8}", FLOPS(8, sp, 256), VECTOR_SP(8), LOAD(4),
          MULTIPLIES(8));
    CHECK("vaddph zmm0, zmm1, zmm2", FLOPS(32, hp, 512), VECTOR(32), ADDS(32));
    CHECK("vdivsh xmm0, xmm1, [rax]", FLOPS(1, hp, scalar), LOAD(2), .divide_operations = 1);
    CHECK("pfmul mm0, [rax]", FLOPS(2, sp, 128), VECTOR_SP(2), LOAD(8), MULTIPLIES(2));
}

static void fused_forms(void **state)
{
    (void)state;
    CHECK("vfmadd231sd xmm0, xmm1, xmm2", FLOPS(2, dp, scalar), FUSED(1));
    CHECK("vfnmsub132ps ymm0, ymm1, [rax]", FLOPS(16, sp, 256), VECTOR_SP(8), FUSED(8), LOAD(32));
    CHECK("vfmaddsub213pd zmm0, zmm1, zmm2", FLOPS(16, dp, 512), VECTOR_DP(8), FUSED(8));
    CHECK("vfmaddpd ymm0, ymm1, ymm2, [rax]", FLOPS(8, dp, 256), VECTOR_DP(4), FUSED(4), LOAD(32));
    CHECK("vfnmaddss xmm0, xmm1, xmm2, xmm3", FLOPS(2, sp, scalar), FUSED(1));
    CHECK("v4fmaddps zmm0, zmm4, [rax]", FLOPS(128, sp, 512), VECTOR_SP(16), FUSED(64), LOAD(16));
    CHECK("vfmadd132ph xmm0, xmm1, xmm2", FLOPS(16, hp, 128), VECTOR(8), FUSED(8));
    CHECK("vfmaddcph zmm0, zmm1, zmm2", FLOPS(128, hp, 512), VECTOR(32), FUSED(64));
    CHECK("vfcmulcph xmm0, xmm1, xmm2", FLOPS(24, hp, 128), VECTOR(8), FUSED(8));
    CHECK("vfmulcsh xmm0, xmm1, [rax]", FLOPS(6, hp, scalar), FUSED(2), LOAD(4));
    CHECK("vdpbf16ps zmm0, zmm1, zmm2", FLOPS(64, bf16, 512), VECTOR(32), FUSED(32));
    CHECK("tdpbf16ps tmm0, tmm1, tmm2", FLOPS(16384, bf16, tile), FUSED(8192));
}

static void counts_with_tiles_are_estimates(void **state)
{
    (void)state;
    struct exact_counts counts = {.of[EXACT_FLOPS] = 8, .of[EXACT_INSTRUCTIONS] = 1};
    assert_false(exact_count_is_estimate(&counts, EXACT_FLOPS));
    counts.of[EXACT_FLOPS_TILE] = 4;
    assert_true(exact_count_is_estimate(&counts, EXACT_FLOPS));
    assert_false(exact_count_is_estimate(&counts, EXACT_INSTRUCTIONS));
}

static void horizontal_forms(void **state)
{
    (void)state;
    CHECK("haddpd xmm0, xmm1", FLOPS(2, dp, 128), VECTOR_DP(2), ADDS(2));
    CHECK("vhsubps ymm0, ymm1, ymm2", FLOPS(8, sp, 256), VECTOR_SP(8), ADDS(8));
    CHECK("addsubps xmm0, xmm1", FLOPS(4, sp, 128), VECTOR_SP(4), ADDS(4));
    CHECK("dpps xmm0, xmm1, 0xf1", FLOPS(7, sp, 128), VECTOR_SP(4));
    CHECK("vdpps ymm0, ymm1, ymm2, 0x7f", FLOPS(10, sp, 256), VECTOR_SP(6));
    CHECK("dppd xmm0, xmm1, 0xff", FLOPS(3, dp, 128), VECTOR_DP(2));
    CHECK("dppd xmm0, xmm1, 0xc1", OTHER_VECTOR);
}

static void x87(void **state)
{
    (void)state;
    CHECK("faddp", FLOPS(1, x87, scalar), ADDS(1));
    CHECK("fimul word ptr [rax]", FLOPS(1, x87, scalar), LOAD(2), MULTIPLIES(1));
    CHECK("fdivr qword ptr [rax]", FLOPS(1, x87, scalar), LOAD(8), .divide_operations = 1);
    CHECK("fsqrt", FLOPS(1, x87, scalar), .sqrt_operations = 1);
    CHECK("fsincos", .transcendental_operations = 1);
    CHECK("fprem", .other_fp_operations = 1);
    CHECK("fucomip st, st(1)", .compare_operations = 1);
    CHECK("fistp dword ptr [rax]", .convert_operations = 1, STORE(4));
    CHECK("fld tbyte ptr [rax]", LOAD(10));
    CHECK("fchs", NOTHING);
}

static void work_that_is_counted_apart(void **state)
{
    (void)state;
    CHECK("maxsd xmm0, xmm1", .minmax_operations = 1);
    CHECK("vminps zmm0, zmm1, zmm2", .minmax_operations = 16, OTHER_VECTOR);
    CHECK("cmpltsd xmm0, [rax]", .compare_operations = 1, LOAD(8));
    CHECK("ucomiss xmm0, xmm1", .compare_operations = 1);
    CHECK("vfpclasspd k1, zmmword ptr [rax], 1", .compare_operations = 8, OTHER_VECTOR, LOAD(64));
    CHECK("cvtsi2sd xmm0, rax", .convert_operations = 1);
    CHECK("cvtpi2ps xmm0, mm0", .convert_operations = 2, OTHER_VECTOR);
    CHECK("vcvtpd2ps xmm0, ymm1", .convert_operations = 4, OTHER_VECTOR);
    CHECK("vcvtph2ps ymm0, [rax]", .convert_operations = 8, OTHER_VECTOR, LOAD(16));
    CHECK("vcvtne2ps2bf16 zmm0, zmm1, zmm2", .convert_operations = 32, OTHER_VECTOR);
    CHECK("vrsqrtps ymm0, ymm1", .approximate_operations = 8, OTHER_VECTOR);
    CHECK("vrcp14sd xmm0, xmm1, xmm2", .approximate_operations = 1);
    CHECK("roundpd xmm0, xmm1, 1", .other_fp_operations = 2, OTHER_VECTOR);
    CHECK("xorps xmm0, xmm0", OTHER_VECTOR);
    CHECK("vpmulld ymm0, ymm1, ymm2", OTHER_VECTOR);
    CHECK("tdpbssd tmm0, tmm1, tmm2", OTHER_VECTOR);
    CHECK("movsd xmm0, [rax]", LOAD(8));
    CHECK("vmovq rax, xmm0", NOTHING);
    CHECK("pause", .pause_instructions = 1);
}

static void masks(void **state)
{
    (void)state;
    CHECK("vaddpd zmm0{k1}, zmm1, zmm2", FLOPS(3, dp, 512), VECTOR_DP(3), OPMASK(1, 8), ADDS(3));
    CHECK("vfmadd231ps xmm0{k7}{z}, xmm1, [rax]", FLOPS(6, sp, 128), VECTOR_SP(3), FUSED(3),
          LOAD(12), OPMASK(7, 4));
    CHECK("vmulpd zmm0{k2}, zmm1, [rax]{1to8}", FLOPS(3, dp, 512), VECTOR_DP(3), LOAD(8),
          OPMASK(2, 8), MULTIPLIES(3));
    CHECK("vaddsd xmm0{k1}, xmm1, [rax]", FLOPS(3, dp, scalar), LOAD(24), OPMASK(1, 1), ADDS(3));
    CHECK("vfmaddcph zmm0{k1}, zmm1, [rax]", FLOPS(24, hp, 512), VECTOR(6), FUSED(12), LOAD(12),
          OPMASK(1, 16));
    CHECK("vcmppd k1{k2}, ymm0, ymm1, 1", .compare_operations = 3, OTHER_VECTOR, OPMASK(2, 4));
    CHECK("vcvtps2pd zmm0{k1}, [rax]", .convert_operations = 3, OTHER_VECTOR, LOAD(12),
          OPMASK(1, 8));
    CHECK("vmovdqu8 zmm0{k3}{z}, [rax]", OTHER_VECTOR, LOAD(3), OPMASK(3, 64));
    CHECK("vmovupd [rax]{k1}, zmm0", OTHER_VECTOR, STORE(24), OPMASK(1, 8));
    CHECK("vmovss [rax]{k1}, xmm0", STORE(12), OPMASK(1, 1));
    CHECK("vpmovqb [rax]{k1}, zmm0", OTHER_VECTOR, STORE(3), OPMASK(1, 8));
    CHECK("vextractf64x4 [rax]{k1}, zmm0, 1", OTHER_VECTOR, STORE(24), OPMASK(1, 4));
    CHECK("vcompressps [rax]{k1}, zmm0", OTHER_VECTOR, STORE(12), OPMASK(1, 16));
    CHECK("vexpandpd ymm0{k1}, [rax]", OTHER_VECTOR, LOAD(24), OPMASK(1, 4));
    CHECK("vexpandpd ymm0, [rax]", OTHER_VECTOR, LOAD(32));
    CHECK("vpermpd zmm0{k1}, zmm1, [rax]", OTHER_VECTOR, LOAD(64));
    CHECK("vbroadcastsd zmm0{k1}, [rax]", OTHER_VECTOR, LOAD(8));
    CHECK("vpaddd zmm0{k1}, zmm1, zmm2", OTHER_VECTOR);
    CHECK("vmaskmovpd ymm0, ymm9, [rax]", OTHER_VECTOR, LOAD(24), VECTOR_MASK(9, 4, 8));
    CHECK("vpmaskmovd [rax], xmm3, xmm0", OTHER_VECTOR, STORE(12), VECTOR_MASK(3, 4, 4));
    CHECK("maskmovdqu xmm1, xmm2", OTHER_VECTOR, STORE(3), VECTOR_MASK(2, 16, 1));
    CHECK("vmaskmovdqu xmm1, xmm12", OTHER_VECTOR, STORE(3), VECTOR_MASK(12, 16, 1));
}

static void gathers_and_scatters(void **state)
{
    (void)state;
    CHECK("vgatherdpd ymm0, [rax+xmm1*8], ymm2", OTHER_VECTOR, LOADS(3, 8), VECTOR_MASK(2, 4, 8));
    CHECK("vgatherdps ymm0, [rax+ymm1*4], ymm15", OTHER_VECTOR, LOADS(3, 4), VECTOR_MASK(15, 8, 4));
    CHECK("vgatherqps xmm0, [rax+xmm1*4], xmm2", OTHER_VECTOR, LOADS(3, 4), VECTOR_MASK(2, 2, 4));
    CHECK("vpgatherqd xmm0, [rax+ymm1*4], xmm2", OTHER_VECTOR, LOADS(3, 4), VECTOR_MASK(2, 4, 4));
    CHECK("vgatherqps ymm0{k4}, [rax+zmm1*4]", OTHER_VECTOR, LOADS(3, 4), OPMASK(4, 8));
    CHECK("vpscatterdd [rax+zmm1*4]{k1}, zmm0", OTHER_VECTOR, STORES(3, 4), OPMASK(1, 16));
    CHECK("vscatterqpd [rax+xmm1*8]{k1}, xmm0", OTHER_VECTOR, STORES(3, 8), OPMASK(1, 2));
    CHECK("vgatherpf0dps [rax+zmm1*4]{k1}", NOTHING);
}

static void loads_and_stores(void **state)
{
    (void)state;
    CHECK("movzx eax, byte ptr [rax]", LOAD(1));
    CHECK("mov [rip+8], rax", STORE(8));
    CHECK("add [rax], ecx", LOAD(4), STORE(4));
    CHECK("cmovz ax, [rax]", LOAD(2));
    CHECK("lock cmpxchg16b [rax]", LOAD(16), STORE(16));
    CHECK("vbroadcastf128 ymm0, [rax]", OTHER_VECTOR, LOAD(16));
    CHECK("movhpd [rax], xmm0", OTHER_VECTOR, STORE(8));
    CHECK("push rax", STORE(8));
    CHECK("push qword ptr [rax]", LOAD(8), STORE(8));
    CHECK("popfq", LOAD(8));
    CHECK("leave", LOAD(8));
    CHECK("enter 16, 0", STORE(8));
    CHECK("enter 16, 3", LOADS(2, 8), STORES(4, 8));
    CHECK("xlat", LOAD(1));
    CHECK("fxsave [rax]", STORE(512));
    CHECK("xsave [rax]", STORE(576));
    CHECK("xsavec [rax]", STORE(576));
    CHECK("xrstor [rax]", LOAD(576));
    CHECK("clzero", STORE(64));
    CHECK("tileloadd tmm0, [rax+rbx]", OTHER_VECTOR, LOAD(1024));
    CHECK("tilestored [rax+rbx], tmm0", OTHER_VECTOR, STORE(1024));
    CHECK("lea rax, [rax+rbx]", NOTHING);
    CHECK("nop dword ptr [rax]", NOTHING);
    CHECK("prefetchnta [rax]", NOTHING);
    CHECK("prefetchw [rax]", NOTHING);
    CHECK("clflush [rax]", NOTHING);
    CHECK("endbr64", NOTHING);
}

static void strings(void **state)
{
    (void)state;
    CHECK("movsd", LOAD(4), STORE(4));
    CHECK("cmpsd", LOADS(2, 4));
    CHECK("rep movsq", LOADS(3, 8), STORES(3, 8), REPEATS);
    CHECK("repne movsb", LOADS(3, 1), STORES(3, 1), REPEATS);
    CHECK("rep stosw", STORES(3, 2), REPEATS);
    CHECK("repe cmpsd", LOADS(6, 4), REPEATS);
    CHECK("repne scasb", LOADS(3, 1), REPEATS);
}

static void branches(void **state)
{
    (void)state;
    CHECK("jmp .", .branches = 1);
    CHECK("jnz .", .branches = 1, .conditional_branches = 1, .taken_branches = UNITS);
    CHECK("loop .", .branches = 1, .conditional_branches = 1, .taken_branches = UNITS);
    CHECK("jrcxz .", .branches = 1, .conditional_branches = 1, .taken_branches = UNITS);
    CHECK("notrack jmp rax", .branches = 1, .indirect_branches = 1);
    CHECK("call .", .branches = 1, .calls = 1, STORE(8));
    CHECK("call [rip+8]", .branches = 1, .calls = 1, .indirect_branches = 1, LOAD(8), STORE(8));
    CHECK("rep ret", .branches = 1, LOAD(8));
    CHECK("syscall", NOTHING);
    CHECK("xend", NOTHING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(arithmetic_by_precision_and_width),
        cmocka_unit_test(fused_forms),
        cmocka_unit_test(horizontal_forms),
        cmocka_unit_test(counts_with_tiles_are_estimates),
        cmocka_unit_test(x87),
        cmocka_unit_test(work_that_is_counted_apart),
        cmocka_unit_test(masks),
        cmocka_unit_test(gathers_and_scatters),
        cmocka_unit_test(loads_and_stores),
        cmocka_unit_test(strings),
        cmocka_unit_test(branches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
