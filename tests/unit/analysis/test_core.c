// The model of the core on loops written by hand, and on a made-up machine whose round figures give
// each answer by arithmetic.
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "analysis/diagnosis/core.h"
#include "isa/machine_code.h"

#ifdef FATHOM_HAS_ZYDIS

enum {
    TRIPS = 100000
};

static struct calibration machine = {
    .clock_hz = 1e9,
    .issue_width = 4,
    .window = 200,
    .integer_queue = 60,
    .vector_queue = 60,
    .misprediction_cycles = 20,
    .levels[MEMORY_DRAM] = {.latency_ns = 200, .random_ns = 10},
};

static void set_up_machine(void)
{
    static const struct timing timings[TIMED_OPERATIONS] = {
        [TIMED_INTEGER] = {1, 0.25},     [TIMED_INTEGER_MULTIPLY] = {3, 1},
        [TIMED_SHIFT] = {1, 0.5},        [TIMED_SCALED_ADD] = {1, 0.5},
        [TIMED_DIVIDE_32] = {20, 10},    [TIMED_LOAD] = {4, 0.5},
        [TIMED_INDEXED_LOAD] = {5, 0},   [TIMED_STORE] = {5, 1},
        [TIMED_ALIASED_STORE] = {5, 0},  [TIMED_BRANCH] = {0, 0.5},
        [TIMED_TAKEN_BRANCH] = {0, 1},   [TIMED_CALL] = {0, 4},
        [TIMED_ADD] = {4, 0.5},          [TIMED_MULTIPLY] = {4, 0.5},
        [TIMED_FMA] = {4, 0.5},          [TIMED_ADD_AND_MULTIPLY] = {4, 0.5},
        [TIMED_DIVIDE_DOUBLE] = {14, 8}, [TIMED_SQRT_DOUBLE] = {18, 12},
        [TIMED_VECTOR_LOAD] = {6, 0.5},  [TIMED_VECTOR_STORE] = {6, 1},
        [TIMED_SPLIT_LOAD] = {0, 2},     [TIMED_VECTOR_INTEGER] = {1, 0.33},
        [TIMED_FROM_VECTOR] = {3, 1},
    };
    for (int operation = 0; operation < TIMED_OPERATIONS; operation++)
        for (int width = TIMED_SCALAR; width <= TIMED_256; width++)
            machine.timings[operation][width] = timings[operation];
}

static struct core_code code;
static struct core_model *model;

// Every branch in the body is taken in this share of the iterations, and skips to the label 2.
static double skipped;
static uint64_t trips;

static void gather(const uint8_t *entry, const uint8_t *header, const uint8_t *end)
{
    array_deinit(&code.instructions);
    code =
        (struct core_code){EM_X86_64,       .entry = (uintptr_t)entry, .header = (uintptr_t)header,
                           .is_loop = true, .is_counted = true,        .trips = (double)trips};
    uint64_t rejoin = 0;
    for (const uint8_t *at = entry; at <= end;) {
        struct step step = machine_code_step(at, MACHINE_LONGEST_INSTRUCTION, (uintptr_t)at);
        bool is_own = at >= header && at < end;
        uint64_t all = is_own ? 100 * trips : 100, skips = (uint64_t)(skipped * (double)all);
        struct core_instruction *instruction = array_push(&code.instructions);
        *instruction = (struct core_instruction){step.address, at, step.length,
                                                 step.address < rejoin ? all - skips : all,
                                                 .place = is_own ? CORE_OWN : CORE_OUTSIDE};
        if (step.kind == STEP_BRANCH && is_own) {
            instruction->taken = step.target == code.header ? all - 100 : skips;
            rejoin = step.target < (uintptr_t)end ? step.target : 0;
        }
        at += step.length;
    }
}

static void remodel(void)
{
    core_model_destroy(model);
    model = core_model_create(&code, &machine);
}

