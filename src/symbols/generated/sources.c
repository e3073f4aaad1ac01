#include "symbols/generated/sources.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/container.h"
#include "ledger/generated_code.h"
#include "symbols/generated/gdb_object.h"

struct outside {
    struct name_sources *sources;
    int memory_fd;
};

void name_sources_deinit(struct name_sources *sources)
{
    for (int i = 0; i < ANNOUNCER_COUNT; i++) {
        array_deinit(&sources->announcements[i].all);
        arena_deinit(&sources->announcements[i].arena);
    }
    compiler_file_deinit(&sources->perf_map.file);
    compiler_file_deinit(&sources->jitdump.file);
    array_for_each (object, &sources->objects)
        gdb_object_release(*object);
    array_deinit(&sources->objects);
    array_deinit(&sources->lists);
    map_deinit(&sources->searched);
}

static void add_object(struct name_sources *sources, char *bytes, size_t size, uint64_t time_ns)
{
    *array_push(&sources->objects) =
        gdb_object_create(bytes, size, time_ns, &sources->announcements[ANNOUNCER_GDB]);
}

static struct error *take_from_ledger(struct name_sources *sources,
                                      const struct ledger_reader *reader,
                                      const struct reader_place *place)
{
    struct ledger_jit_object head;
    TRY(ledger_reader_read(reader, &head, sizeof head, place->offset));
    size_t size = MIN_OF((size_t)head.size, place->head.size - sizeof head);
    CLEANUP_FREE char *bytes = memory_resize(NULL, size + 1, 1);
    TRY(ledger_reader_read(reader, bytes, size, place->offset + sizeof head));
    add_object(sources, TAKE(bytes), size, head.time_ns);
    return NULL;
}

static bool read_memory(void *context, uint64_t address, void *to, size_t size)
{
    const struct outside *outside = context;
    return pread(outside->memory_fd, to, size, (off_t)address) == (ssize_t)size;
}

// It was registered since the last look, and so before any sample that is still to come needs it.
static void take_from_memory(void *context, uint64_t address, uint64_t size)
{
    struct name_sources *sources = ((struct outside *)context)->sources;
    if (size > GDB_JIT_MOST_BYTES - sources->object_bytes)
        return;
    sources->object_bytes += size;
    CLEANUP_FREE char *bytes = memory_resize(NULL, size, 1);
    if (read_memory(context, address, bytes, size))
        add_object(sources, TAKE(bytes), size, sources->read_ns);
}

static void find_list(struct name_sources *sources, const struct container *container,
                      const char *path, uint64_t start, uint64_t file_offset)
{
    bool is_new;
    map_insert(&sources->searched, start ^ map_key_of_text(path), &is_new);
    CLEANUP_CLOSE int fd = is_new && path[0] == '/' ? container_open(container, path) : -1;
    uint64_t descriptor = fd >= 0 ? gdb_jit_find_descriptor(fd, start, file_offset) : 0;
    array_for_each (list, &sources->lists)
        descriptor = list->descriptor == descriptor ? 0 : descriptor;
    if (descriptor)
        array_push(&sources->lists)->descriptor = descriptor;
}

static void read_lists(struct outside *outside, const struct address_map *map)
{
    struct name_sources *sources = outside->sources;
    const struct container *container = map->reader->outside.container;
    array_for_each (mapping, &map->reader->mappings)
        if (mapping->unmapped_ns == UINT64_MAX)
            find_list(sources, container, map->reader->modules.items[mapping->module].path,
                      mapping->start, mapping->file_offset);
    array_for_each (added, &map->added)
        find_list(sources, container, added->record.path, added->record.start,
                  added->record.file_offset);
    array_for_each (list, &sources->lists)
        gdb_jit_take_new(list, &(struct gdb_jit_reader){read_memory, take_from_memory, outside});
}

void name_sources_read(struct name_sources *sources, const struct ledger_reader *reader,
                       const struct address_map *map, int memory_fd)
{
    uint64_t now = clock_monotonic_ns();
    while (sources->ledger_objects < reader->jit_objects.count)
        error_destroy(take_from_ledger(sources, reader,
                                       &reader->jit_objects.items[sources->ledger_objects++]));
    if (map && memory_fd >= 0)
        read_lists(&(struct outside){sources, memory_fd}, map);
    array_for_each (module, &reader->modules)
        jitdump_open(&sources->jitdump, module->path, reader);
    for (size_t i = 0; map && i < map->added.count; i++)
        jitdump_open(&sources->jitdump, map->added.items[i].record.path, reader);
    jitdump_read(&sources->jitdump, reader, &sources->announcements[ANNOUNCER_JITDUMP]);
    perf_map_read(&sources->perf_map, reader, &sources->announcements[ANNOUNCER_PERF_MAP]);
    sources->read_ns = now;
}
