#include "loader/handoff.h"

#include <string.h>

#include "base/macros.h"
#include "base/text.h"

// Numbers end in a comma. Strings, which may hold anything, are preceded by their length.

static void write_number(struct raw_text *entry, uint64_t number)
{
    raw_text_add_number(entry, number);
    raw_text_add(entry, ",");
}

static void write_string(struct raw_text *entry, const char *string)
{
    write_number(entry, strlen(string));
    raw_text_add(entry, string);
    raw_text_add(entry, ",");
}

void handoff_write(const struct handoff *handoff, struct raw_text *entry)
{
    raw_text_add(entry, HANDOFF_PREFIX);
    write_number(entry, handoff->sample_period_ns);
    write_number(entry, handoff->collector_pid);
    write_number(entry, handoff->start_ns);
    write_number(entry, handoff->generation);
    write_number(entry, handoff->checked_fd_plus_1);
    write_number(entry, handoff->channel);
    write_number(entry, handoff->is_escort);
    write_string(entry, handoff->folder);
    write_string(entry, handoff->library);
    write_string(entry, handoff->program);
}

static bool read_number(char **cursor, uint64_t *number)
{
    *number = raw_text_read_number((const char **)cursor, 10);
    return *(*cursor)++ == ',';
}

static bool read_string(char **cursor, const char **string)
{
    uint64_t length;
    if (!read_number(cursor, &length) || length >= strlen(*cursor))
        return false;
    *string = *cursor;
    (*cursor)[length] = '\0';
    *cursor += length + 1;
    return true;
}

bool handoff_read(struct handoff *handoff, char *entry)
{
    if (!starts_with(entry, HANDOFF_PREFIX))
        return false;
    char *cursor = entry + strlen(HANDOFF_PREFIX);
    return read_number(&cursor, &handoff->sample_period_ns) &&
           read_number(&cursor, &handoff->collector_pid) &&
           read_number(&cursor, &handoff->start_ns) && read_number(&cursor, &handoff->generation) &&
           read_number(&cursor, &handoff->checked_fd_plus_1) &&
           read_number(&cursor, &handoff->channel) && read_number(&cursor, &handoff->is_escort) &&
           read_string(&cursor, &handoff->folder) && read_string(&cursor, &handoff->library) &&
           read_string(&cursor, &handoff->program);
}
