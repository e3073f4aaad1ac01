#include "exact/x86/patch.h"

#include <cpuid.h>

#include "exact/code/arena.h"
#include "exact/x86/assembler.h"

typedef int32_t __attribute__((may_alias, aligned(1))) displacement;

bool patch_checks_by_loop(void)
{
    static enum {
        UNKNOWN,
        YES,
        NO
    } answer;
    if (answer == UNKNOWN) {
        unsigned leaves, vendor = 0, more, rest;
        __cpuid(0, leaves, vendor, more, rest);
        answer = vendor == signature_AMD_ebx ? YES : NO;
    }
    return answer == YES;
}

void patch_check(uint8_t *check, bool enabled)
{
    enum {
        JUMP_THROUGH_SIZE = 6
    };
    volatile uint8_t *bytes = check;
    __atomic_signal_fence(__ATOMIC_RELEASE);
    if (patch_checks_by_loop())
        bytes[0] = enabled ? OPCODE_LOOP : OPCODE_JUMP_SHORT;
    else
        bytes[1] = enabled ? JUMP_THROUGH_SIZE : 0;
}

static uint8_t *end_of_branch(const struct exit *exit)
{
    return exit_branch(exit) + exit->branch_size;
}

bool patch_is_linked(const struct exit *exit)
{
    const uint8_t *end = end_of_branch(exit);
    return end + ((const displacement *)end)[-1] != exit->stub;
}

void patch_write_far_jump(uint8_t *code, const void *target)
{
    const void **slot = (const void **)(code + FAR_JUMP_SIZE) - 1;
    *slot = target;
    emit_jump_through(&code, at_address((uint64_t)slot));
}

const uint8_t *patch_far_destination(const uint8_t *code)
{
    return code[0] == OPCODE_GROUP_5 ? ((const uint8_t *const *)(code + FAR_JUMP_SIZE))[-1] : NULL;
}

bool patch_link(struct exit *exit, const uint8_t *target)
{
    uint8_t *end = end_of_branch(exit);
    if (!fits_32(target - end)) {
        struct arena *arena = arena_overlapping((struct range){(uint64_t)end, (uint64_t)end + 1});
        uint8_t *jump = arena_allocate_cold(arena, FAR_JUMP_SIZE);
        if (!jump)
            return false;
        patch_write_far_jump(jump, target);
        target = jump;
    }
    __atomic_signal_fence(__ATOMIC_RELEASE);
    ((volatile displacement *)end)[-1] = (int32_t)(target - end);
    return true;
}
