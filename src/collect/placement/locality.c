#include "collect/placement/locality.h"

#include "base/cleanup.h"
#include "base/proc.h"

#define PAGE_SIZE_KEY " kernelpagesize_kB="

static size_t node_limit(const struct topology *topology)
{
    return (size_t)topology->nodes.items[topology->nodes.count - 1] + 1;
}

void locality_init(struct locality *locality, const struct topology *topology)
{
    locality->bytes = memory_zeroed(node_limit(topology), sizeof(uint64_t));
    locality->cpu_ns = memory_zeroed(node_limit(topology), sizeof(uint64_t));
}

void locality_deinit(struct locality *locality)
{
    free(locality->bytes);
    free(locality->cpu_ns);
}

// Nodes with no CPUs, such as high-bandwidth memory, are used on purpose and stay out of it.
static uint64_t total_of(const uint64_t *by_node, const struct topology *topology)
{
    uint64_t total = 0;
    array_for_each (node, &topology->nodes)
        total += by_node[*node];
    return total;
}

static void add_mapping(const char *line, uint64_t *bytes, size_t limit)
{
    const char *at = strstr(line, " anon=");
    const char *page_size = at ? strstr(at, PAGE_SIZE_KEY) : NULL;
    if (!page_size)
        return;
    uint64_t page_bytes = 1024 * strtoull(page_size + strlen(PAGE_SIZE_KEY), NULL, 10);
    for (char *end; (at = strstr(at, " N")); at = end) {
        size_t node = strtoul(at + 2, &end, 10);
        if (*end == '=' && node < limit)
            bytes[node] += page_bytes * strtoull(end + 1, NULL, 10);
    }
}

void locality_look(struct locality *locality, const struct topology *topology, pid_t pid)
{
    CLEANUP_FCLOSE FILE *file = proc_open_stream(proc_live_thread(pid), "numa_maps");
    CLEANUP_FREE uint64_t *bytes = memory_zeroed(node_limit(topology), sizeof *bytes);
    CLEANUP_FREE char *line = NULL;
    for (size_t capacity = 0; file && getline(&line, &capacity, file) > 0;)
        add_mapping(line, bytes, node_limit(topology));
    // The kernel may move pages later, so a later look wins unless much has been freed.
    if (2 * total_of(bytes, topology) > locality_bytes(locality, topology))
        memcpy(locality->bytes, bytes, node_limit(topology) * sizeof *bytes);
}

uint64_t locality_bytes(const struct locality *locality, const struct topology *topology)
{
    return total_of(locality->bytes, topology);
}

double locality_remote_share(const struct locality *locality, const struct topology *topology)
{
    double bytes = (double)total_of(locality->bytes, topology);
    double cpu_ns = (double)total_of(locality->cpu_ns, topology);
    double share = 0;
    for (size_t i = 0; bytes > 0 && cpu_ns > 0 && i < topology->nodes.count; i++) {
        int node = topology->nodes.items[i];
        share += MAX_OF(
            (double)locality->bytes[node] / bytes - (double)locality->cpu_ns[node] / cpu_ns, 0);
    }
    return share;
}