// rax counts the iterations, and rsi, rdx and rdi point to arrays.
#define LOOP_AFTER(before, body)                                                            \
    do {                                                                                    \
        const uint8_t *entry, *header, *end;                                                \
        __asm__(".pushsection .rodata\n8: " before "; xor %%eax, %%eax\n1: " body           \
                "\n2: inc %%rax; cmp %%rcx, %%rax; jne 1b\n9: ret; .skip 16\n.popsection\n" \
                "lea 8b(%%rip), %0; lea 1b(%%rip), %1; lea 9b(%%rip), %2"                   \
                : "=r"(entry), "=r"(header), "=r"(end));                                    \
        gather(entry, header, end);                                                         \
        remodel();                                                                          \
    } while (0)
#define LOOP(body) LOOP_AFTER("nop", body)
#define LOAD "movsd (%%rsi,%%rax,8), %%xmm1;"
#define STORE "movsd %%xmm1, (%%rdi,%%rax,8);"

#define assert_near(value, expected) assert_float_equal(value, expected, 0.04 * (expected))

static void assert_obstacles(unsigned expected)
{
    unsigned found = 0;
    for (int kind = 0; kind < OBSTACLE_KINDS; kind++)
        found |= (unsigned)(model->obstacles[kind] != NULL) << kind;
    assert_int_equal(found, expected);
}

static int reset(void **state)
{
    (void)state;
    skipped = 0;
    trips = TRIPS;
    return 0;
}

static void test_throughput(void **state)
{
    (void)state;
    LOOP(".rept 14; nop; .endr");
    assert_near(model->cycles, 16 / 4.0); // the compare and the branch share a slot
    assert_int_equal(model->limit, CORE_ISSUE);
    LOOP(".rept 8; vmulsd %%xmm2, %%xmm3, %%xmm4; .endr");
    assert_near(model->cycles, 8 * 0.5);
    assert_int_equal(model->limit, CORE_UNITS);
    assert_int_equal(model->busiest, TIMED_MULTIPLY);
    assert_int_equal(model->chain.nature, CHAIN_NONE);
    LOOP_AFTER("add $60, %%rsi", "movsd (%%rsi), %%xmm1; add $64, %%rsi");
    assert_near(model->cycles, 2); // each load crosses a line
}

static void test_reductions(void **state)
{
    (void)state;
    LOOP("addsd (%%rsi,%%rax,8), %%xmm0");
    assert_near(model->cycles, 4);
    assert_int_equal(model->limit, CORE_CHAIN);
    assert_int_equal(model->chain.nature, CHAIN_REDUCTION);
    assert_int_equal(model->chain.links.count, 1);
    assert_string_equal(model->chain.links.items[0].operation, "add");
    assert_obstacles(1 << OBSTACLE_REDUCTION);
    assert_near(core_model_cycles(model, CORE_SPLIT_REDUCTIONS), 1);
    assert_near(core_model_cycles(model, CORE_WIDEST_VECTORS), 4 / 4.0);

    LOOP("movsd (%%rdi), %%xmm0; addsd (%%rsi,%%rax,8), %%xmm0; movsd %%xmm0, (%%rdi)");
    assert_near(model->cycles, 4 + 6);
    assert_int_equal(model->chain.nature, CHAIN_MEMORY);
    assert_obstacles(1 << OBSTACLE_REDUCTION | 1 << OBSTACLE_ALIAS);
    assert_near(core_model_cycles(model, CORE_SPLIT_REDUCTIONS), 1);
}

static void assert_is_recurrence(enum chain_nature nature, double cycles)
{
    assert_int_equal(model->chain.nature, nature);
    assert_near(model->cycles, cycles);
    assert_near(model->chain.cycles, cycles);
    assert_near(core_model_cycles(model, CORE_SPLIT_REDUCTIONS | CORE_WIDEST_VECTORS), cycles);
    assert_true(core_model_cycles(model, CORE_WITHOUT_CHAINS) < cycles / 2);
}

