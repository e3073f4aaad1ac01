#include "symbols/generated/perf_map.h"

#include <ctype.h>
#include <errno.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/container.h"
#include "base/text.h"
#include "ledger/generated_code.h"

enum {
    LARGEST_MAP = 64 << 20,
    CHUNK = 256 << 10, // which is also the longest line
};

// The file is opened at each look, since a compiler may put a new one in its place. The old
// descriptor still serves if the program has deleted it.
static void reopen(struct compiler_file *file, const struct ledger_reader *reader)
{
    char path[PERF_MAP_PATH_CAPACITY];
    perf_map_path(RAW_TEXT(path), reader->inner_pid);
    const struct container *container = reader->outside.container;
    int fd = container ? container_open(container, path) : perf_map_open(reader->inner_pid);
    if (container && fd < 0)
        fd = -errno;
    if (fd == -ENOENT)
        return;
    if (!file->path)
        *file = (struct compiler_file){.path = text_copy(path), .fd = -1};
    if (fd < 0)
        compiler_file_complain(file, text_format("%s was not used: %s", file->path,
                                                 fd == -ELOOP ? "it is a link" : strerror(-fd)));
    cleanup_close(&file->fd);
    file->fd = fd;
}

static bool read_number(char **cursor, uint64_t *number)
{
    *cursor += strspn(*cursor, " \t");
    if (!isxdigit((unsigned char)**cursor))
        return false;
    errno = 0;
    *number = strtoull(*cursor, cursor, 16);
    return !errno && isblank((unsigned char)**cursor);
}

static void take_line(struct perf_map *map, char *line, uint64_t time_ns,
                      struct announcements *announcements)
{
    static const char byte_order_mark[] = "\xef\xbb\xbf";
    uint64_t start, size;
    line = text_trim(line + (starts_with(line, byte_order_mark) ? strlen(byte_order_mark) : 0),
                     " \t\r");
    if (!*line)
        return;
    if (!read_number(&line, &start) || !read_number(&line, &size) ||
        (size && !announcement_is_sound(start, size))) {
        map->bad_lines++;
        return;
    }
    *array_push(&announcements->all) = (struct announcement){
        .start = start,
        .end = start + size,
        .symbol = arena_format(&announcements->arena, "%.*s", LONGEST_ANNOUNCED_NAME,
                               line + strspn(line, " \t")),
        .time_ns = time_ns,
        .perf_map_size = map->file.consumed,
    };
}

// A line without its end may yet be finished, and is left for the next look.
static void take_lines(struct perf_map *map, struct announcements *announcements)
{
    struct compiler_file *file = &map->file;
    uint64_t time_ns = MAX_OF(compiler_file_changed_ns(file), map->read_ns);
    CLEANUP_FREE char *chunk = memory_resize(NULL, CHUNK, 1);
    for (ssize_t size = CHUNK; size == CHUNK && file->consumed < (uint64_t)file->status.st_size;) {
        size = pread(file->fd, chunk, CHUNK, (off_t)file->consumed);
        char *line = chunk;
        for (char *end; size > 0 && (end = memchr(line, '\n', (size_t)(chunk + size - line)));
             line = end + 1) {
            *end = '\0';
            file->consumed += (uint64_t)(end + 1 - line);
            if (line + strlen(line) == end)
                take_line(map, line, time_ns, announcements);
            else
                map->bad_lines++;
        }
        if (line == chunk)
            break;
    }
}

// Some runtimes append to the map that an earlier process with the same id has left.
static uint64_t stale_bytes(const struct compiler_file *file, const struct ledger_stale_map *stale)
{
    uint64_t size = (uint64_t)file->status.st_size;
    bool is_untouched =
        size == stale->size && perf_map_changed_ns(&file->status) == stale->changed_ns;
    bool has_grown =
        size > stale->size && perf_map_hash_before(file->fd, stale->size) == stale->hash;
    return is_untouched || has_grown ? stale->size : 0;
}

static char *problem_of(const struct perf_map *map, uint64_t stale)
{
    const struct compiler_file *file = &map->file;
    if (stale && stale == (uint64_t)file->status.st_size)
        return text_format("%s is older than the process, and was not used", file->path);
    if (file->consumed < (uint64_t)file->status.st_size)
        return text_format("%s is cut short, and its last line was not used", file->path);
    if (map->bad_lines)
        return text_format("%s has %zu %s not \"START SIZE NAME\"", file->path, map->bad_lines,
                           map->bad_lines == 1 ? "line that is" : "lines that are");
    return NULL;
}

void perf_map_read(struct perf_map *map, const struct ledger_reader *reader,
                   struct announcements *announcements)
{
    struct compiler_file *file = &map->file;
    uint64_t now = clock_monotonic_ns();
    reopen(file, reader);
    bool is_trusted = compiler_file_check(file, reader, LARGEST_MAP);
    uint64_t stale = is_trusted ? stale_bytes(file, &reader->header.stale_map) : 0;
    if (!is_trusted || perf_map_hash_before(file->fd, file->consumed) != map->consumed_hash ||
        !announcements->all.count) {
        announcements->all.count = map->bad_lines = 0;
        arena_deinit(&announcements->arena);
        file->consumed = stale;
    }
    if (is_trusted) {
        take_lines(map, announcements);
        map->consumed_hash = perf_map_hash_before(file->fd, file->consumed);
        compiler_file_complain(file, problem_of(map, stale));
    }
    map->read_ns = now;
}
