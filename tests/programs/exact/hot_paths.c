// Each loop runs long enough to get a hot path, and then does what the path did not expect.
#include <dlfcn.h>

#include "scenario.h"

enum {
    ROUNDS = 5000000
};

__attribute__((noinline)) static void add_once(void)
{
    work(1);
}

__attribute__((noinline)) static void add_twice(void)
{
    work(2);
}

static void (*volatile callee)(void);

SCENARIO(pointer_changes, 30000000)
{
    for (int phase = 0; phase < 4; phase++) {
        callee = phase % 2 ? add_twice : add_once;
        for (int round = 0; round < ROUNDS; round++)
            callee();
    }
}

__attribute__((used)) static _Alignas(PAGE) void (*page_of_pointers[PAGE / sizeof callee])(void);

// The pointer can be checked before the `test`, though the program reads it only after the branch.
void call_if(bool is_wanted);
__asm__(".text\n"
        "call_if: test %dil, %dil\n"
        "    jz 1f\n"
        "    jmp *page_of_pointers(%rip)\n"
        "1:  ret\n");

SCENARIO(pointer_becomes_unreadable, 5000000)
{
    page_of_pointers[0] = add_once;
    for (volatile int phase = 0; phase < 2; phase++) {
        for (int round = 0; round < ROUNDS; round++)
            call_if(phase == 0);
        REQUIRE(mprotect((void *)page_of_pointers, PAGE, PROT_NONE) == 0);
    }
}

// Gives 1, or 0 if `distance` is 2: the inner function adds that to its own return address.
int skip(long distance);
__asm__(".text\n"
        "skip: lea -8(%rsp), %rdx\n"
        "    call 1f\n"
        "    inc %eax\n"
        "    ret\n"
        "1:  add %rdi, (%rdx)\n"
        "    xor %eax, %eax\n"
        "    ret\n");

SCENARIO(return_address_changes, 5000000)
{
    for (volatile long distance = 0; distance <= 2; distance += 2) {
        for (int round = 0; round < ROUNDS; round++)
            work(skip(distance));
    }
}

// The second library usually gets the first one's addresses.
SCENARIO(library_is_replaced, 0)
{
    for (int i = 0; i < 2; i++) {
        void *library = dlopen(arguments[2 + i], RTLD_NOW);
        REQUIRE(library);
        int (*answer)(void) = (int (*)(void))dlsym(library, "answer");
        for (int round = 0; round < ROUNDS; round++)
            REQUIRE(answer() == i);
        dlclose(library);
    }
}
