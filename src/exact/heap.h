// The translator's memory for small things. Nothing is freed on its own, but a heap can be emptied
// as a whole. The caller holds the process lock.
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct heap {
    char *next;
    size_t left;
    struct heap_chunk *used; // the first is where `next` points
    struct heap_chunk *spare;
};

// What lasts as long as the process.
extern struct heap lasting_heap;
// What describes the code cache, and goes with it at a flush.
extern struct heap cache_heap;

// Zeroed memory. Goes native if there is none.
void *heap_allocate(struct heap *heap, size_t size) __attribute__((returns_nonnull));
// Makes room for item number `count` in an array that doubles. The old array stays readable.
void *heap_grow(struct heap *heap, void *items, size_t count, size_t item_size)
    __attribute__((returns_nonnull));
// Keeps the memory that was in use, since as much is likely to be needed again. The rest goes back
// to the kernel.
void heap_empty(struct heap *heap);
