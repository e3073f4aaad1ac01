#include "sources/machine_cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>

#include "base/cleanup.h"
#include "base/macros.h"
#include "base/map.h"

#define LARGEST_FIGURE 1e18

// A folder of this user's alone, or NULL if another has it.
static const char *temporary_folder(struct arena *arena)
{
    const char *temporary = getenv("TMPDIR");
    const char *folder = arena_format(arena, "%s/fathom-cache-%u",
                                      temporary && *temporary ? temporary : "/tmp", geteuid());
    struct stat status;
    return lstat(folder, &status) != 0 || status.st_uid == geteuid() ? folder : NULL;
}

// It may be NULL.
static const char *root_folder(struct arena *arena)
{
    const char *own = getenv("FATHOM_CACHE_DIR"), *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (own && *own)
        return own;
    if (cache && *cache)
        return arena_format(arena, "%s/fathom", cache);
    if (home && *home && access(home, W_OK) == 0)
        return arena_format(arena, "%s/.cache/fathom", home);
    return temporary_folder(arena);
}

// It is the real machine that is measured, whatever FATHOM_SYSFS_ROOT says.
static const char *machine_folder(const char *root, struct arena *arena)
{
    static const char *const traits[] = {
        "modalias",
        "present",
        "cpu0/regs/identification/midr_el1",
        "cpu0/cpufreq/cpuinfo_max_freq",
        "cpu0/cache/index3/size",
    };
    struct sysinfo system = {0};
    sysinfo(&system);
    // The kernel reserves a little more or less at each boot.
    const char *all =
        arena_format(arena, "%.0f GiB", (double)system.totalram * system.mem_unit / 0x1p30);
    for (size_t i = 0; i < COUNT_OF(traits); i++) {
        char line[4096] = "";
        CLEANUP_FCLOSE FILE *file =
            fopen(arena_format(arena, "/sys/devices/system/cpu/%s", traits[i]), "re");
        if (file && fgets(line, sizeof line, file))
            all = arena_format(arena, "%s %s", all, line);
    }
    return arena_format(arena, "%s/machine-%016" PRIx64, root, map_key_of_text(all));
}

static void find_files(struct arena *arena, data_file_list *files)
{
    const char *root = root_folder(arena);
    if (root && access(root, F_OK) == 0)
        error_destroy(data_folder_read(machine_folder(root, arena), arena, files));
}

static bool parse_file(struct data_file *file, struct arena *arena, data_section_handler *handle,
                       void *context)
{
    struct error *error =
        data_files_parse(&(data_file_list){.items = file, .count = 1}, arena, handle, context);
    error_destroy(error);
    return !error;
}

static struct error *make_folders(const char *path)
{
    CLEANUP_FREE char *copy = text_copy(path);
    for (char *slash = copy; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(copy, 0700) != 0 && errno != EEXIST)
            return error_from_errno(errno, "cannot create %s", copy);
    }
    return NULL;
}

// Other nodes may be reading it.
static struct error *write_path(const char *path, const char *text, struct arena *arena)
{
    TRY(make_folders(path));
    char *draft = arena_keep(arena, text_format("%s.XXXXXX", path));
    CLEANUP_CLOSE int fd = mkstemp(draft);
    if (fd >= 0 && fchmod(fd, 0644) == 0 && dprintf(fd, "%s", text) >= 0 &&
        rename(draft, path) == 0)
        return NULL;
    struct error *error = error_from_errno(errno, "cannot write %s", path);
    unlink(draft);
    return error;
}

static struct error *write_file(const char *name, const char *text, struct arena *arena)
{
    const char *root = root_folder(arena);
    if (!root)
        return error_create("there is no folder to write to");
    return write_path(arena_format(arena, "%s/%s", machine_folder(root, arena), name), text, arena);
}

static struct error *read_numbers(const struct data_section *section, const char *kind,
                                  const char *const *keys, size_t count, double *numbers)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(section->kind, kind) != 0 || !data_section_find(section, keys[i]))
            return error_create("it is damaged");
        TRY(data_section_number(section, keys[i], LARGEST_FIGURE, &numbers[i]));
    }
    return NULL;
}

