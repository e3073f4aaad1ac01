#include "profile/file_texts.h"

#include <zlib.h>

#include "base/cleanup.h"
#include "profile/tables.h"
#include "profile/writer.h"

enum {
    SHORTEST_COMPRESSED = 16 << 10,
    HIGHEST_RATIO = 32, // keeps a small file from asking for much memory
};

void profile_set_file_text(struct profile_writer *writer, profile_id file, const void *text,
                           size_t size)
{
    struct profile_file_text row = {.file = file, .text = text, .size = size};
    uLongf packed_size = size;
    CLEANUP_FREE Bytef *packed = size >= SHORTEST_COMPRESSED ? memory_resize(NULL, size, 1) : NULL;
    if (packed && compress2(packed, &packed_size, text, size, Z_BEST_SPEED) == Z_OK &&
        size / HIGHEST_RATIO <= packed_size)
        row = (struct profile_file_text){file, packed, packed_size, .inflated_size = size};
    profile_intern_row(writer, PROFILE_TABLE_file_text, &row);
}

static bool inflate_text(struct profile_file_text *row, struct arena *arena)
{
    uLongf size = row->inflated_size;
    if (size / HIGHEST_RATIO > row->size)
        return false;
    Bytef *text = arena_zeroed(arena, size + 1, 1);
    if (uncompress(text, &size, row->text, row->size) != Z_OK || size != row->inflated_size)
        return false;
    *row = (struct profile_file_text){.file = row->file, .text = text, .size = size};
    return true;
}

struct error *profile_attach_file_texts(struct profile *profile)
{
    array_for_each (row, &profile->file_texts) {
        if (row->inflated_size && !inflate_text(row, &profile->arena))
            return table_damage(table_of(PROFILE_TABLE_file_text));
        profile->files.items[row->file].text = row->text;
        profile->files.items[row->file].size = row->size;
    }
    return NULL;
}
