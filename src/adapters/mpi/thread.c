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

void *mpi_scratch(size_t size)
{
    struct mpi_thread *thread = mpi_thread();
    if (!thread)
        return NULL;
    if (size > thread->scratch_size) {
        thread->scratch = mpi_allocate(2 * size);
        thread->scratch_size = thread->scratch ? 2 * size : 0;
    }
    return thread->scratch;
}