static struct error *read_roof(void *context, const struct data_section *section)
{
    static const char *const keys[] = {"vector_bits", "fma",      "cache_bytes",
                                       "data_bytes",  "one_core", "all_cores",
                                       "cores",       "busy",     "cpus"};
    double numbers[COUNT_OF(keys)] = {0};
    TRY(read_numbers(section, "roof", keys, COUNT_OF(keys), numbers));
    struct roof roof = {
        .name = section->name,
        .vector_bits = (unsigned)(uint64_t)numbers[0],
        .fma = numbers[1] > 0,
        .cache_bytes = (uint64_t)numbers[2],
        .data_bytes = (uint64_t)numbers[3],
        .kernel = data_section_text(section, "kernel", ""),
        .one_core = numbers[4],
        .all_cores = numbers[5],
        .cores = (unsigned)(uint64_t)numbers[6],
        .busy = numbers[7] > 0,
        .cpus = (unsigned)(uint64_t)numbers[8],
    };
    *array_push((roof_list *)context) = roof;
    return roof.one_core >= 1 && roof.all_cores >= 1 && roof.cores && roof.cpus
               ? NULL
               : error_create("it is damaged");
}

void machine_cache_read_roofs(unsigned cores, struct arena *arena, roof_list *roofs)
{
    CLEANUP(data_file_list_deinit) data_file_list files = {0};
    find_files(arena, &files);
    array_for_each (file, &files) {
        roof_list found = {0};
        bool is_sound = parse_file(file, arena, read_roof, &found) && found.count;
        if (is_sound && (cores ? found.items[0].cores == cores
                               : !roofs->count || found.items[0].cores > roofs->items[0].cores)) {
            array_deinit(roofs);
            *roofs = found;
        } else {
            array_deinit(&found);
        }
    }
}

struct error *machine_cache_write_roofs(const roof_list *roofs)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const char *text = "# Measured by fathom peak.\n";
    array_for_each (roof, roofs)
        text = arena_format(&arena,
                            "%s\n[roof %s]\nvector_bits = %u\nfma = %d\ncache_bytes = %" PRIu64
                            "\ndata_bytes = %" PRIu64 "\nkernel = %s\none_core = %.0f\n"
                            "all_cores = %.0f\ncores = %u\ncpus = %u\nbusy = %d\n",
                            text, roof->name, roof->vector_bits, roof->fma, roof->cache_bytes,
                            roof->data_bytes, roof->kernel, roof->one_core, roof->all_cores,
                            roof->cores, roof->cpus, roof->busy);
    return write_file(arena_format(&arena, "peak-%u.ini", roofs->items[0].cores), text, &arena);
}

// The cache's own file, and the one that stands in for it. Either may be NULL. The number in the
// name goes up when a figure changes its meaning.
static void calibration_paths(struct arena *arena, const char *paths[2])
{
    const char *root = root_folder(arena), *temporary = temporary_folder(arena);
    const char *own = arena_format(arena, "%s/calibration-1", machine_folder("", arena));
    paths[0] = root ? arena_format(arena, "%s%s", root, own) : NULL;
    paths[1] = root && temporary
                   ? arena_format(arena, "%s%s-%016" PRIx64, temporary, own, map_key_of_text(root))
                   : NULL;
}

// It ends with a checksum, since a figure that is only wrong would mislead every diagnosis.
static char *calibration_text(const struct cached_calibration *cached)
{
    char *text = NULL;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        return text_copy("");
    fprintf(file, "measured_unix = %" PRId64 "\nattempts = %d\nfinished = %d\n",
            cached->measured_unix, cached->attempts, cached->finished);
    for (size_t i = 0; i < calibration_figure_count(); i++)
        fprintf(file, "%s = %.10g\n", calibration_figure_name(i),
                calibration_figure(&cached->figures, i));
    (void)fflush(file);
    fprintf(file, "checksum = %016" PRIx64 "\n", map_key_of_text(text));
    (void)fclose(file);
    return text;
}

static double next_value(char **text)
{
    char *sign = strchr(*text, '=');
    double value = sign ? strtod(sign + 1, text) : 0;
    return value > 0 && value < LARGEST_FIGURE ? value : 0;
}

