// Reads the interpreter's structures, which may be freed or half made. Private to this folder.
#pragma once

#include "cpython/interpreter.h"

static inline bool python_has(const struct python_reader *reader, enum python_field field)
{
    return reader->python->offsets[field] != PYTHON_NO_FIELD;
}

// A field of `size` bytes, as an unsigned number. 0 if it cannot be read.
static inline uint64_t python_number(const struct python_reader *reader, uint64_t object,
                                     enum python_field field, size_t size)
{
    uint64_t value = 0;
    bool is_read = object && reader->read(reader->context, &value,
                                          object + reader->python->offsets[field], size);
    return is_read ? value : 0;
}

static inline uint64_t python_word(const struct python_reader *reader, uint64_t object,
                                   enum python_field field)
{
    return python_number(reader, object, field, sizeof(uint64_t));
}

// `*known_type` starts as 0, and saves work from one call to the next.
bool python_is_code(const struct python_reader *reader, uint64_t object, uint64_t *known_type);

// 0 for a string whose characters do not follow its head.
uint64_t python_plain_length(const struct python_reader *reader, uint64_t text);

// Writes a string as UTF-8, with a NUL, and cuts it to fit. The bytes of a file's name that Python
// could not decode come out as they were. Returns the bytes written, or 0 if it is no plain string.
size_t python_write_text(const struct python_reader *reader, uint64_t text, char *to,
                         size_t capacity);

// The line of the instruction that is `index` units of two bytes into the code whose line table is
// the object `bytes`. 0 if it has none, or finding it would take more than `*bytes_left` of the
// table. Those that it reads are taken off.
uint32_t python_line_at(const struct python_reader *reader, uint64_t bytes, uint32_t first_line,
                        int64_t index, uint64_t *bytes_left);
