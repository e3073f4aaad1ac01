/* Compile this into a UPC program, and link it with -lfathom-gasp. It tells fathom what only UPC
 * code can know: the thread's number, who owns shared memory, and this compiler's event tags. */
#include <gasp.h>
#include <gasp_upc.h>
#include <stddef.h>
#include <upc.h>

#pragma pupc off

gasp_context_t fathom_gasp_start(int thread, int threads, int (*owner)(const void *),
                                 unsigned first_user_tag, unsigned last_user_tag);
void fathom_gasp_name_tag(gasp_context_t context, const char *name, unsigned tag);

static int owner(const void *pointer_to_shared)
{
    return (int)upc_threadof(*(shared void *const *)pointer_to_shared);
}

#define TAG(name) fathom_gasp_name_tag(context, #name, (name))

gasp_context_t gasp_init(gasp_model_t model, int *argc, char ***argv)
{
    gasp_context_t context = fathom_gasp_start(MYTHREAD, THREADS, owner, (GASP_UPC_USEREVT_START),
                                               (GASP_UPC_USEREVT_END));
    (void)model, (void)argc, (void)argv;
#ifdef GASP_UPC_COLLECTIVE_EXIT
    TAG(GASP_UPC_COLLECTIVE_EXIT);
#endif
#ifdef GASP_UPC_NONCOLLECTIVE_EXIT
    TAG(GASP_UPC_NONCOLLECTIVE_EXIT);
#endif
#ifdef GASP_UPC_NOTIFY
    TAG(GASP_UPC_NOTIFY);
#endif
#ifdef GASP_UPC_WAIT
    TAG(GASP_UPC_WAIT);
#endif
#ifdef GASP_UPC_BARRIER
    TAG(GASP_UPC_BARRIER);
#endif
#ifdef GASP_UPC_FENCE
    TAG(GASP_UPC_FENCE);
#endif
#ifdef GASP_UPC_FORALL
    TAG(GASP_UPC_FORALL);
#endif
#ifdef GASP_UPC_GLOBAL_ALLOC
    TAG(GASP_UPC_GLOBAL_ALLOC);
#endif
#ifdef GASP_UPC_ALL_ALLOC
    TAG(GASP_UPC_ALL_ALLOC);
#endif
#ifdef GASP_UPC_ALLOC
    TAG(GASP_UPC_ALLOC);
#endif
#ifdef GASP_UPC_FREE
    TAG(GASP_UPC_FREE);
#endif
#ifdef GASP_UPC_GLOBAL_LOCK_ALLOC
    TAG(GASP_UPC_GLOBAL_LOCK_ALLOC);
#endif
#ifdef GASP_UPC_ALL_LOCK_ALLOC
    TAG(GASP_UPC_ALL_LOCK_ALLOC);
#endif
#ifdef GASP_UPC_LOCK_FREE
    TAG(GASP_UPC_LOCK_FREE);
#endif
#ifdef GASP_UPC_LOCK
    TAG(GASP_UPC_LOCK);
#endif
#ifdef GASP_UPC_LOCK_ATTEMPT
    TAG(GASP_UPC_LOCK_ATTEMPT);
#endif
#ifdef GASP_UPC_UNLOCK
    TAG(GASP_UPC_UNLOCK);
#endif
#ifdef GASP_UPC_MEMCPY
    TAG(GASP_UPC_MEMCPY);
#endif
#ifdef GASP_UPC_MEMGET
    TAG(GASP_UPC_MEMGET);
#endif
#ifdef GASP_UPC_MEMPUT
    TAG(GASP_UPC_MEMPUT);
#endif
#ifdef GASP_UPC_MEMSET
    TAG(GASP_UPC_MEMSET);
#endif
#ifdef GASP_UPC_GET
    TAG(GASP_UPC_GET);
#endif
#ifdef GASP_UPC_PUT
    TAG(GASP_UPC_PUT);
#endif
#ifdef GASP_UPC_NB_GET_INIT
    TAG(GASP_UPC_NB_GET_INIT);
#endif
#ifdef GASP_UPC_NB_PUT_INIT
    TAG(GASP_UPC_NB_PUT_INIT);
#endif
#ifdef GASP_UPC_NB_SYNC
    TAG(GASP_UPC_NB_SYNC);
#endif
#ifdef GASP_UPC_ALL_BROADCAST
    TAG(GASP_UPC_ALL_BROADCAST);
#endif
#ifdef GASP_UPC_ALL_SCATTER
    TAG(GASP_UPC_ALL_SCATTER);
#endif
#ifdef GASP_UPC_ALL_GATHER
    TAG(GASP_UPC_ALL_GATHER);
#endif
#ifdef GASP_UPC_ALL_GATHER_ALL
    TAG(GASP_UPC_ALL_GATHER_ALL);
#endif
#ifdef GASP_UPC_ALL_EXCHANGE
    TAG(GASP_UPC_ALL_EXCHANGE);
#endif
#ifdef GASP_UPC_ALL_PERMUTE
    TAG(GASP_UPC_ALL_PERMUTE);
#endif
#ifdef GASP_UPC_ALL_REDUCE
    TAG(GASP_UPC_ALL_REDUCE);
#endif
#ifdef GASP_UPC_ALL_PREFIX_REDUCE
    TAG(GASP_UPC_ALL_PREFIX_REDUCE);
#endif
#ifdef GASP_BUPC_NB_TRYSYNC
    TAG(GASP_BUPC_NB_TRYSYNC);
#endif
#ifdef GASP_BUPC_NB_MEMGET_INIT
    TAG(GASP_BUPC_NB_MEMGET_INIT);
#endif
#ifdef GASP_BUPC_NB_MEMPUT_INIT
    TAG(GASP_BUPC_NB_MEMPUT_INIT);
#endif
#ifdef GASP_BUPC_NB_MEMCPY_INIT
    TAG(GASP_BUPC_NB_MEMCPY_INIT);
#endif
    return context;
}
