// Millions of events do not fit in memory as JSON values, so they are printed as they come, from
// texts that were quoted once.
#include "render/export/perfetto.h"

#include <errno.h>
#include <inttypes.h>

#include "analysis/rates.h"
#include "analysis/trace/replay.h"
#include "base/cleanup.h"
#include "render/export/titles.h"
#include "render/values.h"

struct lane {
    const char *ids;   // its "pid" and "tid"
    const char *title; // quoted
    ARRAY(uint64_t) open_since_ns;
};

struct quoted_name {
    const char *text, *class, *line;
};

struct writer {
    const struct trace *trace;
    FILE *out;
    struct arena arena;
    struct lane *lanes;        // as the trace's threads
    struct quoted_name *names; // as its names
    uint64_t origin_ns;
    uint64_t last_id; // of arrows and waits
};

PRINTF_LIKE(2) static void print(const struct writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vfprintf(writer->out, format, arguments);
    va_end(arguments);
}

static const char *quote(struct writer *writer, const char *text)
{
    CLEANUP(value_cleanup) json_t *value = value_text(text);
    return arena_keep(&writer->arena, memory_checked(json_dumps(value, JSON_ENCODE_ANY)));
}

static void print_microseconds(const struct writer *writer, const char *key, uint64_t ns)
{
    print(writer, ",\"%s\":%" PRIu64 ".%03u", key, ns / 1000, (unsigned)(ns % 1000));
}

// The caller adds its own keys, and the closing brace.
static void start_event(const struct writer *writer, char phase, const char *ids, const char *name,
                        uint64_t ns)
{
    print(writer, ",\n{\"ph\":\"%c\",%s,\"name\":%s", phase, ids, name);
    print_microseconds(writer, "ts", ns - MIN_OF(ns, writer->origin_ns));
}

// Pids repeat across hosts, and readers mix up a pid and a tid that are equal. So processes, hosts
// and threads are numbered one after the other.
static const char *ids_of(struct writer *writer, profile_id process_or_host, profile_id thread)
{
    const struct profile *profile = writer->trace->profile;
    profile_id before_threads = (profile_id)(profile->processes.count + profile->hosts.count);
    return arena_format(&writer->arena, "\"pid\":%" PRId32 ",\"tid\":%" PRId32, process_or_host,
                        thread ? before_threads + thread : process_or_host);
}

static void print_title(struct writer *writer, const char *ids, const char *key, const char *title)
{
    start_event(writer, 'M', ids, key, 0);
    print(writer, ",\"cat\":\"__metadata\",\"args\":{\"name\":%s}}", quote(writer, title));
}

static void print_process(struct writer *writer, const char *ids, const char *title, size_t place)
{
    print_title(writer, ids, "\"process_name\"", title);
    start_event(writer, 'M', ids, "\"process_sort_index\"", 0);
    print(writer, ",\"cat\":\"__metadata\",\"args\":{\"sort_index\":%zu}}", place);
}

static void describe_lanes(struct writer *writer)
{
    const struct trace *trace = writer->trace;
    CLEANUP_FREE bool *named = memory_zeroed(trace->profile->processes.count, sizeof *named);
    writer->lanes = arena_zeroed(&writer->arena, trace->threads.count, sizeof *writer->lanes);
    for (size_t i = 0; i < trace->threads.count; i++) {
        const struct trace_thread *thread = &trace->threads.items[i];
        CLEANUP_FREE char *process = process_title(trace->profile, thread->process);
        CLEANUP_FREE char *title = thread_title(trace->profile, thread->thread);
        CLEANUP_FREE char *both = text_format("%s, %s", process, title);
        struct lane *lane = &writer->lanes[i];
        lane->ids = ids_of(writer, thread->process, thread->thread);
        lane->title = quote(writer, both);
        if (!named[thread->process])
            print_process(writer, lane->ids, process, i + 1);
        named[thread->process] = true;
        print_title(writer, lane->ids, "\"thread_name\"", title);
    }
}

static void quote_names(struct writer *writer)
{
    const struct trace *trace = writer->trace;
    writer->names = arena_zeroed(&writer->arena, trace->names.count, sizeof *writer->names);
    for (size_t i = 0; i < trace->names.count; i++) {
        const struct trace_name *name = &trace->names.items[i];
        CLEANUP_FREE char *line = line_title(trace->profile, name->file, name->line);
        writer->names[i] =
            (struct quoted_name){quote(writer, name->text), quote(writer, name->class ?: "region"),
                                 quote(writer, line ?: "unknown")};
    }
}

static void print_counters(struct writer *writer)
{
    const struct profile *profile = writer->trace->profile;
    CLEANUP(rates_deinit) rate_list rates = rates_build(profile);
    CLEANUP_FREE bool *named = memory_zeroed(profile->hosts.count, sizeof *named);
    array_for_each (rate, &rates) {
        const char *ids = ids_of(writer, (profile_id)profile->processes.count + rate->host, 0);
        const char *name = quote(writer, rate->name);
        CLEANUP_FREE char *title = text_format("host %s", profile->hosts.items[rate->host].name);
        if (!named[rate->host])
            print_process(writer, ids, title, 0);
        named[rate->host] = true;
        array_for_each (step, &rate->steps) {
            start_event(writer, 'C', ids, name,
                        trace_aligned_ns(writer->trace, rate->host, step->ns));
            print(writer, ",\"cat\":\"counter\",\"args\":{\"value\":%.6g}}", step->per_second);
        }
    }
}

