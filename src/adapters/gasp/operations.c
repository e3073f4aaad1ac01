// UPC's operations, and the bytes that their arguments describe.
#include <string.h>

#include "adapters/gasp/gasp.h"
#include "base/macros.h"

#define EVENT(macro, name, class, payload)                            \
    {                                                                 \
        "GASP_" #macro, {name, SITE_CLASS_##class}, PAYLOAD_##payload \
    }

const struct gasp_event gasp_events[] = {
    [EVENT_EXIT] = EVENT(UPC_COLLECTIVE_EXIT, "upc_exit", STARTUP, NONE),
    [EVENT_GLOBAL_EXIT] = EVENT(UPC_NONCOLLECTIVE_EXIT, "upc_global_exit", STARTUP, NONE),
    EVENT(UPC_NOTIFY, "upc_notify", SYNC, NONE),
    EVENT(UPC_WAIT, "upc_wait", BARRIER, NONE),
    EVENT(UPC_BARRIER, "upc_barrier", BARRIER, NONE),
    EVENT(UPC_FENCE, "upc_fence", SYNC, NONE),
    EVENT(UPC_FORALL, "upc_forall", LOOP, NONE),
    EVENT(UPC_GLOBAL_ALLOC, "upc_global_alloc", HEAP, NONE),
    EVENT(UPC_ALL_ALLOC, "upc_all_alloc", HEAP, NONE),
    EVENT(UPC_ALLOC, "upc_alloc", HEAP, NONE),
    EVENT(UPC_FREE, "upc_free", HEAP, NONE),
    EVENT(UPC_GLOBAL_LOCK_ALLOC, "upc_global_lock_alloc", HEAP, NONE),
    EVENT(UPC_ALL_LOCK_ALLOC, "upc_all_lock_alloc", HEAP, NONE),
    EVENT(UPC_LOCK_FREE, "upc_lock_free", HEAP, NONE),
    EVENT(UPC_LOCK, "upc_lock", LOCK, NONE),
    EVENT(UPC_LOCK_ATTEMPT, "upc_lock_attempt", LOCK, NONE),
    EVENT(UPC_UNLOCK, "upc_unlock", LOCK, NONE),
    EVENT(UPC_MEMCPY, "upc_memcpy", PUT, MEMCPY),
    EVENT(UPC_MEMGET, "upc_memget", GET, MEMGET),
    EVENT(UPC_MEMPUT, "upc_memput", PUT, MEMPUT),
    EVENT(UPC_MEMSET, "upc_memset", PUT, MEMSET),
    EVENT(UPC_GET, "upc_get", GET, GET),
    EVENT(UPC_PUT, "upc_put", PUT, PUT),
    EVENT(UPC_NB_GET_INIT, "upc_get_nb", GET, GET),
    EVENT(UPC_NB_PUT_INIT, "upc_put_nb", PUT, PUT),
    EVENT(UPC_NB_SYNC, "upc_sync", WAIT, NONE),
    EVENT(BUPC_NB_TRYSYNC, "upc_sync_attempt", WAIT, NONE),
    EVENT(BUPC_NB_MEMGET_INIT, "upc_memget_nb", GET, MEMGET),
    EVENT(BUPC_NB_MEMPUT_INIT, "upc_memput_nb", PUT, MEMPUT),
    EVENT(BUPC_NB_MEMCPY_INIT, "upc_memcpy_nb", PUT, MEMCPY_NB),
    EVENT(UPC_ALL_BROADCAST, "upc_all_broadcast", COLLECTIVE, BROADCAST),
    EVENT(UPC_ALL_SCATTER, "upc_all_scatter", COLLECTIVE, SCATTER),
    EVENT(UPC_ALL_GATHER, "upc_all_gather", COLLECTIVE, GATHER),
    EVENT(UPC_ALL_GATHER_ALL, "upc_all_gather_all", COLLECTIVE, GATHER_ALL),
    EVENT(UPC_ALL_EXCHANGE, "upc_all_exchange", COLLECTIVE, EXCHANGE),
    EVENT(UPC_ALL_PERMUTE, "upc_all_permute", COLLECTIVE, PERMUTE),
    EVENT(UPC_ALL_REDUCE, "upc_all_reduce", COLLECTIVE, NONE),
    EVENT(UPC_ALL_PREFIX_REDUCE, "upc_all_prefix_reduce", COLLECTIVE, NONE),
};

// A copy between shared arrays is a get when it fetches to the caller.
static const struct operation fetching_copy = {"upc_memcpy", SITE_CLASS_GET};
static const struct operation fetching_copy_nb = {"upc_memcpy_nb", SITE_CLASS_GET};

uint8_t gasp_event_number(const char *macro)
{
    for (size_t i = EVENT_UNKNOWN + 1; i < COUNT_OF(gasp_events); i++) {
        if (strcmp(gasp_events[i].macro, macro) == 0)
            return (uint8_t)i;
    }
    return EVENT_UNKNOWN;
}

static int owner(const struct gasp_context *context, const void *pointer_to_shared)
{
    return pointer_to_shared ? context->owner(pointer_to_shared) : -1;
}

struct gasp_traffic gasp_traffic_of(const struct gasp_context *context,
                                    const struct gasp_event *event, va_list arguments)
{
    const struct operation *operation = &event->operation;
    enum payload payload = event->payload;
    if (payload == PAYLOAD_NONE)
        return (struct gasp_traffic){operation, -1, 0, 0};
    if (payload == PAYLOAD_GET || payload == PAYLOAD_PUT)
        (void)va_arg(arguments, int); // whether it is relaxed
    const void *to = va_arg(arguments, void *), *from = NULL;
    if (payload == PAYLOAD_MEMSET)
        (void)va_arg(arguments, int);
    else
        from = va_arg(arguments, void *);
    if (payload == PAYLOAD_PERMUTE)
        (void)va_arg(arguments, void *);
    uint64_t size = va_arg(arguments, size_t), all = size * (uint64_t)context->threads;
    int me = context->thread;

    switch (payload) {
    case PAYLOAD_GET:
    case PAYLOAD_MEMGET:
        return (struct gasp_traffic){operation, owner(context, from), 0, size};
    case PAYLOAD_MEMCPY:
    case PAYLOAD_MEMCPY_NB:
        if (owner(context, to) != me)
            return (struct gasp_traffic){operation, owner(context, to), size, 0};
        operation = payload == PAYLOAD_MEMCPY ? &fetching_copy : &fetching_copy_nb;
        return (struct gasp_traffic){operation, owner(context, from), 0, size};
    case PAYLOAD_BROADCAST:
        return owner(context, from) == me ? (struct gasp_traffic){operation, -1, size, 0}
                                          : (struct gasp_traffic){operation, -1, 0, size};
    case PAYLOAD_SCATTER:
        return (struct gasp_traffic){operation, -1, owner(context, from) == me ? all : 0, size};
    case PAYLOAD_GATHER:
        return (struct gasp_traffic){operation, -1, size, owner(context, to) == me ? all : 0};
    case PAYLOAD_GATHER_ALL:
        return (struct gasp_traffic){operation, -1, size, all};
    case PAYLOAD_EXCHANGE:
        return (struct gasp_traffic){operation, -1, all, all};
    case PAYLOAD_PERMUTE:
        return (struct gasp_traffic){operation, -1, size, size};
    default:
        return (struct gasp_traffic){operation, owner(context, to), size, 0};
    }
}
