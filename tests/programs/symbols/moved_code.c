// Usage: moved_code WAY MILLISECONDS
// Puts a copy in the place of the segment that holds `burn`, as loaders for huge pages do, prints
// the pid and calls it. The ways are:
//   mremap  an anonymous copy is moved there
//   file    a copy in a file with no name is mapped there
//   refill  new memory is mapped there and then filled; `burn` must be in a library
//   other   as refill, but other code takes the place of `burn`
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void burn(long milliseconds);

static char *start;
static size_t size;

static int find_segment(struct dl_phdr_info *object, size_t info_size, void *code)
{
    (void)info_size;
    size_t page = (size_t)getpagesize();
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        size_t address = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (size_t)code - address < segment->p_memsz) {
            start = (char *)(address / page * page);
            size = (address % page + segment->p_memsz + page - 1) / page * page;
        }
    }
    return 0;
}

static void *map_anonymous(void *place, int protection, int flags)
{
    return mmap(place, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
}

static void *move(const char *way)
{
    char *copy = memcpy(map_anonymous(NULL, PROT_READ | PROT_WRITE, 0), start, size);
    if (!strcmp(way, "mremap")) {
        mprotect(copy, size, PROT_READ | PROT_EXEC);
        return mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start);
    }
    if (!strcmp(way, "file")) {
        int fd = memfd_create("text", 0);
        return write(fd, copy, size) < 0
                   ? NULL
                   : mmap(start, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, fd, 0);
    }
    memcpy(map_anonymous(start, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_FIXED), copy, size);
    static const unsigned char add_and_return[] = {0xf2, 0x0f, 0x58, 0xc0, 0xc3};
    if (!strcmp(way, "other"))
        memcpy((void *)burn, add_and_return, sizeof add_and_return);
    mprotect(start, size, PROT_READ | PROT_EXEC);
    return start;
}

int main(int argc, char **argv)
{
    dl_iterate_phdr(find_segment, (void *)burn);
    if (argc < 3 || move(argv[1]) != start)
        return 1;
    dprintf(STDOUT_FILENO, "%d\n", getpid());
    burn(strtol(argv[2], NULL, 10));
    _exit(0);
}
