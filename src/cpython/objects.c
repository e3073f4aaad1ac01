#include "cpython/objects.h"

#include "base/macros.h"

enum {
    PIECE_SIZE = 128,
    // The bits of a string's state.
    KIND_SHIFT = 2,
    KIND_MASK = 7,
    IS_COMPACT = 1 << 5,
    IS_ASCII = 1 << 6,
    LONGEST_CHARACTER = 4,
};

// Gives the bytes of a range one by one, and reads them in pieces.
struct stream {
    const struct python_reader *reader;
    struct range rest;
    uint32_t next;
    uint32_t count;
    uint8_t piece[PIECE_SIZE];
};

static void stream_init(struct stream *stream, const struct python_reader *reader, uint64_t start,
                        uint64_t size)
{
    stream->reader = reader;
    stream->rest = (struct range){start, start + size};
    stream->next = stream->count = 0;
}

static bool refill(struct stream *stream)
{
    size_t size = MIN_OF(stream->rest.end - stream->rest.start, (uint64_t)PIECE_SIZE);
    if (!size ||
        !stream->reader->read(stream->reader->context, stream->piece, stream->rest.start, size))
        return false;
    stream->rest.start += size;
    stream->next = 0;
    stream->count = (uint32_t)size;
    return true;
}

// Negative at the end.
static inline int next_byte(struct stream *stream)
{
    return stream->next < stream->count || refill(stream) ? stream->piece[stream->next++] : -1;
}

// The type is known by its name, since a program that embeds Python may have moved PyCode_Type.
bool python_is_code(const struct python_reader *reader, uint64_t object, uint64_t *known_type)
{
    const uint64_t code = 'c' | 'o' << 8 | 'd' << 16 | 'e' << 24;
    uint64_t type = python_word(reader, object, PYTHON_OBJECT_TYPE), name = 0;
    if (type && type == *known_type)
        return true;
    uint64_t text = python_word(reader, type, PYTHON_TYPE_NAME);
    if (!text || !reader->read(reader->context, &name, text, sizeof "code") || name != code)
        return false;
    *known_type = type;
    return true;
}

uint64_t python_plain_length(const struct python_reader *reader, uint64_t text)
{
    return python_number(reader, text, PYTHON_TEXT_STATE, 1) & IS_COMPACT
               ? python_word(reader, text, PYTHON_TEXT_LENGTH)
               : 0;
}

static size_t write_character(uint32_t character, char *to)
{
    bool is_escaped_byte = character >= 0xdc80 && character <= 0xdcff;
    if (character < 0x80 || is_escaped_byte) {
        *to = (char)character;
        return 1;
    }
    size_t size = character < 0x800 ? 2 : 3 + (character >= 0x10000);
    for (size_t i = size; --i; character >>= 6)
        to[i] = (char)(0x80 | (character & 0x3f));
    to[0] = (char)(0xf00 >> size | character);
    return size;
}

size_t python_write_text(const struct python_reader *reader, uint64_t text, char *to,
                         size_t capacity)
{
    const uint32_t *offsets = reader->python->offsets;
    uint64_t state = python_number(reader, text, PYTHON_TEXT_STATE, 1);
    uint64_t length = MIN_OF(python_word(reader, text, PYTHON_TEXT_LENGTH), capacity - 1);
    uint64_t width = state >> KIND_SHIFT & KIND_MASK;
    if (!(state & IS_COMPACT) || (width != 1 && width != 2 && width != 4))
        return 0;
    if (state & IS_ASCII) {
        to[length] = '\0';
        return reader->read(reader->context, to, text + offsets[PYTHON_TEXT_ASCII_DATA], length)
                   ? length + 1
                   : 0;
    }
    struct stream stream;
    stream_init(&stream, reader, text + offsets[PYTHON_TEXT_WIDE_DATA], length * width);
    size_t size = 0;
    for (; length && size + LONGEST_CHARACTER < capacity; length--) {
        uint32_t character = 0;
        for (uint64_t i = 0; i < width; i++) {
            int byte = next_byte(&stream);
            if (byte < 0)
                return 0;
            character |= (uint32_t)byte << 8 * i;
        }
        size += write_character(character, to + size);
    }
    to[size] = '\0';
    return size + 1;
}

// Both kinds of table give a step of the line for each stretch of instructions. A stretch that has
// no line, such as the jump back at the end of a loop, gets that of the one before it.

// Before 3.11, an entry is two bytes: the stretch's size in bytes, and the step.
static int64_t step_by_pairs(struct stream *table, int64_t index)
{
    const int8_t no_line = -128;
    int64_t step = 0;
    for (int64_t end = 0; end <= 2 * index;) {
        int size = next_byte(table), change = next_byte(table);
        if (change < 0)
            return INT32_MIN;
        end += size;
        step += (int8_t)change == no_line ? 0 : (int8_t)change;
    }
    return step;
}

// Six bits in each byte, from the lowest; the very lowest is the sign.
static int64_t read_signed(struct stream *table)
{
    uint64_t value = 0;
    int byte = 0x40;
    for (unsigned shift = 0; byte > 0 && (byte & 0x40) && shift < 36; shift += 6) {
        byte = next_byte(table);
        value |= (uint64_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

// Skips to the next byte that has its top bit set, a word at a time. Negative at the end.
static int next_entry(struct stream *table)
{
    typedef uint64_t __attribute__((may_alias, aligned(1))) any_word;
    if (table->next + sizeof(any_word) <= table->count) {
        uint64_t tops = *(any_word *)&table->piece[table->next] & UINT64_C(0x8080808080808080);
        table->next += tops ? (uint32_t)__builtin_ctzll(tops) / 8 : 0;
    }
    int byte = 0;
    while (byte >= 0 && byte < 0x80)
        byte = next_byte(table);
    return byte;
}

// Since then, only an entry's first byte has its top bit set. It holds the entry's form and the
// stretch's length. The columns that follow are of no use here.
static int64_t step_by_locations(struct stream *table, int64_t index)
{
    enum {
        FIRST_ONE_LINE_FORM = 10, // the step is 0, 1 or 2
        NO_COLUMNS_FORM = 13,
        LONG_FORM = 14,
    };
    int64_t step = 0;
    for (int64_t end = 0; end <= index;) {
        int byte = next_entry(table);
        if (byte < 0)
            return INT32_MIN;
        int form = byte >> 3 & 0xf;
        end += (byte & 7) + 1;
        if (form == NO_COLUMNS_FORM || form == LONG_FORM)
            step += read_signed(table);
        else if (form >= FIRST_ONE_LINE_FORM && form < NO_COLUMNS_FORM)
            step += form - FIRST_ONE_LINE_FORM;
    }
    return step;
}

uint32_t python_line_at(const struct python_reader *reader, uint64_t bytes, uint32_t first_line,
                        int64_t index, uint64_t *bytes_left)
{
    // A frame that has not begun stands just before its first instruction.
    if (index < 0)
        return index == -1 ? first_line : 0;
    uint64_t size = python_word(reader, bytes, PYTHON_BYTES_SIZE);
    struct stream table;
    uint64_t start = bytes + reader->python->offsets[PYTHON_BYTES_DATA];
    stream_init(&table, reader, start, MIN_OF(size, *bytes_left));
    int64_t line =
        first_line + (python_has(reader, PYTHON_FRAME_INDEX) ? step_by_pairs(&table, index)
                                                             : step_by_locations(&table, index));
    *bytes_left -= table.rest.start - start;
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
