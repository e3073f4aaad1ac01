// A program that wants its code in huge pages copies it to memory that has no file, or only a
// deleted one, and puts that in the place of the original. The file's other segments stay mapped on
// one side or both. They tell where the file was loaded, and so which addresses are its code.
#include "symbols/process_maps.h"

#include <fcntl.h>

#include "base/cleanup.h"
#include "base/text.h"
#include "symbols/elf_file.h"

void process_maps_deinit(process_maps *maps)
{
    array_for_each (mapping, maps)
        free(mapping->path);
    array_deinit(maps);
}

static int open_if_mapped(char *path, const struct maps_line *mapping)
{
    struct stat status;
    int fd = open(path, O_PATH | O_CLOEXEC);
    free(path);
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_ino == mapping->inode)
        return fd;
    cleanup_close(&fd);
    return -1;
}

// The last two reach a file that a build has replaced, or whose name holds a line end.
int process_maps_locate(pid_t pid, const struct maps_line *mapping)
{
    pid_t tid = proc_live_thread(pid);
    int fd = open_if_mapped(text_format("/proc/%d/root%s", tid, mapping->path), mapping);
    if (fd < 0)
        fd = open_if_mapped(text_format("/proc/%d/exe", tid), mapping);
    if (fd < 0)
        fd = open_if_mapped(text_format("/proc/%d/map_files/%jx-%jx", tid,
                                        (uintmax_t)mapping->start, (uintmax_t)mapping->end),
                            mapping);
    return fd;
}

static bool may_be_copy(const struct maps_line *mapping)
{
    return mapping->executable &&
           (mapping->inode ? path_is_deleted(mapping->path) : strcmp(mapping->path, "[vdso]") != 0);
}

// Of the first file on one side of a copy, the mapping that is farthest from it. NULL if none.
static const struct maps_line *far_end_of_neighbour(const process_maps *maps, size_t copy, int step)
{
    const struct maps_line *farthest = NULL;
    for (size_t i = copy + (size_t)step; i < maps->count; i += (size_t)step) {
        const struct maps_line *mapping = &maps->items[i];
        if (!mapping->inode || mapping->inode == maps->items[copy].inode)
            continue;
        if (farthest && mapping->inode != farthest->inode)
            break;
        farthest = mapping;
    }
    return farthest;
}

// The file on one side of a copy. Many mappings of generated code may share one.
struct neighbour {
    const struct maps_line *anchor;
    struct elf_file *file; // NULL if it is not a loaded ELF file
    uint64_t bias;         // from link-time addresses to the process's
};

// The anchor must be the start of the file's first segment, or the end of its last.
static bool find_bias(struct neighbour *neighbour, bool is_below)
{
    const struct maps_line *anchor = neighbour->anchor;
    uint64_t page = (uint64_t)getpagesize();
    GElf_Phdr segment, outermost = {0};
    for (int i = 0; gelf_getphdr(neighbour->file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && segment.p_filesz && !(is_below && outermost.p_filesz))
            outermost = segment;
    neighbour->bias = anchor->start - anchor->file_offset + outermost.p_offset - outermost.p_vaddr;
    return is_below ? anchor->file_offset == ALIGN_DOWN(outermost.p_offset, page)
                    : anchor->file_offset + anchor->end - anchor->start ==
                          ALIGN_UP(outermost.p_offset + outermost.p_filesz, page);
}

static void neighbour_move_to(struct neighbour *neighbour, pid_t pid,
                              const struct maps_line *anchor, bool is_below)
{
    if (anchor == neighbour->anchor)
        return;
    elf_file_close(neighbour->file);
    *neighbour = (struct neighbour){.anchor = anchor};
    CLEANUP_CLOSE int located = anchor ? process_maps_locate(pid, anchor) : -1;
    if (located < 0)
        return;
    CLEANUP_FREE char *path = text_format("/proc/self/fd/%d", located);
    error_destroy(elf_file_open(path, &neighbour->file));
    if (neighbour->file && !find_bias(neighbour, is_below))
        elf_file_close(TAKE(neighbour->file));
}

// A copy may be rounded up to whole huge pages, and is then cut down to the code.
static bool give_back(struct maps_line *copy, const struct neighbour *neighbour)
{
    if (!neighbour->file)
        return false;
    uint64_t page = (uint64_t)getpagesize();
    array_for_each (segment, &neighbour->file->code_segments) {
        uint64_t address = neighbour->bias + segment->p_vaddr;
        uint64_t start = MAX_OF(copy->start, ALIGN_DOWN(address, page));
        uint64_t end = MIN_OF(copy->end, ALIGN_UP(address + segment->p_filesz, page));
        if (start >= end)
            continue;
        free(copy->path);
        *copy = (struct maps_line){.start = start,
                                   .end = end,
                                   .file_offset = segment->p_offset + start - address,
                                   .inode = neighbour->anchor->inode,
                                   .executable = true,
                                   .path = text_copy(neighbour->anchor->path)};
        return true;
    }
    return false;
}

static void give_back_copies(process_maps *maps, pid_t pid)
{
    struct neighbour below = {0}, above = {0};
    for (size_t i = 0; i < maps->count; i++) {
        if (!may_be_copy(&maps->items[i]))
            continue;
        neighbour_move_to(&below, pid, far_end_of_neighbour(maps, i, -1), true);
        if (give_back(&maps->items[i], &below))
            continue;
        neighbour_move_to(&above, pid, far_end_of_neighbour(maps, i, 1), false);
        give_back(&maps->items[i], &above);
    }
    elf_file_close(below.file);
    elf_file_close(above.file);
}

static void read_through(process_maps *maps, pid_t tid)
{
    CLEANUP_FCLOSE FILE *file = proc_open_stream(tid, "maps");
    CLEANUP_FREE char *line = NULL;
    for (size_t size = 0; file && getline(&line, &size, file) > 0;) {
        struct maps_line *mapping = array_push(maps);
        *mapping = proc_parse_maps_line(line);
        mapping->path = text_copy(mapping->path);
    }
}

process_maps process_maps_read(pid_t pid)
{
    process_maps maps = {0};
    // The thread that was chosen may end before it is asked.
    for (pid_t tid = pid, tried = 0; tid != tried; tid = proc_live_thread(pid)) {
        read_through(&maps, tried = tid);
        if (maps.count)
            break;
    }
    give_back_copies(&maps, pid);
    return maps;
}
