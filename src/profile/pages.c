// The layout is that of sections 1.6 and 2.1 of SQLite's "Database File Format", which has the
// terms used here. A table is a B-tree. Each leaf goes to the end of the file as soon as it is
// full, the levels above the leaves follow when the table is finished, and the top one takes the
// place of the empty root.
#include "profile/pages.h"

#include <errno.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "profile/tables.h"

enum {
    PAGE_BYTES = PROFILE_PAGE_SIZE,
    LEAF = 13,
    INTERIOR = 5,
    LEAF_HEADER_BYTES = 8,
    INTERIOR_HEADER_BYTES = 12,
    POINTER_BYTES = 2, // to a cell
    NUMBER_BYTES = 4,  // of a page
    LONGEST_VARINT = 9,
    MOST_CHILDREN =
        (PAGE_BYTES - INTERIOR_HEADER_BYTES) / (POINTER_BYTES + NUMBER_BYTES + LONGEST_VARINT),
    // How much of a record stays in its leaf, and how much an overflow page takes.
    MOST_LOCAL_BYTES = PAGE_BYTES - 35,
    LEAST_LOCAL_BYTES = (PAGE_BYTES - 12) * 32 / 255 - 23,
    OVERFLOW_BYTES = PAGE_BYTES - NUMBER_BYTES,
    PAGE_COUNT_OFFSET = 28,
    LOCK_PAGE = (1 << 30) / PAGE_BYTES + 1, // which SQLite leaves unused
    BYTES_PER_WRITE = 64 << 10,
};

enum serial_type {
    SERIAL_NULL = 0,
    SERIAL_INT48 = 5, // those before it are as many bytes long as their numbers
    SERIAL_INT64 = 6,
    SERIAL_REAL = 7,
    SERIAL_ZERO = 8,
    SERIAL_BLOB = 12,
    SERIAL_TEXT = 13,
};

static uint8_t *put_big_endian(uint8_t *at, uint64_t value, size_t size)
{
    while (size-- > 0)
        *at++ = (uint8_t)(value >> 8 * size);
    return at;
}

// The value is below 2^56, so the special form of the ninth byte is not needed.
static uint8_t *put_varint(uint8_t *at, uint64_t value)
{
    for (int shift = (63 - __builtin_clzll(value | 1)) / 7 * 7; shift > 0; shift -= 7)
        *at++ = (uint8_t)(0x80 | value >> shift);
    *at++ = value & 0x7f;
    return at;
}

static void write_at(struct page_file *file, const uint8_t *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size && !file->error;) {
        ssize_t written = pwrite64(file->fd, bytes + done, size - done, (off64_t)(offset + done));
        if (written < 0)
            file->error = errno;
        done += (size_t)written;
    }
}

static void flush(struct page_file *file)
{
    size_t size = file->unwritten.count;
    write_at(file, file->unwritten.items, size, (uint64_t)file->pages * PAGE_BYTES - size);
    file->unwritten.count = 0;
}

static uint32_t next_page(const struct page_file *file)
{
    return file->pages + 1 + (file->pages + 1 == LOCK_PAGE);
}

// Gives its bytes, which are zero and can be filled until the next call.
static uint8_t *add_page(struct page_file *file)
{
    if (file->unwritten.count >= BYTES_PER_WRITE || file->pages + 1 == LOCK_PAGE)
        flush(file);
    file->pages = next_page(file);
    return memset(array_extend(&file->unwritten, PAGE_BYTES), 0, PAGE_BYTES);
}

void page_file_init(struct page_file *file, int fd, const void *empty, size_t size)
{
    *file = (struct page_file){.fd = fd, .pages = (uint32_t)(size / PAGE_BYTES)};
    write_at(file, empty, size, 0);
}

int page_file_finish(struct page_file *file)
{
    uint8_t count[NUMBER_BYTES];
    put_big_endian(count, file->pages, sizeof count);
    flush(file);
    write_at(file, count, sizeof count, PAGE_COUNT_OFFSET);
    // NFS tells of a full disk only now.
    if (close(file->fd) != 0 && !file->error)
        file->error = errno;
    file->fd = -1;
    return file->error;
}

void page_file_deinit(struct page_file *file)
{
    cleanup_close(&file->fd);
    array_deinit(&file->unwritten);
    array_deinit(&file->record);
}

static size_t header_bytes(uint8_t kind)
{
    return kind == LEAF ? LEAF_HEADER_BYTES : INTERIOR_HEADER_BYTES;
}

// Cells fill a page from its end, and the pointers to them follow its header.
static uint8_t *add_cell(struct tree_page *page, uint8_t kind, size_t size)
{
    page->cell_bytes += size;
    size_t offset = PAGE_BYTES - page->cell_bytes;
    put_big_endian(page->bytes + header_bytes(kind) + POINTER_BYTES * page->cells++, offset,
                   POINTER_BYTES);
    return page->bytes + offset;
}

// Leaves the page empty. `number` is that of a root, or else 0. Gives the page's number.
static uint32_t write_page(struct page_file *file, struct tree_page *page, uint8_t kind,
                           uint32_t number)
{
    page->bytes[0] = kind;
    put_big_endian(page->bytes + 3, page->cells, 2);
    put_big_endian(page->bytes + 5, PAGE_BYTES - page->cell_bytes, 2);
    if (number)
        write_at(file, page->bytes, PAGE_BYTES, (uint64_t)(number - 1) * PAGE_BYTES);
    else
        memcpy(add_page(file), page->bytes, PAGE_BYTES);
    *page = (struct tree_page){0};
    return number ?: file->pages;
}