static void test_recurrences(void **state)
{
    (void)state;
    LOOP("addsd (%%rsi,%%rax,8), %%xmm1;" STORE); // each partial sum is kept
    assert_is_recurrence(CHAIN_RECURRENCE, 4);
    LOOP("mulsd %%xmm2, %%xmm0; addsd (%%rsi,%%rax,8), %%xmm0");
    assert_is_recurrence(CHAIN_RECURRENCE, 8);
    LOOP("vfmadd213sd (%%rsi,%%rax,8), %%xmm2, %%xmm0");
    assert_is_recurrence(CHAIN_RECURRENCE, 4);
    LOOP("movsd -16(%%rdi,%%rax,8), %%xmm1; addsd %%xmm2, %%xmm1;" STORE);
    assert_is_recurrence(CHAIN_RECURRENCE, (4 + 6) / 2.0);
    LOOP("mov 8(%%rsi), %%rsi");
    assert_is_recurrence(CHAIN_POINTER_CHASE, 4);
}

static void test_which_recurrences_are_fractions(void **state)
{
    (void)state;
#define CONTINUED_FRACTION "vaddsd %%xmm2, %%xmm0, %%xmm0; vdivsd %%xmm0, %%xmm2, %%xmm0;"
    LOOP(CONTINUED_FRACTION);
    assert_true(model->chain.is_fractional && model->divisions.items[0].needs_chain);
    LOOP(CONTINUED_FRACTION CONTINUED_FRACTION CONTINUED_FRACTION);
    assert_true(model->chain.is_fractional && model->divisions.items[2].needs_chain);
    LOOP("vaddsd %%xmm2, %%xmm0, %%xmm1; vdivsd %%xmm1, %%xmm0, %%xmm0"); // x / (x + 1)
    assert_true(model->chain.is_fractional);

    LOOP("vdivsd %%xmm0, %%xmm2, %%xmm1; vaddsd %%xmm1, %%xmm0, %%xmm0"); // x + 1 / x
    assert_true(!model->chain.is_fractional && model->divisions.items[0].needs_chain);
    LOOP("vmulsd %%xmm0, %%xmm0, %%xmm0;" CONTINUED_FRACTION);
    assert_false(model->chain.is_fractional);
    LOOP("vsqrtsd %%xmm0, %%xmm0, %%xmm0;" CONTINUED_FRACTION);
    assert_false(model->chain.is_fractional);

    LOOP("addsd %%xmm2, %%xmm0; divsd (%%rsi,%%rax,8), %%xmm0");
    assert_false(model->chain.is_fractional || model->divisions.items[0].needs_chain);
    LOOP("vaddsd %%xmm2, %%xmm0, %%xmm1; divsd %%xmm1, %%xmm0; divsd %%xmm1, %%xmm0"); // x / r / r
    assert_false(model->divisions.items[1].needs_chain);
}

static void test_what_the_simulation_saw(void **state)
{
    (void)state;
    LOOP(LOAD "addsd %%xmm2, %%xmm1;" STORE);
    assert_near(model->cycles, 5 / 4.0);
    assert_obstacles(0);
    struct core_instruction *load = &code.instructions.items[2];
    load->observed = (struct core_observed){.has_pattern = true,
                                            .stride = 8,
                                            .forwarded = 1,
                                            .store = load[2].address,
                                            .store_distance = 1};
    remodel();
    assert_is_recurrence(CHAIN_RECURRENCE, 4 + 6);

    LOOP("mov (%%rsi), %%rsi");
    code.instructions.items[2].observed.served_by[MEMORY_DRAM] = 1;
    assert_near(core_model_cycles(model, CORE_WITH_MISSES), 200);
    LOOP("mov (%%rsi,%%rax,4), %%ebx; add (%%rdx,%%rbx,8), %%r8");
    code.instructions.items[3].observed.served_by[MEMORY_DRAM] = 1;
    assert_near(core_model_cycles(model, CORE_WITH_MISSES), 10); // they overlap
}

