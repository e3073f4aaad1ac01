// What JIT compilers write: perf maps, jitdump files, and the objects and lists of GDB's interface.
#include <fcntl.h>

#include "base/cleanup.h"
#include "fuzz.h"
#include "symbols/generated/gdb_object.h"
#include "symbols/generated/sources.h"

enum {
    PROBED_FUNCTIONS = 16,
    PROBES_IN_FUNCTION = 8,
};

// The file grows in `steps`, and is read after each, as while its process runs. It also stands in
// for the ledger, which only has to have the same owner.
static void read_growing(struct name_sources *sources, struct compiler_file *file,
                         struct input input, size_t steps)
{
    file_put("growing", (struct input){"", 0});
    *file = (struct compiler_file){.path = text_copy("growing"),
                                   .fd = open("growing", O_RDWR | O_CLOEXEC)};
    const struct ledger_reader reader = {.fd = file->fd};
    for (size_t step = 1; step <= steps; step++) {
        if (pwrite(file->fd, input.bytes, input.size * step / steps, 0) < 0)
            abort();
        name_sources_read(sources, &reader, NULL, -1);
    }
}

static void require_the_same(const struct announcements *first, const struct announcements *second)
{
    if (first->all.count != second->all.count)
        abort();
    for (size_t i = 0; i < first->all.count; i++) {
        const struct announcement *a = &first->all.items[i], *b = &second->all.items[i];
        if (a->start != b->start || a->end != b->end || a->end < a->start ||
            strcmp(a->symbol, b->symbol) != 0 || a->row_count != b->row_count)
            abort();
        for (size_t row = 0; row < a->row_count; row++)
            if (a->rows[row].line != b->rows[row].line ||
                strcmp(a->rows[row].file, b->rows[row].file) != 0)
                abort();
    }
}

void fuzz_perf_map(struct input input)
{
    CLEANUP(name_sources_deinit) struct name_sources whole = {0}, parts = {0};
    read_growing(&whole, &whole.perf_map.file, input, 1);
    read_growing(&parts, &parts.perf_map.file, input, 3);
    require_the_same(&whole.announcements[ANNOUNCER_PERF_MAP],
                     &parts.announcements[ANNOUNCER_PERF_MAP]);
}

void fuzz_jitdump(struct input input)
{
    CLEANUP(name_sources_deinit) struct name_sources whole = {0}, parts = {0};
    read_growing(&whole, &whole.jitdump.file, input, 1);
    read_growing(&parts, &parts.jitdump.file, input, 3);
    require_the_same(&whole.announcements[ANNOUNCER_JITDUMP],
                     &parts.announcements[ANNOUNCER_JITDUMP]);
}

// The input is a list of changes to an object file.
void fuzz_gdb_object(struct input input)
{
    file_copy(original_path(), "object", input);
    struct input file = file_get("object");
    CLEANUP(name_sources_deinit) struct name_sources sources = {0};
    struct announcements *functions = &sources.announcements[ANNOUNCER_GDB];
    struct gdb_object *object = *array_push(&sources.objects) =
        gdb_object_create((char *)file.bytes, file.size, 0, functions);
    for (size_t i = 0; i < MIN_OF(functions->all.count, (size_t)PROBED_FUNCTIONS); i++) {
        const struct announcement *function = &functions->all.items[i];
        for (uint64_t probe = 0; probe < PROBES_IN_FUNCTION; probe++) {
            uint64_t address =
                function->start + (function->end - function->start) * probe / PROBES_IN_FUNCTION;
            gdb_object_position(object, address);
            free(gdb_object_unwind_rules(object, address));
        }
    }
}

static bool read_list(void *context, uint64_t address, void *to, size_t size)
{
    return input_read(context, to, address, size);
}

static void take_object(void *context, uint64_t address, uint64_t size)
{
    (void)context, (void)address;
    if (size > GDB_JIT_LARGEST_OBJECT)
        abort();
}

// Each byte of the input is a word of the compiler's memory, so that most pointers lead somewhere.
void fuzz_gdb_list(struct input input)
{
    uint64_t words[UINT8_MAX + 1] = {0};
    struct input memory = {(const char *)words, sizeof words};
    struct gdb_jit_list list = {0};
    words[0] = 1 | UINT64_C(1) << 32; // the descriptor's version, and the action of registering
    for (size_t i = 0; i < input.size; i++) {
        words[1 + i % UINT8_MAX] = (uint8_t)input.bytes[i] % 32 * sizeof *words;
        gdb_jit_take_new(&list, &(struct gdb_jit_reader){read_list, take_object, &memory});
    }
}
