// FATHOM_FUZZ_TARGET names the target, and FATHOM_FUZZ_ORIGINAL what it starts from.
#include "fuzz.h"

#include <err.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"

static const struct {
    const char *name;
    void (*run)(struct input input);
} targets[] = {
#define X(name) {#name, fuzz_##name},
    FUZZ_TARGETS(X)
#undef X
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    const char *name = getenv("FATHOM_FUZZ_TARGET") ?: "";
    CLEANUP_FREE char *copy = memcpy(memory_zeroed(size + 1, 1), bytes, size);
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        if (strcmp(name, targets[i].name) == 0) {
            targets[i].run((struct input){copy, size});
            return 0;
        }
    }
    errx(2, "FATHOM_FUZZ_TARGET names no target");
}

void file_put(const char *path, struct input contents)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        CLEANUP_FREE char *folder = text_format("%.*s", (int)(slash - path), path);
        mkdir(folder, S_IRWXU);
    }
    // Emptying a file that exists makes some file systems write it to the disk.
    unlink(path);
    FILE *file = fopen(path, "we");
    if (!file || fwrite(contents.bytes, 1, contents.size, file) != contents.size || fclose(file))
        err(2, "%s", path);
}

struct input file_get(const char *path)
{
    CLEANUP_FCLOSE FILE *file = fopen(path, "re");
    struct stat status;
    if (!file || fstat(fileno(file), &status) != 0)
        err(2, "%s", path);
    char *bytes = memory_zeroed((size_t)status.st_size + 1, 1);
    return (struct input){bytes, fread(bytes, 1, (size_t)status.st_size, file)};
}

const char *original_path(void)
{
    const char *path = getenv("FATHOM_FUZZ_ORIGINAL");
    if (!path)
        errx(2, "this target needs FATHOM_FUZZ_ORIGINAL");
    return path;
}

uint64_t input_take(struct input *input, size_t size)
{
    uint64_t number = 0;
    size = MIN_OF(size, input->size);
    memcpy(&number, input->bytes, size);
    input->bytes += size;
    input->size -= size;
    return number;
}

bool input_read(void *input, void *to, uint64_t from, size_t size)
{
    const struct input *memory = input;
    if (from > memory->size || size > memory->size - from)
        return false;
    memcpy(to, memory->bytes + from, size);
    return true;
}

uint64_t input_take_damaged(struct input *input, uint64_t old)
{
    uint64_t how = input_take(input, 1), amount = input_take(input, 1);
    uint64_t bit = (uint64_t)1 << amount % 64;
    const uint64_t choices[] = {0,          UINT64_MAX, INT64_MAX, INT32_MAX,   UINT32_MAX, bit,
                                amount % 8, amount,     old ^ bit, old + 1,     old - 1,    old + 8,
                                old * 2,    old / 2,    -old,      old + amount};
    return choices[how % COUNT_OF(choices)];
}

static void damage_bytes(struct input input, char *file, size_t size)
{
    static const char zeros[16];
    ARRAY(size_t) used = {0};
    for (size_t at = 0; at + sizeof zeros <= size; at += sizeof zeros)
        if (memcmp(file + at, zeros, sizeof zeros) != 0)
            *array_push(&used) = at;
    while (used.count && input.size) {
        // Headers are at the start, and are a small part of the whole.
        uint64_t shape = input_take(&input, 1);
        size_t reach = shape & 0xc0 ? used.count : MIN_OF(used.count, (size_t)64);
        size_t width = (size_t)1 << shape % 4;
        char *place = file + used.items[input_take(&input, 3) % reach] +
                      ALIGN_DOWN((size_t)(shape / 4 % sizeof zeros), width);
        uint64_t value = 0;
        memcpy(&value, place, width);
        value = input_take_damaged(&input, value);
        memcpy(place, &value, width);
    }
    array_deinit(&used);
}

struct stretch {
    off_t offset;
    size_t size;
};

// Ledgers are mostly holes, and far larger than memory.
void file_copy(const char *from, const char *to, struct input damage)
{
    file_put(to, (struct input){"", 0});
    CLEANUP_CLOSE int in = open(from, O_RDONLY | O_CLOEXEC);
    CLEANUP_CLOSE int out = open(to, O_WRONLY | O_CLOEXEC);
    if (ftruncate(out, lseek(in, 0, SEEK_END)) != 0)
        err(2, "%s", from);
    ARRAY(struct stretch) stretches = {0};
    CLEANUP_FREE char *bytes = NULL;
    size_t size = 0;
    for (off_t start, end = 0; (start = lseek(in, end, SEEK_DATA)) >= 0;) {
        end = lseek(in, start, SEEK_HOLE);
        size_t more = (size_t)(end - start);
        *array_push(&stretches) = (struct stretch){start, more};
        bytes = memory_resize(bytes, size + more, 1);
        if (pread(in, bytes + size, more, start) != end - start)
            err(2, "%s", from);
        size += more;
    }
    damage_bytes(damage, bytes, size);
    const char *next = bytes;
    array_for_each (stretch, &stretches) {
        if (pwrite(out, next, stretch->size, stretch->offset) < 0)
            err(2, "%s", to);
        next += stretch->size;
    }
    array_deinit(&stretches);
}

const struct catalog *usual_catalog(void)
{
    static struct catalog *catalog;
    if (!catalog &&
        !accepted(catalog_load_folders((const char *[]){FATHOM_DATA_DIR, "data"}, 2, &catalog)))
        errx(2, "fathom's own data files do not load");
    return catalog;
}

bool accepted(struct error *error)
{
    if (!error)
        return true;
    if (!*error->message)
        abort();
    error_destroy(error);
    return false;
}