static void test_divisions(void **state)
{
    (void)state;
    LOOP(LOAD "divsd %%xmm2, %%xmm1; divsd (%%rdx,%%rax,8), %%xmm1;" STORE);
    assert_near(model->cycles, 16);
    assert_int_equal(model->limit, CORE_DIVIDER);
    assert_true(model->divisions.items[0].is_invariant && !model->divisions.items[1].is_invariant);
    assert_near(core_model_cycles(model, CORE_WITHOUT_INVARIANT_DIVISION), 8);
    assert_near(core_model_cycles(model, CORE_WITHOUT_DIVISION), 6 / 4.0);
    assert_near(core_model_cycles(model, CORE_WIDEST_VECTORS), 16 / 4.0);
}

static void test_branches_and_short_loops(void **state)
{
    (void)state;
    skipped = 0.75;
    LOOP("cmpl $0, (%%rdx,%%rax,4); je 2f;" LOAD
         "divsd %%xmm2, %%xmm1; divsd %%xmm2, %%xmm1;" STORE);
    assert_near(model->cycles, 0.25 * 16);
    assert_obstacles(1 << OBSTACLE_BRANCH);
    code.instructions.items[3].observed.mispredicted = 0.5;
    assert_true(core_model_cycles(model, CORE_WITH_MISPREDICTIONS) > 0.5 * 20);

    // The sums of successive calls overlap.
    trips = 3;
    LOOP_AFTER("pxor %%xmm0, %%xmm0", "addsd (%%rsi,%%rax,8), %%xmm0");
    assert_near(model->chain.cycles, 4);
    assert_true(model->cycles < 2);
    assert_non_null(model->obstacles[OBSTACLE_FEW_TRIPS]);
}

// Neither a counter on a rare path nor the unwritten part of a register makes a recurrence.
static void test_what_only_looks_carried(void **state)
{
    (void)state;
    LOOP("cvtsi2sdl (%%rdx,%%rax,4), %%xmm1; cmpl $0, (%%rsi,%%rax,4); setg %%bl;" STORE);
    assert_int_equal(model->chain.nature, CHAIN_NONE);
    skipped = 0.997;
    LOOP(LOAD STORE "inc %%r8; cmpl $0, (%%rdx,%%r8,4); je 2f; push %%r8; pop %%r8");
    assert_int_equal(model->chain.nature, CHAIN_NONE);
}

static void test_a_function_without_loops(void **state)
{
    (void)state;
    LOOP("divsd %%xmm1, %%xmm0; divsd %%xmm2, %%xmm0");
    code.is_loop = false;
    code.header = code.entry;
    array_for_each (instruction, &code.instructions)
        *instruction = (struct core_instruction){instruction->address, instruction->code,
                                                 instruction->size, 100, .place = CORE_OWN};
    remodel();
    assert_near(model->cycles, 2 * 8); // successive calls overlap
    assert_int_equal(model->limit, CORE_DIVIDER);
}

static void test_unoptimized_code_and_fma(void **state)
{
    (void)state;
    LOOP_AFTER("push %%rbp; mov %%rsp, %%rbp",
               "mov -8(%%rbp), %%rbx; add (%%rsi,%%rax,8), %%rbx; mov %%rbx, -8(%%rbp)");
    assert_near(model->cycles, 5 + 1);
    assert_true(model->looks_unoptimized && model->chain.passes_stack);
    assert_near(core_model_cycles(model, CORE_OPTIMIZED), 1);

    LOOP(LOAD ".rept 4; vmulsd %%xmm2, %%xmm1, %%xmm3; vaddsd %%xmm2, %%xmm3, %%xmm3; .endr");
    assert_false(model->looks_unoptimized);
    assert_near(model->cycles, 8 * 0.5);
    assert_near(model->fusable, 4);
    assert_near(core_model_cycles(model, CORE_WITH_FMA), 4 * 0.5);
}

