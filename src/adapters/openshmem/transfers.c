// Puts, gets and atomics.
#include "adapters/openshmem/openshmem.h"

// shmem_NAME and shmem_ctx_NAME, whose parameters end with the peer.
#define TRANSFER(class, result, name, parameters, arguments, out, in)                     \
    OLD_TRANSFER(class, result, name, parameters, arguments, out, in)                     \
    MEASURED(class, result, shmem_ctx_##name, (void *context, UNPACK parameters, int pe), \
             (context, UNPACK arguments, pe), NULL,                                       \
             (call.peer = job.has_team_contexts ? NO_PEER : pe, call.sent = (out),        \
              call.received = (in)))
#define OLD_TRANSFER(class, result, name, parameters, arguments, out, in)                      \
    MEASURED(class, result, shmem_##name, (UNPACK parameters, int pe), (UNPACK arguments, pe), \
             NULL, (call.peer = pe, call.sent = (out), call.received = (in)))

#define BLOCK(class, name, out, in)                                                            \
    TRANSFER(class, void, name, (void *to, const void *from, size_t count), (to, from, count), \
             count *(out), count *(in))
#define STRIDED(class, name, out, in)                                                            \
    TRANSFER(class, void, name,                                                                  \
             (void *to, const void *from, ptrdiff_t to_step, ptrdiff_t from_step, size_t count), \
             (to, from, to_step, from_step, count), count *(out), count *(in))

#define BLOCKS(put, get, size) \
    BLOCK(PUT, put, size, 0)   \
    BLOCK(PUT, put##_nbi, size, 0) BLOCK(GET, get, 0, size) BLOCK(GET, get##_nbi, 0, size)
#define SIZED(bits)                        \
    BLOCKS(put##bits, get##bits, bits / 8) \
    STRIDED(PUT, iput##bits, bits / 8, 0) STRIDED(GET, iget##bits, 0, bits / 8)
#define TYPED(name, type)                                                                \
    BLOCKS(name##_put, name##_get, sizeof(type))                                         \
    STRIDED(PUT, name##_iput, sizeof(type), 0)                                           \
    STRIDED(GET, name##_iget, 0, sizeof(type))                                           \
    TRANSFER(PUT, void, name##_p, (type * to, type value), (to, value), sizeof(type), 0) \
    TRANSFER(GET, type, name##_g, (const type *from), (from), 0, sizeof(type))

BLOCKS(putmem, getmem, 1)
SIZED(8)
SIZED(16)
SIZED(32)
SIZED(64)
SIZED(128)
INTEGER_TYPES(TYPED)
REAL_TYPES(TYPED)
TYPED(longdouble, long double)
TYPED(char, char)
TYPED(schar, signed char)
TYPED(uchar, unsigned char)
TYPED(short, short)
TYPED(ushort, unsigned short)
TYPED(int8, int8_t)
TYPED(uint8, uint8_t)
TYPED(int16, int16_t)
TYPED(uint16, uint16_t)

// An atomic sends its operands, and receives what it fetches. F is one of the two TRANSFERs.
#define FETCH(F, name, type) F(ATOMIC, type, name, (type * at), (at), 0, sizeof(type))
#define INCREMENT(F, name, type) F(ATOMIC, void, name, (type * at), (at), 0, 0)
#define UPDATE(F, name, type) \
    F(ATOMIC, void, name, (type * at, type value), (at, value), sizeof(type), 0)
#define EXCHANGE(F, name, type) \
    F(ATOMIC, type, name, (type * at, type value), (at, value), sizeof(type), sizeof(type))
#define COMPARE_SWAP(F, name, type)                                                      \
    F(ATOMIC, type, name, (type * at, type expected, type value), (at, expected, value), \
      2 * sizeof(type), sizeof(type))

#define MOVING(name, type)                     \
    FETCH(TRANSFER, name##_atomic_fetch, type) \
    UPDATE(TRANSFER, name##_atomic_set, type)  \
    EXCHANGE(TRANSFER, name##_atomic_swap, type)
#define COMBINING(name, type, how)              \
    UPDATE(TRANSFER, name##_atomic_##how, type) \
    EXCHANGE(TRANSFER, name##_atomic_fetch_##how, type)
#define ARITHMETIC(name, type)                     \
    COMBINING(name, type, add)                     \
    INCREMENT(TRANSFER, name##_atomic_inc, type)   \
    FETCH(TRANSFER, name##_atomic_fetch_inc, type) \
    COMPARE_SWAP(TRANSFER, name##_atomic_compare_swap, type)
#define BITWISE(name, type) \
    COMBINING(name, type, and) COMBINING(name, type, or) COMBINING(name, type, xor)

INTEGER_TYPES(MOVING)
REAL_TYPES(MOVING)
INTEGER_TYPES(ARITHMETIC)
SIGNED_TYPES(BITWISE)
UNSIGNED_TYPES(BITWISE)
SIZED_TYPES(BITWISE)

// Their names before OpenSHMEM 1.4.
#define OLD_MOVING(name, type)              \
    FETCH(OLD_TRANSFER, name##_fetch, type) \
    UPDATE(OLD_TRANSFER, name##_set, type)  \
    EXCHANGE(OLD_TRANSFER, name##_swap, type)
#define OLD_ARITHMETIC(name, type)            \
    UPDATE(OLD_TRANSFER, name##_add, type)    \
    EXCHANGE(OLD_TRANSFER, name##_fadd, type) \
    INCREMENT(OLD_TRANSFER, name##_inc, type) \
    FETCH(OLD_TRANSFER, name##_finc, type)    \
    COMPARE_SWAP(OLD_TRANSFER, name##_cswap, type)

SIGNED_TYPES(OLD_MOVING)
REAL_TYPES(OLD_MOVING)
SIGNED_TYPES(OLD_ARITHMETIC)
