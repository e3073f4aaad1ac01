#include "top/watch/code_files.h"

#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/proc.h"
#include "symbols/symbolizer.h"
#include "top/watch/shortage.h"
#include "top/watch/stretch.h"

enum {
    FEWEST_SAMPLES = 5,
    KEPT_ROUNDS = 30,
    DESCRIPTORS_PER_FILE = 2, // with its debug file
};

struct known_address {
    struct code_mix mix;
    const char *function;
};

struct code_file {
    struct stat status;
    char *path;
    struct symbolizer *symbolizer;
    struct module *module;
    bool is_elf;        // not so a file in which a compiler keeps the code that it generates
    struct map indexes; // by offset
    ARRAY(struct known_address) addresses;
    uint64_t used_round;
};

// One task's samples, while they are looked up.
struct lookup {
    struct code_files *files;
    struct mappings *mappings;
    pid_t pid;
    pid_t tid;
    ARRAY(struct hot_function) functions;
};

static void code_file_destroy(struct code_file *file)
{
    symbolizer_destroy(file->symbolizer);
    map_deinit(&file->indexes);
    array_deinit(&file->addresses);
    free(file->path);
    free(file);
}

void code_files_deinit(struct code_files *files)
{
    array_for_each (file, &files->all)
        code_file_destroy(*file);
    array_deinit(&files->all);
}

void code_files_start_round(struct code_files *files, uint64_t round)
{
    uint64_t kept_rounds = files->lacked_descriptors ? 1 : KEPT_ROUNDS;
    size_t kept = 0;
    array_for_each (file, &files->all) {
        if (round - (*file)->used_round <= kept_rounds)
            files->all.items[kept++] = *file;
        else
            code_file_destroy(*file);
    }
    files->all.count = kept;
    files->round = round;
    files->lacked_descriptors = false;
}

static bool is_same_version(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino &&
           memcmp(&a->st_mtim, &b->st_mtim, sizeof a->st_mtim) == 0;
}

static struct code_file *find_file(struct code_files *files, const struct maps_line *mapping,
                                   pid_t pid)
{
    bool is_vdso = strcmp(mapping->path, "[vdso]") == 0;
    struct stat status = {0};
    CLEANUP_CLOSE int located = mapping->inode ? process_maps_locate(pid, mapping) : -1;
    if (!is_vdso && fstat(located, &status) != 0)
        return NULL;
    array_for_each (file, &files->all)
        if (is_same_version(&(*file)->status, &status))
            return *file;
    if (!descriptors_suffice(DESCRIPTORS_PER_FILE)) {
        files->lacked_descriptors = true;
        return NULL;
    }
    CLEANUP_FREE char *path =
        is_vdso ? text_copy(mapping->path) : text_format("/proc/self/fd/%d", located);
    struct code_file *file = *array_push(&files->all) = memory_zeroed(1, sizeof *file);
    file->status = status;
    file->path = text_copy(mapping->path);
    file->symbolizer = symbolizer_create();
    file->module = symbolizer_module(file->symbolizer, path, NULL, 0, clock_monotonic_ns());
    module_rename(file->module, file->path);
    file->is_elf = !module_problem(file->module);
    return file;
}

static size_t read_module(void *module, uint64_t offset, void *to, size_t size)
{
    return module_read(module, offset, to, size);
}

// Unlike sampling, this needs the right to trace the process.
static size_t read_memory(void *context, uint64_t address, void *to, size_t size)
{
    const struct lookup *lookup = context;
    CLEANUP_CLOSE int fd = proc_open(lookup->pid, lookup->tid, "mem");
    ssize_t got = pread(fd, to, size, (off_t)address);
    return got > 0 ? (size_t)got : 0;
}

static struct known_address know_address(struct code_file *file, uint64_t offset)
{
    bool added;
    uint64_t *index = map_insert(&file->indexes, offset, &added);
    if (added) {
        *index = file->addresses.count;
        *array_push(&file->addresses) = (struct known_address){
            stretch_mix(read_module, file->module, offset),
            module_function_name(file->module, offset),
        };
    }
    return file->addresses.items[*index];
}

static void count_function(struct lookup *lookup, const char *name, const char *module)
{
    array_for_each (function, &lookup->functions) {
        if (function->name == name) {
            function->share++;
            return;
        }
    }
    *array_push(&lookup->functions) = (struct hot_function){name, module, 1};
}

static struct code_mix look_up(struct lookup *lookup, uint64_t address)
{
    uint64_t round = lookup->files->round;
    if (!mappings_find(lookup->mappings, address) && lookup->mappings->round != round)
        mappings_read(lookup->mappings, lookup->pid, round);
    struct mapping *mapping = mappings_find(lookup->mappings, address);
    if (!mapping)
        return (struct code_mix){0};
    if (mapping->file_round != round) {
        mapping->file = find_file(lookup->files, &mapping->line, lookup->pid);
        mapping->file_round = round;
    }
    struct code_file *file = mapping->file;
    if (file)
        file->used_round = round;
    if (!file || !file->is_elf) {
        count_function(lookup, mapping->line.inode ? "[unknown]" : "[generated code]", "[unknown]");
        return stretch_mix(read_memory, lookup, address);
    }
    struct known_address known =
        know_address(file, address - mapping->line.start + mapping->line.file_offset);
    count_function(lookup, known.function, file->path);
    return known.mix;
}

static int compare_shares(const void *a, const void *b)
{
    return COMPARE(((const struct hot_function *)b)->share,
                   ((const struct hot_function *)a)->share);
}

const char *code_files_describe(struct code_files *files, struct mappings *mappings,
                                const address_list *addresses, struct task_row *row)
{
    if (addresses->count < FEWEST_SAMPLES)
        return "it ran too little in this interval to be sampled";
    struct lookup lookup = {files, mappings, row->pid, row->tid, {0}};
    struct code_mix sum = {0};
    array_for_each (address, addresses) {
        struct code_mix mix = look_up(&lookup, *address);
        sum.samples += mix.samples;
        sum.vector_samples += mix.vector_samples;
        sum.vector_instructions += mix.vector_instructions;
        sum.vector_elements += mix.vector_elements;
    }
    array_sort(&lookup.functions, compare_shares);
    for (size_t i = 0; i < MIN_OF(lookup.functions.count, HOT_FUNCTIONS); i++) {
        row->functions[i] = lookup.functions.items[i];
        row->functions[i].share /= (double)addresses->count;
    }
    array_deinit(&lookup.functions);
    if (2 * sum.samples < (double)addresses->count)
        return "most of the code that it ran could not be read";
    row->mix = sum;
    return NULL;
}