static void test_obstacles(void **state)
{
    (void)state;
    LOOP("mov (%%rdx,%%rax,4), %%ebx; movsd (%%rsi,%%rbx,8), %%xmm1;" STORE);
    assert_obstacles(1 << OBSTACLE_GATHER);
    LOOP("mov (%%rdx,%%rax,4), %%ebx;" LOAD "movsd %%xmm1, (%%rdi,%%rbx,8)");
    assert_obstacles(1 << OBSTACLE_SCATTER);
    LOOP("movsd (%%rsi), %%xmm1; add %%r8, %%rsi;" STORE);
    assert_obstacles(1 << OBSTACLE_STRIDE);
    LOOP("movsd (%%rsi), %%xmm1; addsd 8(%%rsi), %%xmm1; add $16, %%rsi;" STORE);
    assert_obstacles(0);
    LOOP(LOAD "mulsd (%%rdx), %%xmm1;" STORE);
    assert_obstacles(1 << OBSTACLE_ALIAS);
    LOOP_AFTER("lea 8(%%rsi), %%r8; mov %%rdi, %%r9; sub %%r8, %%r9; cmp $48, %%r9", LOAD STORE);
    assert_obstacles(1 << OBSTACLE_ALIAS);
    LOOP(LOAD "ucomisd %%xmm1, %%xmm2; ja 9f; sqrtsd %%xmm1, %%xmm1;" STORE);
    assert_obstacles(1 << OBSTACLE_ERRNO);
    skipped = 1.0 / TRIPS;
    LOOP("cmpl $0, (%%rdx,%%rax,4); je 9f");
    assert_obstacles(1 << OBSTACLE_EXIT);
    LOOP("mov %%rax, %%rbx; mov %%rcx, %%rbp; call *%%r12; mov %%rbx, %%rax; mov %%rbp, %%rcx");
    assert_obstacles(1 << OBSTACLE_CALL);
    LOOP("fadd %%st(1), %%st");
    assert_null(model);
}

// The profile may be damaged, or hold anything at all.
static void test_any_bytes_and_counts_are_safe(void **state)
{
    (void)state;
    static uint8_t bytes[256];
    unsigned seed = 1, modelled = 0;
    for (int round = 0; round < 150; round++) {
        for (size_t i = 0; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)(rand_r(&seed) % 8 ? rand_r(&seed) : 0x75);
        trips = 1U << rand_r(&seed) % 8;
        gather(bytes, bytes + rand_r(&seed) % 2, bytes + 4 + rand_r(&seed) % 40);
        code.is_loop = round % 2;
        code.is_counted = round % 3;
        array_for_each (instruction, &code.instructions)
            instruction->taken = (uint64_t)rand_r(&seed) % (200 * trips);
        remodel();
        modelled += model != NULL;
        assert_true(!model || isfinite(core_model_cycles(model, (unsigned)rand_r(&seed) % 4096)));
    }
    assert_true(modelled > 5);
}

int main(void)
{
    set_up_machine();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(test_throughput, reset),
        cmocka_unit_test_setup(test_reductions, reset),
        cmocka_unit_test_setup(test_recurrences, reset),
        cmocka_unit_test_setup(test_which_recurrences_are_fractions, reset),
        cmocka_unit_test_setup(test_what_the_simulation_saw, reset),
        cmocka_unit_test_setup(test_divisions, reset),
        cmocka_unit_test_setup(test_branches_and_short_loops, reset),
        cmocka_unit_test_setup(test_what_only_looks_carried, reset),
        cmocka_unit_test_setup(test_a_function_without_loops, reset),
        cmocka_unit_test_setup(test_unoptimized_code_and_fma, reset),
        cmocka_unit_test_setup(test_obstacles, reset),
        cmocka_unit_test_setup(test_any_bytes_and_counts_are_safe, reset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

int main(void)
{
    puts("skipped: the model needs x86-64 and Zydis");
    return 0;
}

#endif
