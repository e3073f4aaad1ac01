// Real calls and returns. The CPU predicts a `ret` from the `call` that it pairs with, which in a
// large program works far better than predicting a jump. But the program's stack must hold its own
// return addresses. So a call moves the address that the CPU has pushed to the thread's return
// cache, at the low byte of the program's return address, and a return takes it from there:
//
//         call 1f                              (the callee's return)
//         jmp  fragment after the call         pop   r11
//     1:  pop  gs:[return_cache + low byte]    movzx ecx, r11b
//         push return address                  push  gs:[return_cache + rcx*8]
//         (the callee)                         ret
//
// The fragment after the call puts the program's address back below the stack pointer, and checks
// that it is the right one. If another call has taken the entry meanwhile, the return is looked up
// like a jump. These cost six instructions more than jumps do; code/retranslation.h chooses.
#pragma once

#include "exact/x86/builder.h"

bool return_cache_is_used(const struct builder *builder);

// The first three lines above. The caller then pushes `return_address`.
void return_cache_call(struct builder *builder, uint64_t return_address);
// The last three lines, once LOOKUP_TARGET has been popped.
void return_cache_return(struct builder *builder);
