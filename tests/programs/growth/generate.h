// Writes small x86-64 functions, no two alike, and says what each will execute.
#pragma once

#include <stdint.h>

enum {
    LONGEST_FUNCTION = 256
};

struct work {
    long instructions;
    long additions; // of the x87, which libc never makes
};

struct piece {
    uint8_t size;
    uint8_t bytes[17];
    struct work work;
};

static inline uint32_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(*state >> 33);
}

static inline uint8_t *put_piece(volatile uint8_t *code, const struct piece *piece,
                                 struct work *work)
{
    for (int i = 0; i < piece->size; i++)
        *code++ = piece->bytes[i];
    work->instructions += piece->work.instructions;
    work->additions += piece->work.additions;
    return (uint8_t *)code;
}

// The function takes 64 bytes of scratch memory, and returns `result`. It has up to `most_pieces`
// pieces of other work. With none, only its constant changes.
static inline struct work generate(uint8_t *code, uint32_t result, unsigned most_pieces)
{
    static const struct piece pieces[] = {
        {1, {0x90}, {1, 0}},                                           // nop
        {3, {0x48, 0x8b, 0x17}, {1, 0}},                               // mov (%rdi), %rdx
        {2, {0x89, 0x17}, {1, 0}},                                     // mov %edx, (%rdi)
        {3, {0x0f, 0x57, 0xc0}, {1, 0}},                               // xorps %xmm0, %xmm0
        {8, {0xd9, 0xe8, 0xd9, 0xe8, 0xde, 0xc1, 0xdd, 0xd8}, {4, 1}}, // one addition
        {5, {0x31, 0xd2, 0x74, 0x01, 0xcc}, {2, 0}},                   // a branch over an int3
        {7, {0xb9, 3, 0, 0, 0, 0xf3, 0xaa}, {2, 0}},                   // three bytes by rep stosb
        // A loop of five additions.
        {17,
         {0xb9, 5, 0, 0, 0, 0xd9, 0xe8, 0xd9, 0xe8, 0xde, 0xc1, 0xdd, 0xd8, 0xff, 0xc9, 0x75, 0xf4},
         {31, 5}},
    };
    struct work work = {0};
    uint64_t random = result;
    code = put_piece(code, &pieces[4], &work);
    for (unsigned left = next_random(&random) % (most_pieces + 1); left > 0; left--)
        code = put_piece(code, &pieces[next_random(&random) % 8], &work);
    const struct piece end = {
        6,
        {0xb8, result & 0xff, result >> 8 & 0xff, result >> 16 & 0xff, result >> 24, 0xc3},
        {2, 0}};
    put_piece(code, &end, &work);
    return work;
}
