#include "adapters/mpi/thread.h"

#include "runtime/monitor/monitor.h"

THREAD_LOCAL struct mpi_thread *mpi_own_thread;
uint64_t cache_epoch = 1;

void *mpi_allocate(size_t size)
{
    if (!monitor_attach())
        return NULL;
    monitor_lock();
    void *memory = monitor_allocate(size);
    monitor_unlock();
    return memory;
}
