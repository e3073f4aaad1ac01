// Decides when all code is translated afresh, and whether with real calls (x86/return_cache.h).
//
// A process starts with calls as jumps, which are the faster in a little hot code. Once it has
// reached much code, real calls are the faster. And once it then reaches hardly any new code, it
// starts again with jumps. That also packs what still runs, which until then lay scattered among
// all that ran only at start-up. Calls and returns must agree, so each change drops all fragments.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct fragment;

// How long a thread has seen little being translated.
struct quiet_spell {
    uint32_t fragments; // as there were at its start
    uint32_t ticks;
};

// These need the lock.
bool retranslation_wants_real_calls(void);
void retranslation_note(const struct fragment *fragment);
// Drops the fragments, if that is due. Threads may go on in them, up to their next taken branch.
void retranslation_attend(void);

// For each tick that finds a thread in the code cache. True if retranslation_attend is due.
bool retranslation_tick(struct quiet_spell *spell);
