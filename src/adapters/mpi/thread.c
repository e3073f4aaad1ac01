#include "adapters/mpi/thread.h"

#include "runtime/host/host.h"

THREAD_LOCAL struct mpi_thread *mpi_own_thread;
uint64_t cache_epoch = 1;

void *mpi_allocate(size_t size)
{
    if (!host_attach())
        return NULL;
    host_lock();
    void *memory = host_allocate(size);
    host_unlock();
    return memory;
}
