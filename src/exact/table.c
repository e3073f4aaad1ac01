#include "exact/table.h"

#include "exact/process.h"

enum {
    FIRST_BITS = 9,
    GROWTH_BITS = 2
};

static struct table_node **bucket_of(const struct table *table, uint64_t key)
{
    const uint64_t golden_ratio = 0x9e3779b97f4a7c15;
    return &table->buckets[((key ^ key >> 29) * golden_ratio) >> (64 - table->bits)];
}

static void grow(struct table *table)
{
    struct table old = *table;
    unsigned bits = old.bits ? old.bits + GROWTH_BITS : FIRST_BITS;
    table->buckets = heap_allocate(table->is_lasting ? &lasting_heap : &cache_heap,
                                   sizeof(struct table_node *) << bits);
    table->bits = bits;
    for (size_t i = 0; old.bits && i < (size_t)1 << old.bits; i++) {
        for (struct table_node *node = old.buckets[i], *next; node; node = next) {
            struct table_node **last = bucket_of(table, node->key);
            while (*last)
                last = &(*last)->next;
            next = node->next;
            node->next = NULL;
            *last = node;
        }
    }
}

void table_insert(struct table *table, struct table_node *node)
{
    if (!table->bits || table->count >> table->bits >= 2)
        grow(table);
    struct table_node **bucket = bucket_of(table, node->key);
    node->next = *bucket;
    *bucket = node;
    table->count++;
}

void table_remove(struct table *table, const struct table_node *node)
{
    struct table_node **link = bucket_of(table, node->key);
    while (*link != node)
        link = &(*link)->next;
    *link = node->next;
    table->count--;
}

static void *first_with_key(struct table_node *node, uint64_t key)
{
    while (node && node->key != key)
        node = node->next;
    return node;
}

void *table_find(const struct table *table, uint64_t key)
{
    return table->bits ? first_with_key(*bucket_of(table, key), key) : NULL;
}

void *table_find_next(const struct table_node *node)
{
    return first_with_key(node->next, node->key);
}