// A file is sound if writing what was read from it would give the same text.
static bool read_calibration(const char *path, struct arena *arena,
                             struct cached_calibration *cached)
{
    char *text = NULL;
    error_destroy(data_text_read(path, arena, &text));
    if (!text)
        return false;
    char *rest = text;
    *cached = (struct cached_calibration){.measured_unix = (int64_t)next_value(&rest)};
    cached->attempts = (int)MIN_OF(next_value(&rest), 1000);
    cached->finished = next_value(&rest) > 0;
    for (size_t i = 0; i < calibration_figure_count(); i++)
        calibration_set_figure(&cached->figures, i, next_value(&rest));
    CLEANUP_FREE char *again = calibration_text(cached);
    return strcmp(text, again) == 0;
}

bool machine_cache_read_calibration(struct cached_calibration *cached)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const char *paths[2];
    calibration_paths(&arena, paths);
    *cached = (struct cached_calibration){0};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct cached_calibration found;
        if (paths[i] && read_calibration(paths[i], &arena, &found) &&
            found.attempts > cached->attempts)
            *cached = found;
    }
    return cached->attempts;
}

struct error *machine_cache_write_calibration(const struct cached_calibration *cached)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP_FREE char *text = calibration_text(cached);
    const char *paths[2];
    calibration_paths(&arena, paths);
    struct error *error = paths[0] ? write_path(paths[0], text, &arena)
                                   : error_create("there is no folder to write to");
    if (!error || !paths[1])
        return error;
    error_destroy(error);
    return write_path(paths[1], text, &arena);
}

int machine_cache_open_for_calibration(void)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const char *paths[2];
    calibration_paths(&arena, paths);
    int fd = -1;
    for (size_t i = 0; i < COUNT_OF(paths) && paths[i] && fd < 0; i++) {
        error_destroy(make_folders(paths[i]));
        fd = open(arena_format(&arena, "%.*s", (int)(strrchr(paths[i], '/') - paths[i]), paths[i]),
                  O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    }
    return fd;
}

// A background holds only for the counters that took it.
static const char *background_name(const struct controllers *controllers, struct arena *arena)
{
    const char *all =
        arena_format(arena, "%s %s", getenv("FATHOM_SYSFS_ROOT") ?: "", controllers->name);
    array_for_each (channel, &controllers->channels)
        if (!channel->problem)
            all = arena_format(arena, "%s %d.%d %g", all, channel->socket, channel->number,
                               channel->bytes[0]);
    return arena_format(arena, "background-%016" PRIx64 ".ini", map_key_of_text(all));
}

static struct error *read_point(void *context, const struct data_section *section)
{
    static const char *const keys[] = {"cpus", "seconds",           "least",
                                       "most", "most_in_a_channel", "busy"};
    double numbers[COUNT_OF(keys)] = {0};
    TRY(read_numbers(section, "background", keys, COUNT_OF(keys), numbers));
    *array_push((background *)context) = (struct background_point){
        .cpus = (unsigned)(uint64_t)numbers[0],
        .seconds = numbers[1],
        .least = numbers[2],
        .most = numbers[3],
        .most_in_a_channel = numbers[4],
        .busy = numbers[5] > 0,
    };
    return NULL;
}

void machine_cache_read_background(const struct controllers *controllers, background *points)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    CLEANUP(data_file_list_deinit) data_file_list files = {0};
    find_files(&arena, &files);
    const char *name = background_name(controllers, &arena);
    array_for_each (file, &files)
        if (strcmp(basename(file->path), name) == 0 &&
            !parse_file(file, &arena, read_point, points))
            array_deinit(points);
}

struct error *machine_cache_write_background(const struct controllers *controllers,
                                             const background *points)
{
    CLEANUP(arena_deinit) struct arena arena = {0};
    const char *text = "# Measured by fathom mem, in bytes a second.\n";
    array_for_each (point, points)
        text = arena_format(&arena,
                            "%s\n[background load]\ncpus = %u\nseconds = %g\nleast = %.0f\n"
                            "most = %.0f\nmost_in_a_channel = %.0f\nbusy = %d\n",
                            text, point->cpus, point->seconds, point->least, point->most,
                            point->most_in_a_channel, point->busy);
    return write_file(background_name(controllers, &arena), text, &arena);
}
