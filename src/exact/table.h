// A hash table whose nodes are the first members of the things in it. Keys may repeat; the newest
// node with a key is found first. The caller holds the process lock.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_node {
    struct table_node *next;
    uint64_t key;
};

struct table {
    struct table_node **buckets;
    size_t count;
    unsigned bits;
    bool is_lasting; // otherwise its memory goes at a flush, and its owner then zeroes it
};

void table_insert(struct table *table, struct table_node *node);
void table_remove(struct table *table, const struct table_node *node);

// These give the thing that starts with the node, or NULL.
void *table_find(const struct table *table, uint64_t key);
void *table_find_next(const struct table_node *node);
