#include "top/watch/mappings.h"

#include "base/cleanup.h"

void mappings_deinit(struct mappings *mappings)
{
    array_for_each (mapping, &mappings->all)
        free(mapping->line.path);
    array_deinit(&mappings->all);
    mappings->round = 0;
}

void mappings_read(struct mappings *mappings, pid_t pid, uint64_t round)
{
    CLEANUP(process_maps_deinit) process_maps maps = process_maps_read(pid);
    mappings_deinit(mappings);
    mappings->round = round;
    array_for_each (line, &maps) {
        // The translator maps a program's code without the right to execute it.
        if (line->executable || line->inode) {
            array_push(&mappings->all)->line = *line;
            line->path = NULL;
        }
    }
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct mapping *mapping = item;
    return (address >= mapping->line.end) - (address < mapping->line.start);
}

struct mapping *mappings_find(const struct mappings *mappings, uint64_t address)
{
    return mappings->all.count ? bsearch(&address, mappings->all.items, mappings->all.count,
                                         sizeof(struct mapping), compare_address)
                               : NULL;
}
