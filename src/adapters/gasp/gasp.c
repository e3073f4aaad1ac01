#include "adapters/gasp/gasp.h"

#include <string.h>

#include "runtime/monitor/monitor.h"
#include "runtime/trace/trace.h"

// In a process that holds several UPC threads, their numbers are not ranks.
static unsigned upc_threads_here;
static THREAD_LOCAL struct gasp_context *own_context;

static struct gasp_context *create_context(void)
{
    if (!monitor_attach())
        return NULL;
    sites_set_recording(true);
    monitor_lock();
    struct gasp_context *context = monitor_allocate_inherited(sizeof *context);
    monitor_unlock();
    if (context)
        context->on = 1;
    return context;
}

struct gasp_context *gasp_own_context(void)
{
    if (!own_context && (own_context = create_context())) {
        own_context->first_user_tag = 100;
        own_context->last_user_tag = 999;
    }
    return own_context;
}

struct gasp_context *fathom_gasp_start(int thread, int threads, int (*owner)(const void *),
                                       unsigned first_user_tag, unsigned last_user_tag)
{
    struct gasp_context *context = own_context = create_context();
    if (!context)
        return NULL;
    context->thread = thread;
    context->threads = threads;
    context->owner = owner;
    context->first_user_tag = first_user_tag;
    context->last_user_tag = last_user_tag;
    sites_started(thread, threads);
    if (__atomic_add_fetch(&upc_threads_here, 1, __ATOMIC_RELAXED) == 2)
        sites_warn("several UPC threads share a process, so the transfers between them are not "
                   "recorded by rank",
                   "build the program with one process for each UPC thread");
    return context;
}

void fathom_gasp_name_tag(struct gasp_context *context, const char *macro, unsigned tag)
{
    if (context && tag < MOST_SYSTEM_TAGS)
        context->events[tag] = gasp_event_number(macro);
}

static void begin(const struct gasp_context *context, struct open_event *open,
                  const struct gasp_event *event, const char *file, int line, va_list arguments)
{
    if (open->depth++ || !context->on)
        return;
    struct gasp_traffic traffic = gasp_traffic_of(context, event, arguments);
    open->site = site_find_line(traffic.operation, file, line > 0 ? (uint32_t)line : 0);
    open->sent = traffic.sent;
    open->received = traffic.received;
    if (__atomic_load_n(&upc_threads_here, __ATOMIC_RELAXED) == 1)
        site_transfer(open->site, traffic.peer, traffic.sent ?: traffic.received);
    open->began = sites_now();
}

// GASP does not tell which lock is meant in a form that all threads share, so all count as one.
static void trace_partners(const struct ledger_site *site, const struct gasp_event *event)
{
    bool locks = strcmp(event->operation.name, "upc_lock") == 0;
    if (__atomic_load_n(&upc_threads_here, __ATOMIC_RELAXED) == 1)
        trace_collective(site);
    if (locks || strcmp(event->operation.name, "upc_unlock") == 0)
        trace_item(site, &(struct trace_item){.kind = locks ? TRACE_ITEM_LOCK : TRACE_ITEM_UNLOCK,
                                              .peer = -1});
}

static void end(struct open_event *open, const struct gasp_event *event)
{
    if (!open->depth || --open->depth)
        return;
    uint64_t now = sites_now();
    IF_TRACED(trace_partners(open->site, event));
    site_add(open->site, open->began, now, 0, open->sent, open->received);
    open->site = NULL;
}

void gasp_event_notifyVA(struct gasp_context *context, unsigned tag, enum gasp_moment moment,
                         const char *file, int line, int column, va_list arguments)
{
    (void)column;
    if (!context)
        return;
    if (tag >= context->first_user_tag && tag <= context->last_user_tag) {
        gasp_user_event(context, tag, moment, REGION_CALLER(file, line));
        return;
    }
    unsigned number = tag < MOST_SYSTEM_TAGS ? context->events[tag] : EVENT_UNKNOWN;
    if (number == EVENT_GLOBAL_EXIT)
        sites_aborting(va_arg(arguments, int));
    if (number == EVENT_UNKNOWN || number == EVENT_GLOBAL_EXIT)
        return;
    const struct gasp_event *event = &gasp_events[number];
    struct open_event *open =
        event->operation.class == SITE_CLASS_LOOP ? &context->loop : &context->operation;
    if (moment != GASP_END) {
        if (number == EVENT_EXIT)
            sites_stopping();
        begin(context, open, event, file, line, arguments);
    }
    if (moment != GASP_START) {
        end(open, event);
        if (number == EVENT_EXIT)
            sites_stopped();
    }
}

void gasp_event_notify(struct gasp_context *context, unsigned tag, enum gasp_moment moment,
                       const char *file, int line, int column, ...)
{
    va_list arguments;
    va_start(arguments, column);
    gasp_event_notifyVA(context, tag, moment, file, line, column, arguments);
    va_end(arguments);
}

int gasp_control(struct gasp_context *context, int on)
{
    return context ? __atomic_exchange_n(&context->on, on, __ATOMIC_RELAXED) : 0;
}