static enum serial_type type_of_integer(int64_t value, size_t *size)
{
    if ((uint64_t)value <= 1)
        return SERIAL_ZERO + (unsigned)value;
    *size = (size_t)(71 - __builtin_clrsbll(value)) / 8;
    if (*size < SERIAL_INT48)
        return (enum serial_type)(*size);
    *size += *size % 2;
    return *size == sizeof value ? SERIAL_INT64 : SERIAL_INT48;
}

// Appends the value to the record, and gives its serial type.
static uint64_t add_value(struct page_file *file, const struct cell *cell)
{
    if (cell->type == CELL_NULL)
        return SERIAL_NULL;
    size_t size = cell->type == CELL_REAL ? sizeof cell->real : 0;
    if (cell->type == CELL_INTEGER || cell->type == CELL_REAL) {
        uint64_t type = size ? SERIAL_REAL : type_of_integer(cell->integer, &size);
        put_big_endian(array_extend(&file->record, size), (uint64_t)cell->integer, size);
        return type;
    }
    size = cell->type == CELL_TEXT ? strlen(cell->bytes) : cell->size;
    memcpy(array_extend(&file->record, size), cell->bytes, size);
    return 2 * (uint64_t)size + (cell->type == CELL_TEXT ? SERIAL_TEXT : SERIAL_BLOB);
}

// The record starts at the result, and ends with `file->record`.
static const uint8_t *make_record(struct page_file *file, const struct cell *cells, size_t count)
{
    // SQLite reads as NULL the columns that a record lacks at its end.
    while (count > 1 && cells[count - 1].type == CELL_NULL)
        count--;
    // Few columns are texts, so the header's size always fits in its one byte.
    uint8_t header[1 + (MOST_COLUMNS + 1) * LONGEST_VARINT], *end = header + 1;
    file->record.count = 0;
    (void)array_extend(&file->record, sizeof header);
    for (size_t i = 0; i < count; i++)
        end = put_varint(end, add_value(file, &cells[i]));
    header[0] = (uint8_t)(end - header);
    return memcpy(file->record.items + sizeof header - header[0], header, header[0]);
}

static size_t local_bytes(size_t size)
{
    if (size <= MOST_LOCAL_BYTES)
        return size;
    size_t local = LEAST_LOCAL_BYTES + (size - LEAST_LOCAL_BYTES) % OVERFLOW_BYTES;
    return local <= MOST_LOCAL_BYTES ? local : LEAST_LOCAL_BYTES;
}

static void write_overflow(struct page_file *file, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += OVERFLOW_BYTES) {
        uint8_t *page = add_page(file);
        put_big_endian(page, size - done > OVERFLOW_BYTES ? next_page(file) : 0, NUMBER_BYTES);
        memcpy(page + NUMBER_BYTES, bytes + done, MIN_OF(size - done, (size_t)OVERFLOW_BYTES));
    }
}

static void write_leaf(struct page_tree *tree, struct page_file *file)
{
    *array_push(&tree->full_leaves) =
        (struct tree_child){write_page(file, &tree->leaf, LEAF, 0), tree->rows};
}

void page_tree_append(struct page_tree *tree, struct page_file *file, const struct cell *cells,
                      size_t count)
{
    const uint8_t *record = make_record(file, cells, count);
    size_t size = (size_t)(file->record.items + file->record.count - record);
    size_t local = local_bytes(size);
    uint8_t head[2 * LONGEST_VARINT];
    size_t head_size = (size_t)(put_varint(put_varint(head, size), tree->rows + 1) - head);
    size_t cell_size = head_size + local + (local < size ? NUMBER_BYTES : 0);
    struct tree_page *leaf = &tree->leaf;
    if (LEAF_HEADER_BYTES + POINTER_BYTES * (leaf->cells + 1) + leaf->cell_bytes + cell_size >
        PAGE_BYTES)
        write_leaf(tree, file);
    uint8_t *end =
        mempcpy(mempcpy(add_cell(leaf, LEAF, cell_size), head, head_size), record, local);
    if (local < size) {
        put_big_endian(end, next_page(file), NUMBER_BYTES);
        write_overflow(file, record + local, size - local);
    }
    tree->rows++;
}

// The last child is in the header, and each of the others has a cell.
static struct tree_child write_parent(struct page_file *file, const struct tree_child *children,
                                      size_t count, uint32_t number)
{
    struct tree_page page = {0};
    const struct tree_child *last = &children[count - 1];
    for (const struct tree_child *child = children; child < last; child++) {
        uint8_t cell[NUMBER_BYTES + LONGEST_VARINT];
        uint8_t *end = put_varint(put_big_endian(cell, child->page, NUMBER_BYTES), child->last_row);
        memcpy(add_cell(&page, INTERIOR, (size_t)(end - cell)), cell, (size_t)(end - cell));
    }
    put_big_endian(page.bytes + LEAF_HEADER_BYTES, last->page, NUMBER_BYTES);
    return (struct tree_child){write_page(file, &page, INTERIOR, number), last->last_row};
}

void page_tree_finish(struct page_tree *tree, struct page_file *file)
{
    if (!tree->full_leaves.count) {
        write_page(file, &tree->leaf, LEAF, tree->root);
        return;
    }
    write_leaf(tree, file);
    // Each level takes the place of the one below. Sharing evenly leaves no page with one child.
    struct tree_child *level = tree->full_leaves.items;
    for (size_t count = tree->full_leaves.count, parents; count > 1; count = parents) {
        parents = (count + MOST_CHILDREN - 1) / MOST_CHILDREN;
        for (size_t i = 0; i < parents; i++) {
            size_t first = count * i / parents, end = count * (i + 1) / parents;
            level[i] =
                write_parent(file, level + first, end - first, parents == 1 ? tree->root : 0);
        }
    }
}

void page_tree_deinit(struct page_tree *tree)
{
    array_deinit(&tree->full_leaves);
}
