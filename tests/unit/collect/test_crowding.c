#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "collect/placement/crowding.h"

enum {
    INTERVAL = 1000,
    CPUS = 4, // 0 and 1 are the hardware threads of one core, 2 and 3 of another
};

struct scene {
    uint64_t idle[CPUS];
    bool second_core_is_denied;
    struct cpu_use uses[2];
};

static uint64_t lost_in(struct scene scene)
{
    struct cpu cpus[CPUS];
    for (int i = 0; i < CPUS; i++)
        cpus[i] = (struct cpu){.core = i / 2 * 2,
                               .is_usable = i < 2 || !scene.second_core_is_denied,
                               .idle_ns = scene.idle[i]};
    uint64_t lost = 0;
    scene.uses[0].lost_ns = scene.uses[1].lost_ns = &lost;
    crowding_charge(&(struct topology){.cpus = {cpus, CPUS, CPUS}},
                    &(cpu_use_list){scene.uses, 2, 2}, INTERVAL);
    return lost;
}

#define USE(on, running, waiting)                                     \
    {                                                                 \
        .cpu = (on), .running_ns = (running), .waiting_ns = (waiting) \
    }
#define TAKING_TURNS .uses = {USE(0, 500, 500), USE(0, 500, 500)}

static void test_the_loss_is_what_an_idle_core_could_have_given(void **state)
{
    (void)state;
    assert_int_equal(lost_in((struct scene){{0, 1000, 1000, 1000}, TAKING_TURNS}), 1000);
    assert_int_equal(lost_in((struct scene){{0, 1000, 300, 1000}, TAKING_TURNS}), 300);
    assert_int_equal(lost_in((struct scene){{0, 1000, 0, 1000}, TAKING_TURNS}), 0);
    assert_int_equal(lost_in((struct scene){{0, 1000, 1000, 1000}, true, TAKING_TURNS}), 0);
}

static void test_hardware_threads_of_one_core_lose_a_part(void **state)
{
    (void)state;
    struct scene scene = {{0, 0, 1000, 1000}, .uses = {USE(0, 1000, 0), USE(1, 1000, 0)}};
    assert_int_equal(lost_in(scene), 500);
}

static void test_threads_that_do_not_compete_lose_nothing(void **state)
{
    (void)state;
    struct scene pipeline = {{0, 1000, 1000, 1000}, .uses = {USE(0, 500, 10), USE(0, 480, 10)}};
    struct scene stranger = {{0, 1000, 1000, 1000}, .uses = {USE(0, 500, 500), USE(2, 10, 0)}};
    assert_int_equal(lost_in(pipeline), 0);
    assert_int_equal(lost_in(stranger), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_loss_is_what_an_idle_core_could_have_given),
        cmocka_unit_test(test_hardware_threads_of_one_core_lose_a_part),
        cmocka_unit_test(test_threads_that_do_not_compete_lose_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
