#include "top/watch/mappings.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/proc.h"

void mappings_deinit(struct mappings *mappings)
{
    array_for_each (mapping, &mappings->all)
        free(mapping->path);
    array_deinit(&mappings->all);
    mappings->round = 0;
}

void mappings_read(struct mappings *mappings, pid_t pid, uint64_t round)
{
    CLEANUP_FCLOSE FILE *maps = proc_open_stream(pid, "maps");
    CLEANUP_FREE char *line = NULL;
    size_t size = 0;
    mappings_deinit(mappings);
    mappings->round = round;
    while (maps && getline(&line, &size, maps) > 0) {
        struct maps_line mapping = proc_parse_maps_line(line);
        // The translator maps a program's code without the right to execute it.
        if (mapping.executable || mapping.inode)
            *array_push(&mappings->all) = (struct mapping){
                .start = mapping.start,
                .end = mapping.end,
                .file_offset = mapping.file_offset,
                .inode = mapping.inode,
                .path = text_copy(mapping.path),
            };
    }
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct mapping *mapping = item;
    return (address >= mapping->end) - (address < mapping->start);
}

struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
    return mappings->all.count ? bsearch(&address, mappings->all.items, mappings->all.count,
                                         sizeof(struct mapping), compare_address)
                               : NULL;
}

static int open_if_mapped(char *path, const struct mapping *mapping)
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
int mapping_locate(const struct mapping *mapping, pid_t pid)
{
    int fd = open_if_mapped(text_format("/proc/%d/root%s", pid, mapping->path), mapping);
    if (fd < 0)
        fd = open_if_mapped(text_format("/proc/%d/exe", pid), mapping);
    if (fd < 0)
        fd = open_if_mapped(text_format("/proc/%d/map_files/%jx-%jx", pid,
                                        (uintmax_t)mapping->start, (uintmax_t)mapping->end),
                            mapping);
    return fd;
}
