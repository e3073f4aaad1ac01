// The few libc functions that the translator, the compiler and Zydis call. glibc's own would use
// the program's vector registers and thread pointer.
#include <stdint.h>
#include <string.h>

typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;
typedef uint32_t __attribute__((may_alias, aligned(1))) any_half;

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved
void *memcpy(void *restrict to, const void *restrict from, size_t size)
{
    char *out = to;
    const char *in = from;
    // Most copies are of a few instructions. Moves that overlap spare them a loop over bytes.
    if (size >= sizeof(any_word)) {
        size_t last = size - sizeof(any_word);
        for (size_t at = 0; at < last; at += sizeof(any_word))
            *(any_word *)(out + at) = *(const any_word *)(in + at);
        *(any_word *)(out + last) = *(const any_word *)(in + last);
    } else if (size >= sizeof(any_half)) {
        size_t last = size - sizeof(any_half);
        *(any_half *)out = *(const any_half *)in;
        *(any_half *)(out + last) = *(const any_half *)(in + last);
    } else if (size) {
        out[0] = in[0];
        out[size / 2] = in[size / 2];
        out[size - 1] = in[size - 1];
    }
    return to;
}

void *memmove(void *to, const void *from, size_t size)
{
    if ((uintptr_t)to - (uintptr_t)from >= size) {
        for (size_t i = 0; i < size; i++)
            ((char *)to)[i] = ((const char *)from)[i];
        return to;
    }
    while (size >= sizeof(any_word)) {
        size -= sizeof(any_word);
        *(any_word *)((char *)to + size) = *(const any_word *)((const char *)from + size);
    }
    while (size--)
        ((char *)to)[size] = ((const char *)from)[size];
    return to;
}

void *memset(void *to, int byte, size_t size)
{
    char *out = to;
    uint64_t word = (uint8_t)byte * UINT64_C(0x0101010101010101);
    for (; size >= sizeof word; size -= sizeof word, out += sizeof word)
        *(any_word *)out = word;
    while (size--)
        *out++ = (char)byte;
    return to;
}

int memcmp(const void *left, const void *right, size_t size)
{
    const unsigned char *a = left, *b = right;
    for (size_t i = 0; i < size; i++) {
        if (a[i] != b[i])
            return a[i] - b[i];
    }
    return 0;
}

size_t strlen(const char *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}

int strncmp(const char *left, const char *right, size_t size)
{
    for (; size && (*left || *right); size--, left++, right++) {
        if (*left != *right)
            return (unsigned char)*left - (unsigned char)*right;
    }
    return 0;
}

int strcmp(const char *left, const char *right)
{
    return strncmp(left, right, SIZE_MAX);
}

char *strpbrk(const char *text, const char *wanted)
{
    for (; *text; text++) {
        for (const char *each = wanted; *each; each++) {
            if (*each == *text)
                return (char *)text;
        }
    }
    return NULL;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
