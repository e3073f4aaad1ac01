#include "profile/name_parts.h"

#include "base/cleanup.h"
#include "profile/scan.h"
#include "profile/status.h"
#include "profile/store.h"

enum {
    MARK = 1,
    SHORTEST_NAME = 80,
    // These two keep a small file from asking for much memory.
    LONGEST_NAME = 1 << 15,
    LONGEST_PART = 255,
    // A part's character is its id, but SQLite has no characters from here up to 0x10000.
    FIRST_SURROGATE = 0xd800,
    SKIPPED_CHARACTERS = 0x10000 - FIRST_SURROGATE,
    LAST_CHARACTER = 0x10ffff,
};

// A part ends where an argument begins, or where a member's name follows arguments.
static size_t part_length(const char *name)
{
    size_t length = 0;
    while (name[length += strcspn(name + length, ",()>")]) {
        char end = name[length++];
        if (end == ',' || end == '(' || name[length] == ':')
            break;
    }
    return MIN_OF(length, (size_t)LONGEST_PART);
}

static char *put_character(char *end, uint32_t character)
{
    static const uint8_t first_bits[] = {0, 0xc0, 0xe0, 0xf0};
    int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    *end++ = (char)(first_bits[more] | character >> 6 * more);
    while (more-- > 0)
        *end++ = (char)(0x80 | (character >> 6 * more & 0x3f));
    return end;
}

char *name_parts_split(struct profile_writer *writer, const char *name)
{
    size_t length = strlen(name);
    if ((length < SHORTEST_NAME && name[0] != MARK) || length > LONGEST_NAME)
        return NULL;
    CLEANUP_FREE char *stored = memory_resize(NULL, 4 * length + 2, 1);
    char *end = put_character(stored, MARK), part[LONGEST_PART + 1];
    for (; *name; name += length) {
        length = part_length(name);
        *(char *)mempcpy(part, name, length) = '\0';
        struct cell cell = text_cell(part);
        uint32_t id = (uint32_t)store_intern(writer, PROFILE_TABLE_name_part, &cell);
        if (id > LAST_CHARACTER - SKIPPED_CHARACTERS)
            return NULL;
        end = put_character(end, id < FIRST_SURROGATE ? id : id + SKIPPED_CHARACTERS);
    }
    *end = '\0';
    return TAKE(stored);
}

static uint32_t take_character(const uint8_t **at)
{
    uint32_t character = *(*at)++;
    if (character >= 0xc0)
        character &= character >= 0xf0 ? 0x07 : character >= 0xe0 ? 0x0f : 0x1f;
    while ((**at & 0xc0) == 0x80)
        character = character << 6 | (*(*at)++ & 0x3f);
    return character;
}

// A damaged name gives NULL, which no row may have.
static void give_whole_name(sqlite3_context *call, int count, sqlite3_value **values)
{
    (void)count;
    const struct profile_input *input = sqlite3_user_data(call);
    const uint8_t *at = sqlite3_value_text(values[0]);
    if (!at || *at++ != MARK || !input->name_parts.count) {
        sqlite3_result_value(call, values[0]);
        return;
    }
    char name[LONGEST_NAME + LONGEST_PART + 1], *end = name;
    while (*at) {
        uint32_t character = take_character(&at);
        size_t id = character < FIRST_SURROGATE ? character : character - SKIPPED_CHARACTERS;
        if (id - 1 >= input->name_parts.count || end > name + LONGEST_NAME)
            return;
        end = stpcpy(end, input->name_parts.items[id - 1]);
    }
    sqlite3_result_text(call, name, (int)(end - name), SQLITE_TRANSIENT);
}

static bool take_part(void *context, sqlite3_value **values)
{
    struct profile_input *input = context;
    const char *text = (const char *)sqlite3_value_text(values[0]);
    bool is_sound = text && strlen(text) <= LONGEST_PART &&
                    sqlite3_value_int64(values[1]) == (int64_t)input->name_parts.count + 1;
    if (is_sound)
        *array_push(&input->name_parts) = arena_keep(&input->arena, text_copy(text));
    input->has_damaged_name_part = !is_sound;
    return is_sound;
}

struct error *name_parts_load(struct profile_input *input)
{
    const struct table *table = table_of(PROFILE_TABLE_name_part);
    input->name_parts.count = 0;
    TRY(table_scan(input, table, 0, take_part, input));
    if (input->has_damaged_name_part)
        return table_damage(table);
    int status =
        sqlite3_create_function(input->database, "whole_name", 1, SQLITE_UTF8 | SQLITE_DIRECTONLY,
                                input, give_whole_name, NULL, NULL);
    return status == SQLITE_OK ? NULL : status_read_error(input->database, status);
}
