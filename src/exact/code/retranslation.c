#include "exact/code/retranslation.h"

#include "base/macros.h"
#include "exact/code/fragment.h"

enum {
    // About as many targets of indirect branches as a CPU can remember.
    MOST_LANDINGS_BY_JUMPS = 2000,
    QUIET_FRAGMENTS = 48,
    LEAST_QUIET_TICKS = 8,
    // The more there is to lose by a mistake, the longer the quiet must last.
    FRAGMENTS_PER_QUIET_TICK = 8192,
    // Each change leaves dropped fragments and their counters behind, so the changes must not go on
    // at a steady rate. No count of ticks is large enough for this patience, which so ends them.
    MOST_PATIENCE = 1 << 30,
};

static bool has_real_calls, is_due;
static uint32_t fragments, landings; // since the last change
// A program with much hot code comes back to real calls after each try with jumps. So the quiet
// must last this many times as long, a factor that grows with each try.
static uint32_t patience = 1;

bool retranslation_wants_real_calls(void)
{
    return has_real_calls;
}

void retranslation_note(const struct fragment *fragment)
{
    if (fragment->variant != VARIANT_PLAIN)
        return;
    __atomic_store_n(&fragments, fragments + 1, __ATOMIC_RELAXED);
    if (fragment->landing && !has_real_calls && ++landings > MOST_LANDINGS_BY_JUMPS)
        __atomic_store_n(&is_due, true, __ATOMIC_RELAXED);
}

void retranslation_attend(void)
{
    if (!__atomic_load_n(&is_due, __ATOMIC_RELAXED))
        return;
    if (has_real_calls && patience < MOST_PATIENCE)
        __atomic_store_n(&patience, 4 * patience, __ATOMIC_RELAXED);
    __atomic_store_n(&has_real_calls, !has_real_calls, __ATOMIC_RELAXED);
    __atomic_store_n(&fragments, 0, __ATOMIC_RELAXED);
    landings = 0;
    superblocks_drop_variant(VARIANT_PLAIN);
    __atomic_store_n(&is_due, false, __ATOMIC_RELAXED);
}

bool retranslation_tick(struct quiet_spell *spell)
{
    uint32_t now = __atomic_load_n(&fragments, __ATOMIC_RELAXED);
    if (!__atomic_load_n(&has_real_calls, __ATOMIC_RELAXED) ||
        now - spell->fragments > QUIET_FRAGMENTS) {
        *spell = (struct quiet_spell){.fragments = now};
        return false;
    }
    uint32_t needed = MAX_OF(now / FRAGMENTS_PER_QUIET_TICK, (uint32_t)LEAST_QUIET_TICKS);
    if (++spell->ticks / __atomic_load_n(&patience, __ATOMIC_RELAXED) < needed)
        return false;
    spell->ticks = 0;
    __atomic_store_n(&is_due, true, __ATOMIC_RELAXED);
    return true;
}
