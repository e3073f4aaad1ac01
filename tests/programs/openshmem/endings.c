// Usage: endings start_pes|global_exit
#include <shmem.h>
#include <string.h>

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "start_pes") == 0) {
        start_pes(0);
        shfree(shmalloc(8));
        return 0;
    }
    shmem_init();
    shmem_barrier_all();
    if (shmem_my_pe() == 1)
        shmem_global_exit(3);
    shmem_barrier_all();
    return 0;
}