static void print_call(const struct writer *writer, const struct trace_event *leave, uint64_t start)
{
    const struct quoted_name *name = &writer->names[leave->name];
    start_event(writer, 'X', writer->lanes[leave->thread].ids, name->text, start);
    print_microseconds(writer, "dur", leave->ns - start);
    print(writer, ",\"cat\":%s,\"args\":{\"line\":%s", name->class, name->line);
    if (leave->sent)
        print(writer, ",\"sent_bytes\":%" PRIu64, leave->sent);
    if (leave->received)
        print(writer, ",\"received_bytes\":%" PRIu64, leave->received);
    print(writer, "%s}}", leave->unfinished ? ",\"unfinished\":true" : "");
}

static struct error *on_event(void *context, const struct trace_event *event)
{
    struct writer *writer = context;
    __auto_type open = &writer->lanes[event->thread].open_since_ns;
    if (event->kind == TRACE_ENTER) {
        *array_push(open) = event->ns;
    } else if (event->kind == TRACE_LEAVE) {
        print_call(writer, event, open->items[--open->count]);
    } else if (event->kind == TRACE_TRANSFER) {
        start_event(writer, 'i', writer->lanes[event->thread].ids, "\"transfer\"", event->ns);
        print(writer,
              ",\"cat\":\"transfer\",\"s\":\"t\",\"args\":{\"rank\":%d,\"bytes\":%" PRIu64 "}}",
              event->peer, event->sent + event->received);
    }
    return ferror(writer->out) ? error_from_errno(errno, "cannot write the output") : NULL;
}

// An arrow joins the calls around its two instants, so each lies a nanosecond inside its call.
static struct error *on_message(void *context, const struct trace_message *message)
{
    struct writer *writer = context;
    uint64_t id = ++writer->last_id, sent_ns = message->send.ns + 1;
    start_event(writer, 's', writer->lanes[message->send.thread].ids, "\"message\"", sent_ns);
    print(writer,
          ",\"cat\":\"message\",\"id\":%" PRIu64 ",\"args\":{\"bytes\":%" PRIu64 ",\"tag\":%d}}",
          id, message->bytes, message->tag);
    start_event(writer, 'f', writer->lanes[message->receive.thread].ids, "\"message\"",
                MAX_OF(sent_ns + 1, message->receive.ns) - 1);
    print(writer, ",\"cat\":\"message\",\"id\":%" PRIu64 ",\"bp\":\"e\"}", id);
    return NULL;
}

// On tracks of their own, since a wait need not nest with the calls inside its call.
static struct error *on_wait(void *context, const struct trace_wait *wait)
{
    struct writer *writer = context;
    uint64_t id = ++writer->last_id;
    const char *ids = writer->lanes[wait->waiter.thread].ids;
    const struct quoted_name *cause = &writer->names[wait->cause.name];
    CLEANUP_FREE char *kind = text_format("\"%s\"", trace_wait_name(wait->kind));
    start_event(writer, 'b', ids, kind, wait->waiter.ns);
    print(writer,
          ",\"cat\":\"waiting\",\"id2\":{\"local\":\"0x%" PRIx64 "\"},"
          "\"args\":{\"line\":%s,\"cause\":%s,\"cause_call\":%s,\"cause_line\":%s}}",
          id, writer->names[wait->waiter.name].line, writer->lanes[wait->cause.thread].title,
          cause->text, cause->line);
    start_event(writer, 'e', ids, kind, wait->waiter.ns + wait->ns);
    print(writer, ",\"cat\":\"waiting\",\"id2\":{\"local\":\"0x%" PRIx64 "\"}}", id);
    return NULL;
}

struct error *render_perfetto(const struct trace *trace, FILE *out)
{
    struct writer writer = {trace, out,
                            .origin_ns = MIN_OF(trace->start_ns, trace->profile->run.start_ns)};
    print(&writer, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n"
                   "{\"ph\":\"M\",\"pid\":0,\"tid\":0,\"ts\":0,\"cat\":\"__metadata\","
                   "\"name\":\"version\",\"args\":{\"exporter\":\"fathom " FATHOM_VERSION "\"}}");
    describe_lanes(&writer);
    quote_names(&writer);
    print_counters(&writer);
    struct trace_visitor visitor = {&writer, on_event, on_message, on_wait};
    struct error *error = trace_replay(trace, &visitor, NULL);
    print(&writer, "\n]}\n");
    for (size_t i = 0; i < trace->threads.count; i++)
        array_deinit(&writer.lanes[i].open_since_ns);
    arena_deinit(&writer.arena);
    return error;
}
