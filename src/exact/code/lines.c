#include "exact/code/lines.h"

#include "base/macros.h"
#include "exact/table.h"

struct page {
    struct table_node node;
    struct presence *lines[PAGE / LINE];
};

static struct table pages;
static struct page *latest;

static struct page *page_at(uint64_t address)
{
    if (!latest || latest->node.key != address / PAGE)
        latest = table_find(&pages, address / PAGE);
    return latest;
}

static struct presence **line_in(struct page *page, uint64_t address)
{
    return &page->lines[address % PAGE / LINE];
}

struct presence *lines_at(uint64_t address)
{
    struct page *page = page_at(address);
    return page ? *line_in(page, address) : NULL;
}

void lines_add(struct superblock *superblock, struct range range)
{
    for (uint64_t address = ALIGN_DOWN(range.start, LINE); address < range.end; address += LINE) {
        struct presence *presence = heap_allocate(&cache_heap, sizeof *presence);
        struct page *page = page_at(address);
        if (!page) {
            page = heap_allocate(&cache_heap, sizeof *page);
            page->node.key = address / PAGE;
            table_insert(&pages, &page->node);
        }
        *presence =
            (struct presence){*line_in(page, address), superblock, (int32_t)(range.start - address),
                              (int32_t)(range.end - address)};
        *line_in(page, address) = presence;
    }
}

void lines_remove(const struct superblock *superblock, struct range range)
{
    for (uint64_t address = ALIGN_DOWN(range.start, LINE); address < range.end; address += LINE) {
        struct presence **link = line_in(page_at(address), address);
        while ((*link)->superblock != superblock)
            link = &(*link)->next;
        *link = (*link)->next;
    }
}

uint64_t lines_first_used(struct range range)
{
    uint64_t address = ALIGN_DOWN(range.start, LINE);
    while (address < range.end && !lines_at(address))
        address = page_at(address) ? address + LINE : ALIGN_UP(address + 1, PAGE);
    return MIN_OF(address, range.end);
}

void lines_forget_all(void)
{
    pages = (struct table){0};
    latest = NULL;
}
