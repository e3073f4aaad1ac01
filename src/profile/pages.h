// Fills the empty tables of an SQLite file by writing their pages. Private to this folder.
//
// A large run has several hundred thousand rows, and SQLite's INSERT takes ten times as long over
// each as this does. It is simple here since rows are only appended, and no table has an index.
#pragma once

#include "base/array.h"
#include "profile/cell.h"
#include "profile/format.h"

struct page_file {
    int fd;
    int error;      // the first errno of a write, or 0
    uint32_t pages; // with those that are still in `unwritten`
    ARRAY(uint8_t) unwritten;
    ARRAY(uint8_t) record; // room for the row at hand
};

struct tree_page {
    uint8_t bytes[PROFILE_PAGE_SIZE];
    size_t cells;
    size_t cell_bytes;
};

struct tree_child {
    uint32_t page;
    uint32_t last_row;
};

typedef ARRAY(struct tree_child) tree_child_list;

// One table. It starts as `{0}`, with `root` set.
struct page_tree {
    uint32_t root; // the page that the schema names
    uint32_t rows;
    struct tree_page leaf; // the last one
    tree_child_list full_leaves;
};

// Writes `empty`, which is a whole database, to the start of `fd`, and takes that over.
void page_file_init(struct page_file *file, int fd, const void *empty, size_t size);
// Call it once every tree is finished. Gives the first errno, or 0.
int page_file_finish(struct page_file *file);
void page_file_deinit(struct page_file *file);

// The row's id is the new value of `tree->rows`. The cell for a column that holds the id is NULL.
void page_tree_append(struct page_tree *tree, struct page_file *file, const struct cell *cells,
                      size_t count);
void page_tree_finish(struct page_tree *tree, struct page_file *file);
void page_tree_deinit(struct page_tree *tree);
